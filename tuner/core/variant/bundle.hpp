#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "core/source/sources.hpp"
#include "core/space/space.hpp"

namespace varitune {

/// A program's own data, by buffer, in the place of a space's fills and reference.
struct GivenData {
  using Contents = std::map<std::string, std::shared_ptr<const Bytes>>;

  Contents inputs;
  std::optional<Contents> expected;
  std::string origin;  // see Result::origin
};

/// A space with every source file that it can reach. Nothing that takes a bundle reads a source
/// from disk, so workers, other nodes and applications all compile the same text.
struct Bundle {
  Space space;
  std::shared_ptr<const Sources> sources;
  /// Where each data file is, by the path that the space gives for it. One that is not listed is
  /// looked for under the space's folder.
  std::map<std::string, Path> relocated;
  GivenData given;

  /// Makes the space's fills and reference those of `data`.
  void give(GivenData data);
  Path data_file(const std::string& path) const;
};

/// Reads the space's sources and all that they include, but for those that are `given`. Throws
/// InputError.
Bundle make_bundle(Space space, Sources given = {});

/// The files of each translation unit that the kernel may be compiled as, by key.
std::set<std::vector<std::string>> kernel_units(const Bundle& bundle);

/// The hash that says whether a stored winner is stale. It covers the kernel's sources, options,
/// defines, launch and argument types. It leaves out parameter values, constraints, problems,
/// fills, the reference, the toolkit, line endings and absolute paths, so winners travel.
std::string source_fingerprint(const Bundle& bundle);

/// The hash that says whether two results were checked alike. Beyond the sources it covers fills,
/// the reference and tolerances, and leaves out the problem, the timing, the device and the
/// compiler.
std::string check_fingerprint(const Bundle& bundle);

/// These leave out `given`.
void to_json(Json& json, const Bundle& bundle);
void from_json(const Json& json, Bundle& bundle);

}  // namespace varitune
