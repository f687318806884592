#include "tools/library/borrowed_device.hpp"

#include "launch/device/cuda/gpu.hpp"

namespace varitune {
namespace {

/// It stays for good, since the caller's allocator keeps memory by the stream that used it.
Device& gpu_of_caller(int index) {
  static std::mutex mutex;
  static auto& opened = *new std::map<int, std::unique_ptr<Device>>;
  const std::lock_guard lock(mutex);
  if (!opened[index]) opened[index] = open_gpu(index, 0);
  return *opened[index];
}

}  // namespace

SharedHost& SharedHost::get() {
  static auto& host = *new SharedHost;  // its threads may outlast the interpreter
  return host;
}

BorrowedDevice::BorrowedDevice(const Card& card, const std::function<void()>& meanwhile) {
  if (card.info.is_host()) {
    host_turn_ = std::unique_lock(SharedHost::get().mutex);
    device_ = (host_ = open_host_device()).get();
    return;
  }
  gpu_turn_.emplace(card.lock(), meanwhile);
  context_.emplace(ContextRef::primary(card.index));
  cuda::check(cuda::driver().cuCtxSynchronize(), "waiting for the device");
  device_ = &gpu_of_caller(card.index);
}

}  // namespace varitune
