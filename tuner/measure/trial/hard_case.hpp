// The hard cases that finalists meet after they are timed: other inputs, other scalars, and the
// same inputs in other places or on other schedules. The tuner chooses them (case_plan.hpp), since
// any of them may take the worker down, and the worker runs them (examination.hpp).
#pragma once

#include "measure/trial/rounds.hpp"

namespace varitune {

/// How one input differs from the first set's.
struct Change {
  std::size_t position = 0;
  Variation variation{};
  std::optional<std::size_t> copied;  // in the place of a variation: the input that it equals
};

/// The side of each buffer at which an access faults at once.
enum class Fence { none, after, before };

struct HardCase {
  std::vector<Change> changes;
  Values scalars;  // by FreeScalar::name
  bool seeks_bias = false;

  // These leave the right outputs as they are.
  Fence fence = Fence::none;
  RunSchedule schedule = RunSchedule::natural;
  std::optional<std::pair<std::size_t, std::size_t>> in_place;  // an output, and its input

  bool needs_reference() const { return !changes.empty() || !scalars.empty(); }
  /// Whether even a right variant may hang on it, such as one that waits for an earlier block.
  bool may_hang() const { return in_place || schedule != RunSchedule::natural; }
};

/// The variants of one examination.
struct Examinees {
  std::vector<CompiledVariant> finalists;
  /// For each, what runs on other schedules. Its binary is null where there is none.
  std::vector<CompiledVariant> scheduled;
  /// The reference, where the space's right outputs fit only one input.
  std::optional<CompiledVariant> stand_in;
};

struct CaseRequest {
  HardCase hard_case;
  std::vector<std::size_t> variants;      // among the finalists; none asks only for its soundness
  std::vector<std::size_t> blind;         // the outputs for which no case has had teeth yet
  std::shared_ptr<const Binary> guarded;  // the reference with guards, which is to run on it too
};

/// What the reference makes of a case.
enum class Soundness {
  sound,
  not_finite,  // it gives more NaN or infinities than usual
  strays,      // it faults, hangs, does damage, leaves outputs unwritten or disagrees with itself
  no_room,     // the device cannot hold the case
  ignored,     // it gives the same for other scalars, which the baseline does not
};

/// A request ends at the first variant that fails, which may have taken the worker down.
struct CaseResult {
  Soundness soundness = Soundness::sound;
  std::vector<std::size_t> has_teeth;  // of the request's `blind`
  std::optional<std::size_t> failed;   // among the finalists
  Outcome outcome;                     // of that one
  /// Of the case's inputs and right outputs, where the request had no variants.
  std::uint64_t checksum = 0;
  /// On another schedule: a checksum of the outputs of each variant that passed, in order.
  std::vector<std::uint64_t> bits;
};

}  // namespace varitune
