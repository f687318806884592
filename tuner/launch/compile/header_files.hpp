#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/support/files.hpp"
#include "launch/compile/stand_ins.hpp"

namespace varitune {

/// The headers in some folders. It follows includes whatever `#if` they stand under, and reads each
/// file once in its life.
class HeaderFiles {
 public:
  explicit HeaderFiles(std::vector<Path> dirs) : dirs_(std::move(dirs)) {}

  /// Those that a compile may have read, which NVRTC does not tell, sorted. `source` and `headers`
  /// are what NVRTC is given.
  std::vector<Path> reached_by(const std::string& source, const Headers& headers);
  /// Those of `names` that the files which `source` reaches may define as macros.
  std::set<std::string_view> defined_by(const std::string& source,
                                        const std::set<std::string_view>& names);

 private:
  struct File {
    std::vector<std::string> included, macros;
  };

  /// The file that `name` means beside `folder` or else in the folders. Empty where there is none.
  const std::string& locate(const std::string& folder, const std::string& name);
  const File& read(const std::string& path);

  std::vector<Path> dirs_;
  std::unordered_map<std::string, std::string> located_;
  std::unordered_map<std::string, File> files_;
};

}  // namespace varitune
