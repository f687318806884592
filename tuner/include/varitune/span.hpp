// varitune::Span: std::span, and for C++17 as much of it as these headers need.
#pragma once

#if __cplusplus >= 202002L

#include <span>

namespace varitune {
template <typename T>
using Span = std::span<T>;
}

#else

#include <cstddef>
#include <iterator>
#include <type_traits>

namespace varitune {

template <typename T>
class Span {
 public:
  Span(T* data, std::size_t size) : data_(data), size_(size) {}
  template <typename Range, typename = std::enable_if_t<std::is_convertible_v<
                                decltype(std::data(std::declval<Range&>())), T*>>>
  Span(Range&& range) : Span(std::data(range), std::size(range)) {}

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_;
  std::size_t size_;
};

}  // namespace varitune

#endif
