#pragma once

#include <cstddef>
#include <cstdint>

namespace varitune::host {

std::size_t page_size();

/// Whole pages of zeros between two guards, which fault when touched. Pages take memory only once
/// they are used.
class GuardedPages {
 public:
  /// Throws OutOfMemory.
  GuardedPages(std::size_t at_least, std::size_t guard);
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages();

  char* begin() const { return mapping_ + guard_; }
  char* end() const { return begin() + size_; }
  bool guards(const char* address) const;

 private:
  std::size_t size_, guard_;
  char* mapping_;
};

/// The machine's memory, or the container's where that is less.
std::uint64_t total_memory();
std::uint64_t available_memory();

}  // namespace varitune::host
