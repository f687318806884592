#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "core/support/json.hpp"

namespace varitune {

/// A model of device: what expressions, launch limits and stored results know of it.
/// The defaults are an H100's limits, which `host` applies too.
struct DeviceInfo {
  std::string name = "host";  // "NVIDIA H100 80GB HBM3", or "host" for the CPU
  std::string description;    // the processor's model, for `host`
  std::string driver;         // "13.0": the CUDA version that the driver supports
  int arch = 90;
  int sm_count = 132;
  int max_threads_per_block = 1024;
  int max_threads_per_sm = 2048;
  std::array<std::uint32_t, 3> max_block{1024, 1024, 64};
  std::array<std::uint32_t, 3> max_grid{2147483647, 65535, 65535};
  std::uint64_t max_shared_bytes = 232448;  // per block, with the opt-in
  std::uint64_t shared_bytes_per_sm = 233472;
  std::uint64_t l2_bytes = 52428800;
  std::uint64_t memory_bytes = 0;  // 0 where it is not known

  bool is_host() const { return name == "host"; }
  /// Its folder in a cache: `nvidia-h100-80gb-hbm3`.
  std::string slug() const;
  /// Some models share a name, as Jetsons do. Only a real device's description can tell.
  bool is_other_size_than(const DeviceInfo& other) const {
    return memory_bytes > 0 && other.memory_bytes > 0 && sm_count != other.sm_count;
  }

  /// Typical limits of an architecture, for work that has no device at hand.
  static DeviceInfo for_arch(int arch);
  /// The architecture whose limits `for_arch` takes: `arch` itself where they are known.
  static int known_arch_like(int arch);

  bool operator==(const DeviceInfo&) const = default;
};

/// Lower case, with a hyphen for each run of other characters than letters and digits.
std::string slugify(std::string_view name);

void to_json(Json& json, const DeviceInfo& device);
void from_json(const Json& json, DeviceInfo& device);

}  // namespace varitune
