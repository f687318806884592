#pragma once

#include "launch/ptx/analysis/dependence.hpp"
#include "launch/ptx/analysis/kernel.hpp"

namespace varitune::ptx {

/// Which of the kernel's pointers each access to global memory goes through. As in C++, an address
/// is taken to stay within the buffer that it was derived from.
class Origins {
 public:
  /// The mark of an address that may lead anywhere. Every other mark is one of the fields.
  static constexpr Marks elsewhere = Marks{1} << 63;

  Origins(const Kernel& kernel, const Flow& flow);

  /// No marks for a statement that does not touch global memory.
  Marks of(std::size_t statement) const { return accesses_[statement]; }
  std::vector<Field> fields(Marks marks) const;

  Marks loaded = 0, stored = 0;  // by the whole kernel

 private:
  Marks mark_of(const Field& field);

  std::vector<Field> fields_;
  std::vector<Marks> accesses_;
};

}  // namespace varitune::ptx
