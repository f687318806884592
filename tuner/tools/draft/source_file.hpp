#pragma once

#include "core/source/source_index.hpp"
#include "tools/draft/signature.hpp"
#include "tools/draft/tunables.hpp"

namespace varitune {

/// How a source that has no space is compiled. Paths are from the working directory.
struct SourceSettings {
  std::vector<Path> include_dirs;
  std::vector<std::string> options;
  int arch = 90;
};

/// A `.cu` file that has no space yet, with its headers.
class SourceFile {
 public:
  struct Compiled {
    Compilation compilation;
    std::vector<Tunable> tunables;
    std::string compiler;     // "NVRTC 13.0"
    std::string nvrtc_error;  // the first, where nvcc took its place
  };

  /// Headers that the include folders lack are looked for in the usual folders near the file.
  /// Throws InputError.
  SourceFile(Path path, SourceSettings settings);

  const Path& path() const { return path_; }
  const SourceSettings& settings() const { return settings_; }
  const Sources& sources() const { return *program_.sources; }
  const SourceIndex& index() const { return index_; }
  const Interface& interface() const { return interface_; }

  /// The kernel of this name, or by default the first that is not named as a reference. One that
  /// a macro declares has just its name. Throws InputError.
  KernelSignature kernel(const std::optional<std::string>& name) const;

  /// Compiles some entries, or with none all kernels, by NVRTC or else by nvcc.
  Compiled compile(const std::vector<std::string>& entries, const ReadsName& reads) const;

 private:
  Path path_;
  SourceSettings settings_;
  Program program_;
  SourceIndex index_;
  Interface interface_;
};

}  // namespace varitune
