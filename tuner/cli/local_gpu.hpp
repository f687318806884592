#pragma once

#include "space/device_info.hpp"

namespace varitune::cli {

/// This machine's GPU with that index, for commands that only read its stored results.
/// Throws NoDeviceError.
DeviceInfo describe_gpu(std::uint64_t index);

}  // namespace varitune::cli
