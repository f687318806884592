// Running work of the tuner's in the caller's own process, where the caller's arrays are.
#pragma once

#include <mutex>

#include "core/support/files.hpp"
#include "launch/runtime/context.hpp"
#include "measure/host/host.hpp"
#include "measure/workers/cards.hpp"

namespace varitune {

/// The CPU, which all kernels of a process share, one launch at a time.
struct SharedHost {
  std::mutex mutex;
  std::unique_ptr<Device> device = open_host_device();

  static SharedHost& get();
};

/// A turn on a card, once all that the caller has queued there is done. A GPU's primary context is
/// the current one meanwhile.
class BorrowedDevice {
 public:
  /// `meanwhile` is called now and then while another run has the card, and may throw.
  BorrowedDevice(const Card& card, const std::function<void()>& meanwhile);

  Device& get() const { return *device_; }

 private:
  std::unique_lock<std::mutex> host_turn_;
  std::unique_ptr<Device> host_;  // of its own, since a fault ends it
  std::optional<PatientLock> gpu_turn_;
  std::optional<UseContext> context_;
  Device* device_ = nullptr;
};

}  // namespace varitune
