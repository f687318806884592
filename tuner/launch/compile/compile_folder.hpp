#pragma once

#include <string>
#include <vector>

#include "core/support/files.hpp"

namespace varitune {

/// An empty folder for one compile, and the means to run programs in it.
///
/// The folders are numbered and taken under a lock, which the programs inherit. Whatever a killed
/// process leaves is therefore cleared by the next to take its folder, and nothing piles up.
class CompileFolder {
 public:
  struct Result {
    bool succeeded = false;
    std::string output;  // both streams, and how it ended where that was by a signal
  };

  CompileFolder();
  CompileFolder(const CompileFolder&) = delete;
  CompileFolder& operator=(const CompileFolder&) = delete;
  ~CompileFolder();

  const Path& path() const { return path_; }
  /// Runs a command in this process group, in the C locale.
  Result run(std::vector<std::string> command, const Path& folder,
             const Path& input = "/dev/null") const;

 private:
  void clear() const;

  Path path_;
  Descriptor lock_;
};

}  // namespace varitune
