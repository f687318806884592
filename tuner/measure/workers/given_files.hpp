#pragma once

#include <nlohmann/json.hpp>

#include "core/variant/bundle.hpp"
#include "measure/workers/process.hpp"

namespace varitune {

/// A program's own data on its way to workers. It goes through files in memory, since decoding it
/// from a message would take ten times as long.
class GivenFiles {
 public:
  /// Turns to other data. An array is written only once for as long as it lives.
  void hold(const GivenData& data);

  /// What `read` takes, in any process, for as long as this and that data live.
  const Json& paths() const { return paths_; }
  static GivenData read(const Json& paths);

 private:
  Json write(const GivenData::Contents& contents);

  std::map<std::weak_ptr<const Bytes>, MemoryFile, std::owner_less<>> files_;
  Json paths_;
};

}  // namespace varitune
