#pragma once

#include <set>

#include "measure/workers/device_worker.hpp"

namespace varitune {

/// Holds the final rounds of one problem, and takes each finalist through the hard cases once.
class Examiner {
 public:
  /// Starts the compiles that the search for races needs, so that they run while the finalists are
  /// compiled, timed and taken through the other cases.
  void expect(CompilePool& pool, const Instance& instance,
              const std::vector<Configuration>& finalists);
  /// The worker has been assigned the instance. With `seek_hazards`, the variants were expected.
  FinalRound hold_round(DeviceWorker& worker, const Instance& instance,
                        const std::vector<CompiledVariant>& variants, bool seek_hazards);

 private:
  class Sitting;

  std::map<std::string, std::shared_future<Compilation>> delayed_;  // by configuration, on a GPU
  std::map<std::string, Needs> passed_;                             // by configuration
  std::map<std::string, Soundness> soundness_;  // by case, so that none costs a second worker
  std::set<std::string> has_teeth_;             // the outputs for which some case has
  std::set<std::string> may_vary_;  // configurations whose bits may, although they repeated
  bool has_gap_ = false;            // whether a case could not be run
};

}  // namespace varitune
