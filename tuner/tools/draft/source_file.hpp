#pragma once

#include "core/source/signature.hpp"
#include "launch/compile/compiler.hpp"

namespace varitune {

/// The space file's name for a C++ type, such as `float32x4`; empty where it has none.
std::string element_type_name(const Interface& interface, const std::string& type);

/// A macro that a source leaves to its user.
struct Tunable {
  std::string name;
  std::string fallback;  // its value under `#ifndef`, if it has one
  bool is_type = false;
  bool is_switch = false;  // only conditions read it
};

using ReadsName = std::function<bool(std::string_view)>;

/// Compiles a program that has no space. `tunables` gets the macros that it defines under
/// `#ifndef`, that its conditions read and nothing defines, and with `ask_compiler` those that the
/// compiler misses, in the order in which they appear. Only names that the kernel `reads` count.
Compilation compile_with_tunables(Program program, Compiler& compiler, const ReadsName& reads,
                                  bool ask_compiler, std::vector<Tunable>& tunables);

/// How a source that has no space is compiled. Paths are from the working directory.
struct SourceSettings {
  std::vector<Path> include_dirs;
  std::vector<std::string> options;
  int arch = 90;
  Path program_folder = ".";  // the first place to look for a compile_commands.json
};

/// A `.cu` file that has no space yet, with its headers.
class SourceFile {
 public:
  struct Compiled {
    Compilation compilation;
    std::vector<Tunable> tunables;
    std::string compiler;     // "NVRTC 13.0"
    std::string nvrtc_error;  // the first, where nvcc took its place
    Program program;          // without the tunables
  };

  /// Headers that the include folders lack are looked for in the usual folders near the file.
  /// Throws InputError.
  SourceFile(Path path, SourceSettings settings);

  const Path& path() const { return path_; }
  const SourceSettings& settings() const { return settings_; }
  const Sources& sources() const { return *program_.sources; }
  const SourceIndex& index() const { return index_; }
  const Interface& interface() const { return interface_; }
  /// Whether a macro is a large library's own affair, and so makes no parameter.
  bool is_from_library(std::string_view macro) const { return library_macros_.contains(macro); }

  /// The kernel of this name, or by default the first that is not named as a reference. One that
  /// a library's macro declares has just its name. Throws InputError.
  KernelSignature kernel(const std::optional<std::string>& name) const;

  /// Compiles some entries, or with none all kernels, by NVRTC or else by nvcc.
  Compiled compile(const std::vector<std::string>& entries, const ReadsName& reads) const;
  /// The same with PTX as its image. Null where it does not compile without the tunables.
  std::shared_ptr<const Binary> ptx_of(const Compiled& compiled) const;
  /// A sentence for each of those kernels that stores nothing.
  std::vector<std::string> find_dropped_work(const Compiled& compiled) const;

 private:
  Path path_;
  SourceSettings settings_;
  Program program_;
  SourceIndex index_;
  Interface interface_;
  Words library_macros_;
};

}  // namespace varitune
