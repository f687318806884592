#include "measure/host/write_watch.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <string_view>

#include "core/support/random.hpp"
#include "measure/host/memory.hpp"

namespace varitune::host {

struct WriteWatch::Pages {
  std::atomic<char*> begin = nullptr, end = nullptr;
  std::atomic<std::uint64_t> seal = 0;  // 0 while they can be written
};

namespace {

// A signal handler can take no lock, so the list has a fixed size.
std::array<WriteWatch::Pages, 64> watched;
std::atomic<std::uint64_t> seals = 0;

char* page_of(char* at) { return at - reinterpret_cast<std::uintptr_t>(at) % page_size(); }

std::uint64_t hash_of(const char* begin, const char* end) {
  return std::hash<std::string_view>()({begin, end});
}

}  // namespace

WriteWatch::WriteWatch(std::span<char> bytes) : bytes_(bytes) {
  for (Pages& pages : watched) {
    char* unused = nullptr;
    if (!pages.begin.compare_exchange_strong(unused, page_of(bytes.data() + page_size() - 1)))
      continue;
    pages.end = page_of(bytes.data() + bytes.size());
    pages_ = &pages;
    break;
  }
}

WriteWatch::~WriteWatch() {
  if (pages_ == nullptr) return;
  permit_write(pages_->begin);
  pages_->end = nullptr;
  pages_->begin = nullptr;
}

std::optional<std::uint64_t> WriteWatch::stamp() {
  if (pages_ == nullptr) return std::nullopt;
  char *const begin = pages_->begin, *const end = pages_->end;
  if (pages_->seal == 0) {
    if (mprotect(begin, end - begin, PROT_READ) != 0) return std::nullopt;
    pages_->seal = ++seals;
  }
  // The first and the last page are shared with the margins, which each run writes.
  return scramble(scramble(pages_->seal + hash_of(bytes_.data(), begin)) +
                  hash_of(end, bytes_.data() + bytes_.size()));
}

bool WriteWatch::permit_write(const void* address) {
  for (Pages& pages : watched) {
    char *const begin = pages.begin, *const end = pages.end;
    if (begin == nullptr || address < begin || address >= end) continue;
    pages.seal = 0;
    return mprotect(begin, end - begin, PROT_READ | PROT_WRITE) == 0;
  }
  return false;
}

}  // namespace varitune::host
