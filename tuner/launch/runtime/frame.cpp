#include "launch/runtime/frame.hpp"

#include <alloca.h>

#include <algorithm>
#include <cstring>

#include "launch/device/cuda/tensor_map.hpp"

namespace varitune {
namespace {

constexpr std::size_t texture_alignment = 512;

std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) & ~(step - 1); }

bool is_passed(const Variant& variant, std::size_t argument) {
  return std::ranges::any_of(variant.steps, [&](const Step& step) {
    return std::ranges::count(step.arguments, argument) > 0;
  });
}

std::size_t alignment_for(const Variant& variant) {
  const bool viewed = std::ranges::any_of(variant.arguments, [&](const Argument& argument) {
    const auto* texture = argument.as<arg::Texture>();
    return texture && argument.present && is_provided(variant, texture->source);
  });
  return viewed ? texture_alignment : scratch_alignment;
}

}  // namespace

Frame::Frame(const Variant& variant, const Signature& signature)
    : alignment_(alignment_for(variant)) {
  std::size_t end = 0;
  const auto provide = [&](std::size_t to, std::size_t index) -> Provided {
    if (!variant.arguments[index].present) return {to};
    const auto* texture = variant.arguments[index].as<arg::Texture>();
    if (texture != nullptr) index = texture->source;
    const arg::Buffer& buffer = variant.arguments[index].buffer();
    const std::size_t place = std::ranges::find(scratch_, index) - scratch_.begin();
    if (place == scratch_.size()) scratch_.push_back(index);
    return {to, place, &buffer, texture};
  };
  for (const Argument& argument : variant.arguments) {
    const std::size_t at = std::exchange(end, end + argument.value.size());
    const auto position = signature.position(offsets_.size());
    offsets_.push_back(at);
    if (!argument.present) continue;
    if (position) from_caller_.push_back({at, *position});
    if (argument.as<arg::TensorMap>() && is_passed(variant, offsets_.size() - 1))
      tensor_maps_.emplace_back(std::make_unique<TensorMap>())->at = at;
    for (const auto [offset, target] : argument.pointers) {
      const Argument& pointee = variant.arguments[target];
      if (pointee.present && pointee.as<arg::PointerList>()) {
        if (&pointee != &argument || is_passed(variant, target))
          lists_.push_back({at + offset, pointee.sources()});
      } else if (is_provided(variant, target)) {
        provided_.push_back(provide(at + offset, target));
      } else if (const auto own = signature.position(target); own && !position) {
        from_caller_.push_back({at + offset, *own});
      }
    }
  }
  for (List& list : lists_) {
    for (std::size_t& from : list.from) from = offsets_[from];
  }
}

void Frame::TensorMap::encode_in(std::byte* frame) {
  const TensorMapRequest request = TensorMapRequest::from(frame + at);
  const std::lock_guard lock(mutex);
  auto known = std::ranges::find(recent, request,
                                 [](const auto& each) -> const auto& { return each.first; });
  if (known == recent.end()) {
    known = recent.begin() + encodings++ % recent.size();
    *known = {request, cuda::encode_tensor_map(request)};
  }
  std::ranges::copy(known->second, frame + at);
}

std::size_t Frame::scratch_offset(const Sizing& sizing, std::size_t place) const {
  std::size_t offset = 0;
  for (std::size_t i = 0; i < place; ++i)
    offset += round_up(sizing.buffer_bytes[scratch_[i]], alignment_);
  return offset;
}

std::size_t Frame::scratch_bytes(const Sizing& sizing) const {
  const std::size_t bytes = scratch_offset(sizing, scratch_.size());
  return bytes > 0 ? bytes + alignment_ - scratch_alignment : 0;
}

void Frame::fill(std::byte* frame, const Sizing& sizing, std::span<const KernelArgument> given,
                 Address scratch, ScratchPool& pool, CUstream stream) const {
  std::ranges::copy(sizing.constants, frame);
  for (const auto [to, position] : from_caller_) {
    std::memcpy(frame + to, given[position].data, given[position].size);
  }
  for (const auto& [to, place, buffer, texture] : provided_) {
    Address handle = buffer ? round_up(scratch, alignment_) + scratch_offset(sizing, place) : 0;
    if (texture != nullptr) handle = pool.texture(handle, *buffer, texture->style, stream);
    std::memcpy(frame + to, &handle, sizeof handle);
  }
  for (const auto& [to, from] : lists_) {
    auto* content = static_cast<Address*>(alloca(from.size() * sizeof(Address)));
    for (std::size_t i = 0; i < from.size(); ++i)
      std::memcpy(content + i, frame + from[i], sizeof(Address));
    const Address list = pool.pointer_lists().find({content, from.size()}, stream);
    std::memcpy(frame + to, &list, sizeof list);
  }
  for (const auto& map : tensor_maps_) map->encode_in(frame);
}

std::map<Address, std::size_t> Frame::lists_in(const std::byte* frame) const {
  std::map<Address, std::size_t> sizes;
  for (const auto& [to, from] : lists_) {
    Address list = 0;
    std::memcpy(&list, frame + to, sizeof list);
    sizes[list] = from.size() * sizeof(Address);
  }
  return sizes;
}

}  // namespace varitune
