// The CPU as a device: it runs unchanged CUDA source, for checking kernels where there is no GPU.
#pragma once

#include "launch/device/device.hpp"

namespace varitune {

DeviceInfo describe_host();

/// The system's C++ compiler, with a header that supplies CUDA's built-ins. With `guards`, its
/// kernels fault on an index outside an array of fixed size.
std::unique_ptr<Compiler> make_host_compiler(bool guards = false);

/// Installs signal handlers, which pass on to the earlier ones what is not a kernel's doing.
std::unique_ptr<Device> open_host_device();

}  // namespace varitune
