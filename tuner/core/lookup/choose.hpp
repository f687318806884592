// Choosing a stored configuration. A Catalog holds a space's winners from every cache, and its
// ResultIndex arranges them. Offers go through those for one launch, and `choose` takes the first
// that was checked there and is valid, or else the baseline.
#pragma once

#include <functional>

#include "core/lookup/catalog.hpp"
#include "core/variant/instance.hpp"

namespace varitune {

struct Question {
  DeviceInfo device;
  Problem problem;
  LaunchFacts launch;
  /// A last test of a configuration that has passed all the others. It returns why that cannot be
  /// used, or nothing. The instance has the problem with its missing values filled in. Optional.
  std::function<std::optional<std::string>(const Instance&, const Choice&)> attempt;
  Warn warn = warn_application;
  /// Whether the asker compiles the kernel itself, and so can take macros but no rewrite.
  bool takes_only_macros = false;
  /// Whether the asker goes on to `find_challenger`, so that a mere lack of a check is no news.
  bool checks_live = false;
};

/// Whether a configuration is outside the space, or past the device's limits, for the problem.
bool misfits(const Instance& instance, const Configuration& parameters);

/// Throws InputError where not even the baseline will do.
Choice choose(const Catalog& catalog, const Question& question);

struct Answer {
  Choice choice;
  /// What the arguments of its launches are to be held to, in the catalog. Null where anything
  /// goes.
  const Needs* needs = nullptr;
  bool is_baseline = true;
};

/// As `choose`.
Answer answer(const Catalog& catalog, const Question& question);
/// The first valid variant that lacks only a check here. A live check may let it serve. It is
/// the baseline where nothing was faster than that.
std::optional<Answer> find_challenger(const Catalog& catalog, const Question& question);

/// The scalars in a symbol's new content that some stored variant needs to keep their values.
Values fixed_scalars_in(const Catalog& catalog, std::string_view symbol, const Bytes& content);

}  // namespace varitune
