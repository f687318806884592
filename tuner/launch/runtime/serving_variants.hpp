// The variants that an application may be served, for compiling them ahead of time.
#pragma once

#include "core/lookup/catalog.hpp"
#include "core/variant/instance.hpp"
#include "launch/compile/compiler.hpp"

namespace varitune {

struct ServingVariant {
  Instance instance;  // a problem for which it is valid, with the compiler that it was tuned with
  Configuration parameters;
  bool is_baseline = false;
};

/// Those of the device's own results, or else of the most similar device's, and then the baseline
/// of each of the space's problems, which serves wherever those were not checked.
std::vector<ServingVariant> serving_variants(const Catalog& catalog, const DeviceInfo& device);

/// Compiles on every core, through the cubin cache.
std::vector<Compilation> compile_all(const std::vector<Program>& programs, int arch);

}  // namespace varitune
