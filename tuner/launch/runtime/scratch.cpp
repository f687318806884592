#include "launch/runtime/scratch.hpp"

#include <algorithm>

#include "core/support/random.hpp"
#include "core/support/text.hpp"
#include "launch/runtime/context.hpp"

namespace varitune {

void ScratchPool::reserve(std::size_t size) {
  const std::lock_guard lock(mutex_);
  const auto suffices = [&](const Block& block) { return block.size >= size; };
  if (suffices(reserved_) || std::ranges::any_of(used_, suffices)) return;
  const AllowDuringCapture allow;  // the old one is freed here
  reserved_ = allocate(size);
}

ScratchPool::Lease::~Lease() {
  if (done != nullptr) cuda::driver().cuEventRecord(done, stream);
}

ScratchPool::Lease ScratchPool::lease(CUstream stream, std::size_t size) {
  Lane* const own = own_lane(stream);
  Lane& lane =
      own ? *own
          : shared_lanes_[scramble(reinterpret_cast<Address>(stream)) % shared_lanes_.size()];
  std::unique_lock lock(lane.mutex);
  if (lane.size < size) grow(lane, size);
  if (own == nullptr) {
    constexpr std::string_view action = "sharing scratch memory among streams";
    if (!lane.done)
      cuda::check(cuda::driver().cuEventCreate(lane.done.put(), CU_EVENT_DISABLE_TIMING), action);
    cuda::check(cuda::driver().cuStreamWaitEvent(stream, lane.done.get(), 0), action);
  }
  return {std::move(lock), lane.address, lane.done.get(), stream};
}

void ScratchPool::abandon() {
  reserved_.memory.abandon();
  pointer_lists_.abandon();
  for (Block& block : used_) block.memory.abandon();
  for (Lane& lane : shared_lanes_) lane.done.abandon();
  for (auto& [address, view] : views_) std::ignore = view.texture.release();
}

ScratchPool::StreamKey ScratchPool::key_of(CUstream stream) {
  return {stream == CU_STREAM_LEGACY ? nullptr : stream,
          stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id()};
}

std::uint64_t ScratchPool::texture(Address address, const arg::Buffer& buffer,
                                   const TextureStyle& style, CUstream stream) {
  const bool in_graph = is_capturing(stream);
  const std::lock_guard lock(mutex_);
  const auto use = [&](View& view) {
    view.last_use = std::max(view.last_use, in_graph ? UINT64_MAX : ++uses_);
    return view.texture->handle();
  };
  for (auto [view, end] = views_.equal_range(address); view != end; ++view) {
    if (view->second.buffer == buffer && view->second.style == style) return use(view->second);
  }
  const AllowDuringCapture allow;
  if (!in_graph) forget_old_views();
  // The texture reads the memory itself and not a copy, so making it needs no stream.
  View view{buffer, style, cuda::make_texture(nullptr, address, buffer.type, buffer.shape, style)};
  return use(views_.emplace(address, std::move(view))->second);
}

void ScratchPool::forget_old_views() {
  constexpr std::size_t recent = 256;
  if (views_.size() < views_kept_ + recent) return;
  cuda::check(cuda::driver().cuCtxSynchronize(), "waiting for the device");
  std::erase_if(views_, [&](const auto& entry) {
    return entry.second.last_use <= uses_ - std::min<std::uint64_t>(uses_, recent);
  });
  views_kept_ = views_.size();
}

ScratchPool::Lane* ScratchPool::own_lane(CUstream stream) {
  const std::lock_guard lock(mutex_);
  const StreamKey key = key_of(stream);
  // A graph keeps the address, and cannot wait for an event outside it.
  const bool has_own =
      lanes_.size() < shared_lanes_.size() || lanes_.contains(key) || is_capturing(stream);
  return has_own ? &lanes_[key] : nullptr;
}

void ScratchPool::grow(Lane& lane, std::size_t size) {
  const std::lock_guard lock(mutex_);
  // Growing by half at least bounds the outgrown blocks to twice the last.
  used_.push_back(reserved_.size >= size ? std::exchange(reserved_, {})
                                         : allocate(std::max(size, lane.size + lane.size / 2)));
  lane.address = used_.back().memory.get();
  lane.size = used_.back().size;
}

ScratchPool::Block ScratchPool::allocate(std::size_t size) {
  const AllowDuringCapture allow;
  Block block{.size = size};
  cuda::check(cuda::driver().cuMemAlloc(block.memory.put(), size),
              "allocating " + format_bytes(size) + " of scratch memory");
  return block;
}

}  // namespace varitune
