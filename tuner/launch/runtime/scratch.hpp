#pragma once

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "launch/device/cuda/texture.hpp"
#include "launch/runtime/pointer_lists.hpp"

namespace varitune {

/// Scratch memory in one context: a block for each stream, which all problems share, since a
/// stream runs them one after another. Streams beyond the first few take turns on a few more
/// blocks, so that a program which makes ever new streams does not fill the memory.
class ScratchPool {
 public:
  /// While it is held, no other thread's steps come between the holder's on the stream.
  struct Lease {
    ~Lease();

    std::unique_lock<std::mutex> lock;
    CUdeviceptr address = 0;
    CUevent done = nullptr;  // of a block that streams take turns on
    CUstream stream = nullptr;
  };

  /// The thread tells apart the streams that go by CU_STREAM_PER_THREAD.
  using StreamKey = std::pair<CUstream, std::thread::id>;
  static StreamKey key_of(CUstream stream);

  /// Allocates ahead, for whichever stream comes first, unless a block is that large already.
  void reserve(std::size_t size);
  /// Allocates only where the stream's block and the reserved one are both too small.
  Lease lease(CUstream stream, std::size_t size);
  /// A texture over scratch memory, for a launch on `stream`. The latest few hundred are kept.
  std::uint64_t texture(Address address, const arg::Buffer& buffer, const TextureStyle& style,
                        CUstream stream);
  PointerLists& pointer_lists() { return pointer_lists_; }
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
    cuda::Owned<CUevent, &cuda::Driver::cuEventDestroy> done;
  };

  /// Null where the stream is to take turns.
  Lane* own_lane(CUstream stream);
  void forget_old_views();
  void grow(Lane& lane, std::size_t size);
  static Block allocate(std::size_t size);

  std::mutex mutex_;  // taken after a lane's, never before
  std::map<StreamKey, Lane> lanes_;
  std::array<Lane, 8> shared_lanes_;
  /// Outgrown blocks stay too: queued work and captured graphs may still point into them.
  std::vector<Block> used_;
  Block reserved_;
  struct View {
    arg::Buffer buffer;
    TextureStyle style;
    std::unique_ptr<Texture> texture;
    std::uint64_t last_use = 0;  // the greatest there is for one that a graph holds
  };
  std::multimap<Address, View> views_;
  std::uint64_t uses_ = 0;
  std::size_t views_kept_ = 0;
  PointerLists pointer_lists_;
};

}  // namespace varitune
