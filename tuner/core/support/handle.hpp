#pragma once

#include <utility>

namespace varitune {

/// Sole owner of a C handle. `Release{}(handle)` frees it, and `None` stands for no handle.
template <typename T, typename Release, T None = T{}>
class Handle {
 public:
  Handle() = default;
  explicit Handle(T handle) : handle_(handle) {}
  Handle(Handle&& other) noexcept : handle_(std::exchange(other.handle_, None)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle() {
    if (*this) Release{}(handle_);
  }

  T get() const { return handle_; }
  explicit operator bool() const { return handle_ != None; }
  /// Lets go of a handle that something else has already freed.
  void abandon() { handle_ = None; }
  /// Where a C function is to put the handle that it makes.
  T* put() {
    *this = Handle();
    return &handle_;
  }

 private:
  T handle_ = None;
};

}  // namespace varitune
