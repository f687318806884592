#include "runtime/frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace varitune {
namespace {

bool is_handle(const Argument& argument) {
  return argument.kind == ArgumentKind::buffer || argument.kind == ArgumentKind::texture;
}

bool is_pooled(const Argument& argument) {
  return argument.present && !argument.symbol && argument.role == Role::scratch;
}

/// Nobody could make these: the caller lacks the address, and it differs from stream to stream.
void refuse_fixed_views_of_scratch(const Variant& variant, const Argument& argument) {
  const auto is_scratch = [&](std::size_t index) { return is_pooled(variant.arguments[index]); };
  const bool texture = argument.kind == ArgumentKind::texture && is_scratch(argument.source);
  const bool symbol = argument.symbol && std::ranges::any_of(argument.pointers, is_scratch,
                                                             &Argument::Pointer::argument);
  if (!texture && !symbol) return;
  throw InputError(fmt::format(
      "{}: '{}' refers to a scratch buffer, which Kernel cannot do for a texture or a symbol; give "
      "the buffer the role inout and \"compare\": \"none\", and pass it",
      variant.file, argument.name));
}

}  // namespace

class Frame::Builder {
 public:
  Builder(Frame& frame, const Variant& variant, const Signature& signature,
          const LoadedProgram& program)
      : frame_(frame), variant_(variant), signature_(signature), program_(program) {}

  void add(std::size_t index) {
    const Argument& argument = variant_.arguments[index];
    const std::size_t at = frame_.constants_.size();
    frame_.offsets_.push_back(at);
    frame_.constants_.resize(at + (is_handle(argument) ? sizeof(Address) : argument.value.size()));
    if (!argument.present) return;
    refuse_fixed_views_of_scratch(variant_, argument);
    if (is_handle(argument)) return place_handle(at, index);

    const auto position = signature_.position(index);
    if (position) frame_.from_caller_.push_back({at, *position});
    std::ranges::copy(argument.value, frame_.constants_.data() + at);
    for (const Argument::Pointer& pointer : argument.pointers) {
      if (!position || is_pooled(variant_.arguments[pointer.argument])) {
        place_handle(at + pointer.offset, pointer.argument);
      }
    }
  }

 private:
  void place_handle(std::size_t at, std::size_t index) {
    const Argument& argument = variant_.arguments[index];
    if (!argument.present) return;
    if (argument.symbol) {
      std::memcpy(&frame_.constants_[at], &program_.find(argument.name)->address, sizeof(Address));
    } else if (is_pooled(argument)) {
      frame_.from_scratch_.push_back({at, scratch_offset(index)});
    } else if (const auto position = signature_.position(index)) {
      frame_.from_caller_.push_back({at, *position});
    }
  }

  std::size_t scratch_offset(std::size_t index) {
    const auto [entry, is_new] = scratch_offsets_.try_emplace(index, frame_.scratch_bytes_);
    if (is_new) {
      const std::size_t size = variant_.arguments[index].bytes();
      frame_.scratch_bytes_ +=
          (size + scratch_alignment - 1) / scratch_alignment * scratch_alignment;
    }
    return entry->second;
  }

  Frame& frame_;
  const Variant& variant_;
  const Signature& signature_;
  const LoadedProgram& program_;
  std::map<std::size_t, std::size_t> scratch_offsets_;
};

Frame::Frame(const Variant& variant, const Signature& signature, const LoadedProgram& program) {
  Builder builder(*this, variant, signature, program);
  for (std::size_t index = 0; index < variant.arguments.size(); ++index) builder.add(index);
}

void Frame::fill(std::byte* frame, std::span<const KernelArgument> given, Address scratch) const {
  std::ranges::copy(constants_, frame);
  for (const auto [to, position] : from_caller_) {
    std::memcpy(frame + to, given[position].data, given[position].size);
  }
  for (const auto [to, offset] : from_scratch_) {
    const Address address = scratch + offset;
    std::memcpy(frame + to, &address, sizeof address);
  }
}

}  // namespace varitune
