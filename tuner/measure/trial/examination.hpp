#pragma once

#include "measure/trial/varied_set.hpp"

namespace varitune {

/// The reference, or else the baseline that stands in for it on other inputs.
Variant trusted_variant(const Instance& instance);
/// Runs a binary of that on the inputs that the buffers have, to see whether it faults.
void run_guarded(Testbed& testbed, const Binary& guarded, const Values& scalars);

/// Runs finalists on hard cases, in the worker. A crash leaves it as DeviceFault.
class Examination {
 public:
  /// `blame` is told which finalist is about to run.
  Examination(Testbed& testbed, Examinees examinees, std::function<void(std::size_t)> blame);

  CaseResult run(const CaseRequest& request);

 private:
  class Placement;
  /// What a run did wrong.
  struct Faults {
    std::vector<std::string> messages;
    bool may_be_the_references = true;  // whether it only disagrees on some values
    std::optional<std::pair<std::size_t, std::uint64_t>> first;  // an output, and its scalar
  };

  std::uint64_t output_bits();
  LoadedVariant load(const CompiledVariant& compiled);
  VariedSet& varied();
  LoadedVariant& finalist(std::size_t index, RunSchedule schedule);
  const Memory& pages_for(std::size_t position, std::size_t size);
  Outcome try_finalist(std::size_t index, const HardCase& hard_case);
  Faults run_once(LoadedVariant& variant, const HardCase& hard_case);
  void compare(const LoadedVariant& variant, const InputSet& set, bool seeks_bias, Faults& faults);

  Testbed& testbed_;
  Runner& runner_;
  const Examinees examinees_;
  const std::function<void(std::size_t)> blame_;
  std::optional<VariedSet> varied_;
  std::map<std::size_t, std::unique_ptr<Memory>> pages_;          // fenced, by position
  std::map<std::pair<std::size_t, bool>, LoadedVariant> loaded_;  // by finalist, and `scheduled`
};

}  // namespace varitune
