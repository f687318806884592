#pragma once

#include "trial/testbed.hpp"

namespace varitune {

/// Takes timing samples of a variant that has been checked.
class Sampler {
 public:
  /// The batch is smaller than `wanted` where L2 is to be cold, where `inout` data has no room for
  /// that many copies, or where the pipeline is long.
  Sampler(Testbed& testbed, LoadedVariant& variant, int wanted);

  int batch() const { return batch_; }
  bool cold() const { return cold_; }
  /// Microseconds for one execution.
  double sample();

 private:
  Testbed& testbed_;
  bool cold_;
  int batch_;
  std::unique_ptr<RecordedCommands> recording_;
};

/// The rate of a large copy, with reads and writes both counted. 0 where memory is short.
double copy_gb_per_s(Device& device);

}  // namespace varitune
