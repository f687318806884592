#pragma once

#include <map>
#include <mutex>
#include <span>

#include "core/variant/launch_plan.hpp"
#include "launch/device/cuda/driver.hpp"

namespace varitune {

/// Arrays of pointers in one context's memory. An application passes the same buffers again and
/// again, so each array is kept for its content, and never changes under a queued launch.
class PointerLists {
 public:
  /// Allocates and uploads only for new content. Any thread may call it.
  Address find(std::span<const Address> content, CUstream stream);
  /// For memory that has gone with its context.
  void abandon();

 private:
  struct List {
    cuda::Owned<CUdeviceptr, &cuda::Driver::cuMemFree> memory;
    std::uint64_t last_use = 0;  // the greatest there is for one that a graph holds
  };
  struct ByContent {
    using is_transparent = void;
    bool operator()(std::span<const Address> a, std::span<const Address> b) const;
  };

  void forget_old();

  std::mutex mutex_;
  std::map<std::vector<Address>, List, ByContent> lists_;
  std::uint64_t uses_ = 0;
  std::size_t kept_ = 0;
};

}  // namespace varitune
