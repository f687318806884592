// The faster forms of one of a program's kernels, as `tune speedup` stores them, and the test of
// whether one may take the place of a launch. docs/stored-files.md has the format.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/support/files.hpp"
#include "core/variant/rewrite_options.hpp"

namespace varitune::injection {

/// The launches that a variant was checked on.
struct CheckedLaunches {
  ptx::Extent least, most;           // of the grid
  std::vector<ptx::Constant> equal;  // the scalars that all of them had in common
  std::vector<ptx::SeparatePair> separate;
};

struct Replacement {
  std::string cubin;
  ptx::Geometry geometry;
  ptx::Assumptions assumed;
  std::vector<CheckedLaunches> checked;
  double original_us = 0;  // of one such launch
};

struct KernelReplacements {
  /// One of the pointers that it is passed.
  struct Buffer {
    ptx::Field field;
    bool is_read = false, is_written = false;
    std::string rounded_type;  // such as "float32", where the bits need not repeat
  };

  std::string name, image;  // as in a trace
  int arch = 0;
  std::vector<std::size_t> parameter_bytes;  // the original's
  std::vector<std::string> variables;        // whose addresses the variants take after those
  std::vector<Buffer> buffers;
  /// Whether all that it writes lies in those, so that it can be compared on copies of them.
  bool can_be_compared = false;
  std::vector<Replacement> variants;  // the fastest first
};

/// A file's name starts with that of its kernel, hashed, so that one listing tells a program which
/// of its kernels may have any.
std::string replacements_prefix(const std::string& name);
Path replacements_path(const Path& folder, const std::string& name, const std::string& image,
                       int arch);
inline Path replacements_folder(const Path& cache) { return cache / "programs"; }

void write_replacements(const Path& folder, const KernelReplacements& replacements);
/// Throws InputError where the file is damaged or of a newer format.
KernelReplacements read_replacements(const Path& file);

/// A launch as the program asks for it.
struct LaunchValues {
  ptx::Launch launch;
  std::span<const void* const> arguments;  // with the variables' addresses after them
  /// Where the allocation of an address starts, or 0 where that is not known.
  std::function<std::uint64_t(std::uint64_t)> allocation_of;

  std::uint64_t read(const ptx::Field& field) const;
  bool are_separate(const ptx::SeparatePair& pair) const;
};

enum class Fit {
  none,       // what the variant assumes does not hold
  unchecked,  // it is right by construction, and may serve once it has been compared on such a
              // launch
  checked,
};

Fit fit_of(const Replacement& variant, const LaunchValues& values);
/// What a comparison on this launch has shown, where `like` says which scalars and pointers count.
CheckedLaunches checked_on(const LaunchValues& values, const CheckedLaunches& like);

}  // namespace varitune::injection
