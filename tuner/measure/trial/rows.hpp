// Comparing the rows of two buffers in any order, on the host.
#pragma once

#include "core/data/element_type.hpp"

namespace varitune {

/// The rows of a buffer's leading box.
class Rows {
 public:
  /// `content` has the buffer's first rows, as many as the box.
  Rows(Bytes content, ElementType type, const Shape& shape, const Shape& box);

  ElementType type() const { return type_; }
  std::size_t size() const { return count_; }
  std::size_t width() const { return row_bytes_ / type_.scalar_bytes; }
  Bytes bits(std::size_t row) const;
  /// A scalar as a number that sorts as its value does, with NaN last.
  std::uint64_t key(std::size_t row, std::size_t column) const;

 private:
  void copy_box(const std::byte* from, const Shape& shape, const Shape& box, std::size_t axis,
                std::size_t stride);

  ElementType type_;
  std::size_t count_, row_bytes_ = 0;
  Bytes bytes_;
};

struct UnpairedRows {
  std::vector<std::size_t> extra, missing;  // of `got` and of `want`
};

/// Pairs rows whose scalars all pass the rule of buffer_kernels.cu.
UnpairedRows find_unpaired_rows(const Rows& got, const Rows& want, double abs, double rel);

}  // namespace varitune
