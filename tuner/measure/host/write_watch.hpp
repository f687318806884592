// Telling that memory has not changed, without reading it. A CPU takes longer to read a large table
// once than many kernels take to run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace varitune::host {

/// Keeps the whole pages within some memory read-only, from a call of `stamp` to the next write.
class WriteWatch {
 public:
  explicit WriteWatch(std::span<char> bytes);
  WriteWatch(const WriteWatch&) = delete;
  WriteWatch& operator=(const WriteWatch&) = delete;
  ~WriteWatch();

  /// As Device::stamp. Nothing while too many others are watched.
  std::optional<std::uint64_t> stamp();

  /// For the handler of a fault. Whether a watch caused it, so that the write may be tried again.
  static bool permit_write(const void* address);

  struct Pages;

 private:
  std::span<char> bytes_;
  Pages* pages_ = nullptr;
};

}  // namespace varitune::host
