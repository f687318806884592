#pragma once

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "device/cuda/driver.hpp"

namespace varitune {

/// Scratch memory in one context: a block for each stream, which all problems share, since a
/// stream runs them one after another.
class ScratchPool {
 public:
  /// While it is held, no other thread's steps come between the holder's on the stream.
  struct Lease {
    std::unique_lock<std::mutex> lock;
    CUdeviceptr address = 0;
  };

  /// Allocates ahead, for whichever stream comes first, unless a block is that large already.
  void reserve(std::size_t size);
  /// Allocates only where the stream's block and the reserved one are both too small.
  Lease lease(CUstream stream, std::size_t size);
  /// For memory that has gone with its context.
  void abandon();

 private:
  struct Block {
    cuda::Owned<CUdeviceptr, &cuda::Driver::cuMemFree> memory;
    std::size_t size = 0;
  };
  struct Lane {
    std::mutex mutex;
    CUdeviceptr address = 0;
    std::size_t size = 0;
  };
  /// The thread tells apart the streams that go by CU_STREAM_PER_THREAD.
  using StreamKey = std::pair<CUstream, std::thread::id>;

  Lane& lane(CUstream stream);
  void grow(Lane& lane, std::size_t size);
  static Block allocate(std::size_t size);

  std::mutex mutex_;  // taken after a lane's, never before
  std::map<StreamKey, Lane> lanes_;
  /// Outgrown blocks stay too: queued work and captured graphs may still point into them.
  std::vector<Block> used_;
  Block reserved_;
};

}  // namespace varitune
