// Checking a variant against trusted code on an application's own data. Both run on copies of its
// buffers, so the application's memory is only read.
#pragma once

#include <functional>

#include "core/variant/instance.hpp"
#include "launch/device/cuda/driver.hpp"

namespace varitune {

struct LiveBuffer {
  CUdeviceptr address;
  std::size_t bytes;
  ElementType type;
  Role role;
  bool is_compared = true;
  Tolerance tolerance;
  bool follows_scale = false;  // whether `tolerance.abs` is to come from the right values' sizes
};

enum class LiveVerdict {
  agrees,
  differs,
  /// The trusted outputs are all alike, as on a warm-up's zeros, or the copies do not fit.
  unknown,
};

/// Queues a launch on the stream, with these addresses in the place of the buffers' own.
using LiveLaunch = std::function<void(std::span<const CUdeviceptr>)>;

/// Copies keep the buffers' overlaps and alignment, and have margins that show a stray write. It
/// waits for the stream, which must not be capturing a graph.
LiveVerdict check_live(CUstream stream, std::span<const LiveBuffer> buffers,
                       const LiveLaunch& trusted, const LiveLaunch& challenger);

}  // namespace varitune
