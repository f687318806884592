#pragma once

#include "measure/workers/device_worker.hpp"

namespace varitune {

/// Runs probes on one card, for the length of a run. For that card's thread.
class Prober {
 public:
  Prober(CompilePool& pool, DeviceWorker& worker) : pool_(pool), worker_(worker) {}

  FinalRound run(const Instance& instance, Probe::Pointers pointers,
                 const std::vector<Configuration>& variants);

 private:
  void try_misaligned(const Instance& instance, Probe::Pointers pointers,
                      const std::vector<CompiledVariant>& variants, std::vector<Outcome>& outcomes);
  void assign(const Instance& instance);

  CompilePool& pool_;
  DeviceWorker& worker_;
  std::shared_ptr<const Assignment> assignment_;  // of the probe in hand
  bool has_wide_faulted_ = false, any_wide_passed_ = false;
};

/// The bytes of a cubin's widest load or store in global memory. It goes by the encoding of sm_70
/// to sm_120, and is a hint on which no verdict of `ok` rests.
std::size_t widest_access(const Binary& cubin);

}  // namespace varitune
