// The files that spaces and caches consist of, which no output may replace.
#pragma once

#include <string_view>
#include <vector>

#include "core/store/cache.hpp"
#include "core/variant/bundle.hpp"

namespace varitune {

/// Lists what can be found. Whoever reads the files says what is wrong with the rest.
class InputFiles {
 public:
  void add(const Path& file) { files_.push_back(file); }
  void add(const CacheEntry& entry);
  /// The space file, its sources and its data.
  void add(Bundle bundle);
  /// The same, of the space that `entry` was tuned from.
  void add_space_of(const CacheEntry& entry);

  /// Throws InputError where writing `output` would replace one of them. `who` begins the message.
  void refuse_replacing(const Path& output, std::string_view who) const;

 private:
  std::vector<Path> files_;
};

}  // namespace varitune
