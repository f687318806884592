#pragma once

#include <set>

#include "tools/draft/source_file.hpp"

namespace varitune::capture {

/// Finds the source file that a program's kernel came from.
class SourceFinder {
 public:
  /// Looks in `given`, or with none under the program's folder and the working directory.
  SourceFinder(const std::vector<Path>& given, const Path& program, SourceSettings settings);

  /// The kernels that there may be a source for, and the device variables that sources declare.
  const std::set<std::string>& kernels() const { return kernels_; }
  const std::set<std::string>& symbols() const { return symbols_; }

  /// The likeliest file to compile for a kernel. Null where there is none.
  std::unique_ptr<SourceFile> find(const std::string& kernel, std::size_t parameter_count) const;

 private:
  void scan(const Path& folder);
  void learn(const Interface& interface);

  SourceSettings settings_;
  Path program_;
  bool is_given_;
  std::map<Path, std::string> texts_;
  std::set<std::string> kernels_, symbols_;
};

}  // namespace varitune::capture
