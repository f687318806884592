#include "launch/device/cuda/monitor.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "launch/device/cuda/driver.hpp"

namespace varitune::cuda {
namespace {

constexpr unsigned long long power_cap = 0x04;

/// Calls an NVML function by name, since nvml.h is not among the headers that building needs.
template <typename... Arguments>
bool call(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

}  // namespace

Monitor::Monitor(const std::string& uuid) : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)) {
  if (library_ == nullptr || !call(library_, "nvmlInit_v2")) return;
  const std::string as_instance = "MIG" + uuid.substr(uuid.find('-'));
  if (call(library_, "nvmlDeviceGetHandleByUUID", uuid.c_str(), &instance_)) {
    card_ = instance_;
  } else if (call(library_, "nvmlDeviceGetHandleByUUID", as_instance.c_str(), &instance_)) {
    call(library_, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle", instance_, &card_);
  }
}

// Given no room for the list, NVML reports its length. Its process ids would be of no use anyway:
// inside a container they are not ours.
unsigned Monitor::count_processes(const char* query) const {
  unsigned count = 0;
  if (instance_ != nullptr) call(library_, query, instance_, &count, static_cast<void*>(nullptr));
  return count;
}

std::vector<std::string> Monitor::disturbances(bool expect_power_limit, unsigned companions) const {
  const unsigned processes = count_processes("nvmlDeviceGetComputeRunningProcesses_v3");
  unsigned long long reasons = 0;
  if (card_ != nullptr)
    call(library_, "nvmlDeviceGetCurrentClocksThrottleReasons", card_, &reasons);
  std::vector<std::string> warnings =
      describe_disturbances(expect_power_limit ? reasons & ~power_cap : reasons,
                            processes > companions + 1 ? processes : 1);
  if (const unsigned drawing = count_processes("nvmlDeviceGetGraphicsRunningProcesses_v3")) {
    warnings.push_back("the GPU was also drawing for " + plural(drawing, "graphics program"));
  }
  if (current_attribute(CU_DEVICE_ATTRIBUTE_MPS_ENABLED) == 1) {
    warnings.emplace_back(
        "the GPU was shared through MPS, where other clients disturb the times, and a variant that "
        "faults or hangs can harm those clients");
  }
  if (environment("CUDA_LAUNCH_BLOCKING").value_or("0") != "0") {
    warnings.emplace_back(
        "CUDA_LAUNCH_BLOCKING was set, which slows tuning and adds the host's delays to each time");
  }
  return warnings;
}

std::vector<std::string> describe_disturbances(unsigned long long reasons, unsigned processes) {
  constexpr unsigned long long power = power_cap | 0x80, slowdown = 0x08, heat = 0x20 | 0x40;
  std::vector<std::string> causes;
  if (reasons & power) causes.emplace_back("its power limit");
  if (reasons & heat) causes.emplace_back("heat");
  if (reasons & slowdown && causes.empty()) causes.emplace_back("a hardware slowdown");

  std::vector<std::string> warnings;
  if (!causes.empty()) {
    warnings.push_back("the GPU's clocks were held down by " + join(causes, " and "));
  }
  if (processes > 1) {
    warnings.push_back(
        fmt::format("{} processes were using the GPU, this one included", processes));
  }
  return warnings;
}

}  // namespace varitune::cuda
