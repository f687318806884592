// The CPU as a device: it runs unchanged CUDA source, for checking kernels where there is no GPU.
#pragma once

#include "device/device.hpp"

namespace varitune {

DeviceInfo describe_host();

/// The system's C++ compiler, with a header that supplies CUDA's built-ins.
std::unique_ptr<Compiler> make_host_compiler();

/// Installs signal handlers, so it belongs in a worker process.
std::unique_ptr<Device> open_host_device();

}  // namespace varitune
