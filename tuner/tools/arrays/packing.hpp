#pragma once

#include <varitune/kernel.hpp>

#include "core/variant/instance.hpp"
#include "tools/arrays/call.hpp"

namespace varitune {

/// Where a call's numbers and addresses go in the bytes of a launch's arguments, for one problem.
struct Packing {
  struct Part {
    std::size_t argument, offset, size;
  };
  struct Number {
    std::size_t offset, slot;
    ElementType type;
  };
  struct Pointer {
    std::size_t offset, slot;
  };
  /// A texture, to be made over the array in a slot.
  struct View {
    std::size_t offset, slot, argument;
    arg::Buffer buffer;
    TextureStyle style;
  };

  Packing(const Instance& instance, const CallForm& form,
          const std::vector<std::size_t>& arguments);

  /// Writes `size` bytes, with zeros for textures. Throws InputError where a number does not fit.
  void fill(std::byte* bytes, const CallForm& form, const Call& call) const;
  /// The same as a launch's arguments, which point into `bytes`.
  std::vector<KernelArgument> pack(Bytes& bytes, const CallForm& form, const Call& call) const;

  std::size_t size = 0;
  std::vector<Part> parts;  // by argument of the launch
  std::vector<Number> numbers;
  std::vector<Pointer> pointers;
  std::vector<View> views;
};

}  // namespace varitune
