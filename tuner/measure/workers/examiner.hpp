#pragma once

#include <set>

#include "measure/workers/device_worker.hpp"

namespace varitune {

/// Holds the final rounds of one problem, and takes each finalist through the hard cases once.
class Examiner {
 public:
  /// The worker has been assigned the instance.
  FinalRound hold_round(CompilePool& pool, DeviceWorker& worker, const Instance& instance,
                        const std::vector<CompiledVariant>& variants, bool seek_hazards);

 private:
  class Sitting;

  std::map<std::string, Needs> passed_;         // by configuration
  std::map<std::string, Soundness> soundness_;  // by case, so that none costs a second worker
  std::set<std::string> has_teeth_;             // the outputs for which some case has
};

}  // namespace varitune
