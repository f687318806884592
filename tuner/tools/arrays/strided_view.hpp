// Arrays that are not contiguous. A space knows one as the flat run of memory from its first
// element to its last, whose length follows from the extents and from the strides that the kernel
// takes.
#pragma once

#include "tools/arrays/call.hpp"

namespace varitune {

/// Expressions of the problem, one for each dimension. Strides are in elements.
struct StridedView {
  std::vector<std::string> extents, strides;

  /// The length of its run of memory.
  std::string span() const;
  /// What keeps its elements apart, with the dimensions in the order that they have in `array`.
  std::vector<std::string> constraints(const Array& array) const;

  bool operator==(const StridedView&) const = default;
};

/// Whether it is such as "row_stride", "pitch" or "lda".
bool is_name_of_stride(std::string name);
/// Whether it is such as "x_stride", "stride_x" or "ldx" for the array "x".
bool is_name_of_stride_of(const std::string& name, const std::string& array);

/// The strides of an array, where each is that of a contiguous one or the value of a number whose
/// name says that it is a stride. Throws InputError with a cause that reads on from the array's
/// name.
std::vector<std::string> name_strides(const Array& array, const std::vector<std::string>& extents,
                                      const Problem& numbers);

/// Throws InputError in the same way, unless the array is that view, and where it is written, has
/// its elements apart.
void check_view(const StridedView& view, const Array& array, const Problem& problem,
                bool is_written);

/// The run of memory that an array lies in.
Array flattened(const Array& array);

}  // namespace varitune
