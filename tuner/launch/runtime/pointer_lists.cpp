#include "launch/runtime/pointer_lists.hpp"

#include <algorithm>

#include "launch/runtime/context.hpp"

namespace varitune {

bool PointerLists::ByContent::operator()(std::span<const Address> a,
                                         std::span<const Address> b) const {
  return std::ranges::lexicographical_compare(a, b);
}

Address PointerLists::find(std::span<const Address> content, CUstream stream) {
  const bool in_graph = is_capturing(stream);
  const std::lock_guard lock(mutex_);
  auto found = lists_.find(content);
  if (found == lists_.end()) {
    const AllowDuringCapture allow;
    if (!in_graph) forget_old();
    List made;
    cuda::check(cuda::driver().cuMemAlloc(made.memory.put(), content.size_bytes()),
                "allocating a pointer list");
    upload_now(made.memory.get(), std::as_bytes(content), "setting a pointer list");
    found = lists_.emplace(std::vector(content.begin(), content.end()), std::move(made)).first;
  }
  found->second.last_use = std::max(found->second.last_use, in_graph ? UINT64_MAX : ++uses_);
  return found->second.memory.get();
}

void PointerLists::forget_old() {
  constexpr std::size_t recent = 256;
  if (lists_.size() < kept_ + recent) return;
  cuda::check(cuda::driver().cuCtxSynchronize(), "waiting for the device");
  std::erase_if(lists_, [&](const auto& entry) {
    return entry.second.last_use <= uses_ - std::min<std::uint64_t>(uses_, recent);
  });
  kept_ = lists_.size();
}

void PointerLists::abandon() {
  for (auto& [content, list] : lists_) list.memory.abandon();
}

}  // namespace varitune
