#pragma once

#include <string>
#include <vector>

namespace varitune::cuda {

/// Finds what disturbs the timings on a card: throttling, other programs and the driver's settings.
/// It only reads, and where NVML is missing it finds only the last.
class Monitor {
 public:
  explicit Monitor(const std::string& uuid);

  /// The card's context must be current.
  std::vector<std::string> disturbances(bool expect_power_limit, unsigned companions) const;

 private:
  unsigned count_processes(const char* query) const;

  void* library_ = nullptr;
  void* card_ = nullptr;
  void* instance_ = nullptr;  // the part of a MIG card that this process has, else the card
};

/// The warnings for NVML's mask of clock-throttle reasons and its count of compute processes.
std::vector<std::string> describe_disturbances(unsigned long long reasons, unsigned processes);

}  // namespace varitune::cuda
