// A GPU as a Device.
#pragma once

#include "launch/device/device.hpp"

namespace varitune {

struct GpuListing {
  DeviceInfo info;
  std::string uuid;  // names the card whatever CUDA_VISIBLE_DEVICES makes its index
};

/// By index. Throws NoDeviceError, with the reason, where there is none. Opens no context.
std::vector<GpuListing> list_gpus();

/// `margin` bytes are kept free on each side of an allocation: a multiple of 512, as textures need.
/// `companions` is how many other processes are known to hold the GPU and to leave it idle. With
/// any, threads start without a stack: see Device::provide_stack.
std::unique_ptr<Device> open_gpu(int index, std::size_t margin, unsigned companions = 0);

/// Whether this process has opened the GPU, as an array library does.
bool holds_gpu(int index);

}  // namespace varitune
