#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "launch/compile/stand_ins.hpp"
#include "launch/compile/toolkit.hpp"

namespace varitune {

/// Finds the toolkit's files that a compile may have read, which NVRTC does not tell. It follows
/// includes whatever `#if` they stand under, and reads each file once in its life.
class ToolkitHeaders {
 public:
  explicit ToolkitHeaders(const Toolkit& toolkit) : dirs_(toolkit.include_dirs) {}

  /// Sorted. `source` and `headers` are what NVRTC is given.
  std::vector<Path> reached_by(const std::string& source, const Headers& headers);

 private:
  /// The file that `name` means beside `folder` or else in the toolkit. Empty where there is none.
  const std::string& locate(const std::string& folder, const std::string& name);
  const std::vector<std::string>& included_by(const std::string& file);

  std::vector<Path> dirs_;
  std::unordered_map<std::string, std::string> located_;
  std::unordered_map<std::string, std::vector<std::string>> included_;
};

}  // namespace varitune
