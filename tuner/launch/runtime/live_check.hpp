// Checking a variant against trusted code on an application's own data. Both write to copies of its
// buffers, so the application's memory is only read.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "core/store/needs.hpp"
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

  bool overlaps(const LiveBuffer& other) const {
    return address < other.address + other.bytes && other.address < address + bytes;
  }
};

/// One of the caller's buffers, with the comparison that the space asks for.
LiveBuffer live_buffer(const Instance& instance, std::size_t argument, const arg::Buffer& buffer,
                       CUdeviceptr address, std::size_t bytes);
/// Whether all that a variant writes is in the caller's buffers, and so can be copied.
bool can_run_on_copies(const Variant& variant, const LaunchFacts& facts);

enum class LiveVerdict {
  agrees,
  differs,
  /// The challenger leaves its buffers, traps or does not end.
  strays,
  /// The trusted outputs are all alike, as on a warm-up's zeros, or the copies do not fit.
  unknown,
};

/// Queues a launch on the stream, with these addresses in the place of the buffers' own.
using LiveLaunch = std::function<void(std::span<const CUdeviceptr>)>;
/// The same for a launch that cannot fault. It waits, and says whether a plain one would be safe.
using LiveRehearsal = std::function<bool(std::span<const CUdeviceptr>)>;

/// Where the copies are kept. Its calls take effect in the order of the launches.
class LiveMemory {
 public:
  virtual ~LiveMemory() = default;

  /// One block, which lasts as long as this object. 0 where there is no room.
  virtual CUdeviceptr allocate(std::size_t bytes) = 0;
  virtual void fill(CUdeviceptr to, unsigned char value, std::size_t bytes) = 0;
  virtual void copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) = 0;
  virtual void read(std::span<std::byte> to, CUdeviceptr from) = 0;
};

/// Copies keep the buffers' overlaps and alignment, and have margins that show a stray write. Given
/// a `rehearsal` of the challenger, nothing else runs unless that passes.
LiveVerdict check_live(LiveMemory& memory, std::span<const LiveBuffer> buffers,
                       const LiveLaunch& trusted, const LiveLaunch& challenger,
                       const LiveRehearsal& rehearsal = {});
/// On a GPU. It waits for the stream, which must not be capturing a graph.
LiveVerdict check_live(CUstream stream, std::span<const LiveBuffer> buffers,
                       const LiveLaunch& trusted, const LiveLaunch& challenger,
                       const LiveRehearsal& rehearsal = {});
/// The rehearsal alone. Throws OutOfMemory.
bool rehearse_on_copies(CUstream stream, std::span<const LiveBuffer> buffers,
                        const LiveRehearsal& rehearsal);

/// One variant's attempts to take the baseline's place. Any thread may use it.
class Challenge {
 public:
  explicit Challenge(bool is_open) : is_open_(is_open) {}

  bool is_open() const { return is_open_.load(std::memory_order_relaxed); }
  bool is_won() const { return is_won_; }
  /// Counts a launch, and on a few of them runs `check`. It warns where that finds a difference.
  void hold(const Instance& instance, const Configuration& challenger,
            const std::function<LiveVerdict()>& check);
  /// Waits for a check that is under way.
  void close();

 private:
  std::mutex mutex_;
  int launches_ = 0;
  std::atomic<bool> is_open_, is_won_ = false;
};

}  // namespace varitune
