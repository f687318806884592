// What is known of the values that each input may have, before the reference has been asked.
#pragma once

#include "core/variant/instance.hpp"

namespace varitune {

struct Bounds {
  double low = 0, high = 0;
};

struct InputDomain {
  std::size_t position;
  std::string name;
  ElementType type;
  /// What its fill allows. Nothing: any value of its type.
  std::optional<Bounds> stated;
  bool is_users_data = false;
  /// The bounds of a user's data that is sorted, or that indexes each place at most once. Kernels
  /// rely on both in ways that no reference shows, so its variations keep its order.
  std::optional<Bounds> ordered;
};

/// Those of the inputs that may be varied at all. That leaves out what a fill gives exactly, and
/// what is tied to other buffers by a generator or a seed.
std::vector<InputDomain> input_domains(const Instance& instance);

}  // namespace varitune
