#include "measure/trial/buffers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/store/needs.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

struct ShiftedMemory final : Memory {
  ShiftedMemory(Device& device, std::size_t bytes, std::size_t shift)
      : whole(device.allocate(bytes + shift)) {
    address = whole->address + shift;
    size = bytes;
    before = whole->before + shift;
    after = whole->after;
  }

  std::unique_ptr<Memory> whole;
};

std::unique_ptr<Memory> memory_at(Address address, std::size_t size) {
  auto memory = std::make_unique<Memory>();
  memory->address = address;
  memory->size = size;
  return memory;
}

}  // namespace

Buffers::Buffers(Device& device, const Instance& instance)
    : device_(device),
      arguments_(instance.shared_arguments()),
      slots_(arguments_.size()),
      cold_(instance.space().cache == CacheMode::cold) {
  long double needed = 0;  // an output has the reference's beside it, and an input its original
  long double one_set = 0;
  for (std::size_t position = 0; position < arguments_.size(); ++position) {
    if (!arguments_[position].present) continue;
    const arg::Buffer& buffer = arguments_[position].buffer();
    positions_.push_back(position);
    needed += (buffer.role == Role::inout ? 3.0L : 2.0L) * buffer.bytes();
    one_set += (buffer.role == Role::inout ? 2.0L : 1.0L) * buffer.bytes();
    if (rotates(position)) rotating_bytes_ += buffer.bytes();
  }
  const std::uint64_t free = device.free_bytes();
  if (needed > free) {
    const Argument& largest =
        arguments_[std::ranges::max(positions_, {}, [&](std::size_t position) {
          return arguments_[position].buffer().bytes();
        })];
    throw InputError(fmt::format(
        "{}: the buffers of {{{}}} take {} with the copies that checking needs, and {} has {} of "
        "memory free. The largest is '{}', at {}",
        instance.space().file, instance.problem().text(", "),
        format_bytes(static_cast<std::uint64_t>(std::min(needed, 0x1p63L))), device.info().name,
        format_bytes(free), largest.name, format_bytes(largest.buffer().bytes())));
  }
  for (const std::size_t position : positions_) {
    slots_[position].push_back({device.allocate(arguments_[position].buffer().bytes())});
  }
  // Most of what is spare stays free for the variants' scratch.
  const std::uint64_t spare = free - static_cast<std::uint64_t>(needed);
  fits_two_sets_ = one_set <= spare / 2.0L;
  if (rotating_bytes_ == 0) return;
  // Copies of data that fits L2 must fit it together, or a warm timing would turn cold.
  const std::uint64_t cache = device.info().l2_bytes / 2;
  const std::uint64_t room =
      std::min(!cold_ && rotating_bytes_ <= cache ? cache : std::uint64_t{4} << 30, spare / 8);
  constexpr std::uint64_t most_cold_copies = 50;
  most_copies_ =
      std::clamp<std::uint64_t>(room / rotating_bytes_, 1, cold_ ? most_cold_copies : SIZE_MAX);
}

Buffers::Buffers(Device& device, const Instance& instance,
                 const std::map<std::size_t, Address>& lent)
    : device_(device),
      arguments_(instance.shared_arguments()),
      slots_(arguments_.size()),
      cold_(instance.space().cache == CacheMode::cold) {
  for (std::size_t position = 0; position < arguments_.size(); ++position) {
    if (!arguments_[position].present) continue;
    positions_.push_back(position);
    const std::size_t size = arguments_[position].buffer().bytes();
    if (lent.contains(position)) lent_[position] = memory_at(lent.at(position), size);
    const bool is_shared = lent.contains(position) && arguments_[position].has_role(Role::in);
    slots_[position].push_back(
        {is_shared ? memory_at(lent.at(position), size) : device.allocate(size)});
    if (rotates(position)) most_copies_ = 1;
  }
}

bool Buffers::rotates(std::size_t position) const {
  return cold_ || arguments_[position].has_role(Role::inout);
}

std::size_t Buffers::copy_index(std::size_t position, std::size_t copy) const {
  return rotates(position) ? copy : 0;
}

const Memory& Buffers::memory(std::size_t position, std::size_t copy) const {
  const Copy& held = slots_[position].at(copy_index(position, copy));
  return held.stand_in != nullptr ? *held.stand_in : *held.memory;
}

View Buffers::view(std::size_t position, std::size_t copy) const {
  const arg::Buffer& buffer = arguments_[position].buffer();
  return {memory(position, copy).address, buffer.type, buffer.shape};
}

Texture& Buffers::texture(const Argument& argument, std::size_t copy) {
  const arg::Texture& texture = *argument.as<arg::Texture>();
  const arg::Buffer& buffer = arguments_[texture.source].buffer();
  Copy& source = slots_[texture.source].at(copy_index(texture.source, copy));
  std::unique_ptr<Texture>& made = source.textures[argument.name];
  if (!made)
    made = device_.make_texture(source.memory->address, buffer.type, buffer.shape, texture.style);
  return *made;
}

std::shared_ptr<const Buffers::Originals> Buffers::keep_originals() {
  auto kept = std::make_shared<Originals>(lent_);
  for (const std::size_t position : positions_) {
    if (arguments_[position].has_role(Role::out) || lent_.contains(position)) continue;
    const Memory& filled = memory(position);
    const Memory& original = *((*kept)[position] = device_.allocate(filled.size));
    device_.enqueue(CopyBytes{original.address, filled.address, filled.size});
  }
  originals_ = std::move(kept);
  for (const std::size_t position : positions_)
    slots_[position].front().when_equal = stamps(position, 0);
  for (const auto& [position, original] : lent_) restore(position);
  refresh_textures();
  return originals_;
}

void Buffers::use(std::shared_ptr<const Originals> originals) {
  if (originals == originals_) return;
  originals_ = std::move(originals);
  if (!originals_) return;
  for (const auto& [position, original] : *originals_) restore(position);
}

void Buffers::refresh_textures() {
  for (const std::size_t position : positions_) {
    for (const auto& [name, texture] : slots_[position].front().textures) {
      if (texture) texture->refresh();
    }
  }
}

std::vector<std::size_t> Buffers::misalign(const Space& space) {
  std::vector<std::size_t> moved;
  for (const std::size_t position : positions_) {
    if (!may_need_alignment(space.arguments[position])) continue;
    shift(position, 1 + 2 * (moved.size() % 2));
    moved.push_back(position);
  }
  return moved;
}

void Buffers::shift(std::size_t position, std::size_t elements) {
  const arg::Buffer& buffer = arguments_[position].buffer();
  const std::size_t bytes = elements * buffer.type.alignment() % wide_alignment;
  if (memory(position).address % wide_alignment == bytes) return;
  slots_[position].clear();
  slots_[position].push_back({std::make_unique<ShiftedMemory>(device_, buffer.bytes(), bytes)});
  if (buffer.role != Role::out) restore(position);
}

void Buffers::redirect(std::size_t position, const Memory* memory) {
  slots_[position].front().stand_in = memory;
}

void Buffers::restore(std::size_t position, std::size_t copy) {
  const Memory& target = memory(position, copy);
  if (!is_untouched(position, copy)) {
    device_.enqueue(CopyBytes{target.address, original(position), target.size});
    slots_[position][copy].when_equal = stamps(position, copy);
  }
  for (const auto& [name, texture] : slots_[position][copy].textures) {
    if (texture) texture->refresh();
  }
}

Buffers::Stamps Buffers::stamps(std::size_t position, std::size_t copy) const {
  if (!arguments_[position].has_role(Role::in)) return std::nullopt;
  const auto own = device_.stamp(memory(position, copy));
  const auto originals = device_.stamp(*originals_->at(position));
  return own && originals ? Stamps({*own, *originals}) : std::nullopt;
}

bool Buffers::is_untouched(std::size_t position, std::size_t copy) const {
  if (memory(position, copy).address == original(position)) return true;  // it is lent
  const Stamps& when_equal = slots_[position][copy].when_equal;
  return when_equal && when_equal == stamps(position, copy);
}

void Buffers::restore_inout(std::size_t copies) {
  for (const std::size_t position : positions_) {
    if (!arguments_[position].has_role(Role::inout)) continue;
    for (std::size_t copy = 0; copy < copies; ++copy) restore(position, copy);
  }
}

std::size_t Buffers::provide_copies(std::size_t wanted) {
  const std::size_t count = std::min(wanted, most_copies_);
  for (const std::size_t position : positions_) {
    std::vector<Copy>& copies = slots_[position];
    while (rotates(position) && copies.size() < count) {
      copies.push_back({device_.allocate(arguments_[position].buffer().bytes())});
      if (arguments_[position].has_role(Role::in)) restore(position, copies.size() - 1);
    }
  }
  return count;
}

bool Buffers::outgrow_cache(std::size_t copies) const {
  const std::uint64_t cache = device_.info().l2_bytes;
  std::uint64_t all = 0;
  for (const std::size_t position : positions_) all += memory(position).size;
  return !cold_ && all <= cache / 4 * 3 && copies * rotating_bytes_ > cache / 4;
}

std::vector<CopyBytes> Buffers::restoring() const {
  std::vector<CopyBytes> copies;
  for (const std::size_t position : positions_) {
    if (!arguments_[position].has_role(Role::inout)) continue;
    if (!slots_[position].front().textures.empty() || original(position) % wide_alignment != 0)
      return {};
    copies.push_back({memory(position).address, original(position), memory(position).size});
  }
  return copies;
}

}  // namespace varitune
