// The answer to a lookup: the first offer that is valid, or else the baseline.
#pragma once

#include <functional>

#include "core/lookup/catalog.hpp"
#include "core/variant/instance.hpp"

namespace varitune {

struct Question {
  DeviceInfo device;
  Problem problem;
  bool accept_stale = true;
  /// A last test of a configuration that has passed all the others. It returns why that cannot be
  /// used, or nothing. The instance has the problem with its missing values filled in. Optional.
  std::function<std::optional<std::string>(const Instance&, const Choice&)> attempt;
  bool aligned = true;  // whether every pointer has the wide alignment
  Warn warn = warn_application;
};

/// Whether a configuration is outside the space, or past the device's limits, for the problem.
bool misfits(const Instance& instance, const Configuration& parameters);

/// Throws InputError where not even the baseline will do.
Choice choose(const Catalog& catalog, const Question& question);

}  // namespace varitune
