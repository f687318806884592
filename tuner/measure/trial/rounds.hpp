// The two ways in which variants are tried: a cheap screening of each, and a final round of the
// few. A crash leaves these as DeviceFault. Any other failure of a variant is its outcome.
#pragma once

#include "core/store/needs.hpp"
#include "measure/trial/testbed.hpp"

namespace varitune {

/// The measurement of a finalist whose outputs differ from run to run, or may come in any order.
inline constexpr std::string_view varying_bits = "varying_bits";

/// How often a finalist runs to show whether its bits repeat.
inline constexpr int runs_for_bits = 4;

/// Whether a variant is a rewrite of `original` that has to keep its bits, where those repeat.
bool has_to_keep_bits(const Configuration& variant, const Configuration& original);

struct CompiledVariant {
  Configuration configuration;
  std::shared_ptr<const Binary> binary;
};

/// Checks a variant and takes a few samples, the fewest where it clearly loses to `best_us`.
Outcome screen(Testbed& testbed, const CompiledVariant& variant, std::optional<double> best_us);

/// One run on the first set of inputs, with no timing.
Outcome try_once(Testbed& testbed, const CompiledVariant& variant);
/// The same on buffers that are aligned just to their elements. Then on each such buffer among
/// aligned ones, as a kernel may test some and forget another. It leaves them moved.
Outcome try_misaligned(Testbed& testbed, const CompiledVariant& variant);

struct FinalRound {
  std::vector<Outcome> outcomes;  // by variant
  double copy_gb_per_s = 0;
  std::vector<std::string> warnings;
  std::vector<BlindSpot> blind;
  std::string sanitizer;     // what came of running the winner under it, where that was asked for
  bool sanitized = false;    // whether it found the winner clean
  std::string refusal;       // why a probe could not be run, in which case there are no outcomes
  std::vector<Needs> needs;  // by variant: their `scalars` and `in_place`
};

/// Checks each, times them in turns so that drifting clocks favour none, and checks them again as
/// those launches left them. `blame` is told whose turn it is, so that a crash can be put down to
/// it.
FinalRound run_final_round(Testbed& testbed, std::span<const CompiledVariant> variants,
                           const std::function<void(std::size_t)>& blame);

}  // namespace varitune
