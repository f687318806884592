#include "measure/host/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/support/files.hpp"
#include "core/support/text.hpp"
#include "launch/device/device.hpp"

namespace varitune::host {
namespace {

std::size_t whole_pages(std::size_t bytes) {
  return (bytes + page_size() - 1) / page_size() * page_size();
}

/// The number after `label` in one of the kernel's files.
std::optional<std::uint64_t> system_figure(const Path& file, std::string_view label = "") {
  if (access(file.c_str(), R_OK) != 0) return std::nullopt;
  const std::string text = read_file(file);
  const std::size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  const std::uint64_t figure = std::strtoull(text.c_str() + at + label.size(), nullptr, 10);
  return figure == 0 ? std::nullopt : std::optional(figure);
}

}  // namespace

std::size_t page_size() {
  static const std::size_t size = sysconf(_SC_PAGESIZE);
  return size;
}

GuardedPages::GuardedPages(std::size_t at_least, std::size_t guard)
    : size_(whole_pages(at_least)), guard_(whole_pages(guard)) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  mapping_ = static_cast<char*>(mmap(nullptr, size_ + 2 * guard_, PROT_NONE, flags, -1, 0));
  if (mapping_ != MAP_FAILED) {
    if (mprotect(begin(), size_, PROT_READ | PROT_WRITE) == 0) return;
    munmap(mapping_, size_ + 2 * guard_);
  }
  throw OutOfMemory("the system refused " + format_bytes(at_least) + " of memory");
}

GuardedPages::~GuardedPages() { munmap(mapping_, size_ + 2 * guard_); }

bool GuardedPages::guards(const char* address) const {
  return (address >= mapping_ && address < begin()) ||
         (address >= end() && address < end() + guard_);
}

std::uint64_t total_memory() {
  static const std::uint64_t total = [] {
    std::uint64_t least = sysconf(_SC_PHYS_PAGES) * page_size();
    for (const char* file :
         {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      least = std::min(least, system_figure(file).value_or(least));
    }
    return least;
  }();
  return total;
}

std::uint64_t available_memory() {
  const auto kibibytes = system_figure("/proc/meminfo", "MemAvailable:");
  return kibibytes ? std::min(*kibibytes * 1024, total_memory()) : total_memory();
}

}  // namespace varitune::host
