#include "measure/host/block_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>

namespace varitune::host {
namespace {

using abi::u32;
using abi::Wait;
using abi::warp_size;

constexpr std::size_t stack_bytes = 640 * 1024;  // a GPU thread may have 512 KiB

thread_local BlockRunner* active = nullptr;

std::string to_string(const abi::Site& site) {
  return fmt::format("{}:{}", site.file + (std::strncmp(site.file, "./", 2) == 0 ? 2 : 0),
                     site.line);
}

bool same_place(const abi::Site& a, const abi::Site& b) {
  return a.line == b.line && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

template <typename Visit>
void for_lanes(unsigned warp, u32 lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(warp * warp_size + std::countr_zero(lanes));
}

unsigned first_rank(unsigned warp, u32 lanes) { return warp * warp_size + std::countr_zero(lanes); }

u32 lane_bit(unsigned rank) { return 1U << rank % warp_size; }

}  // namespace

struct BlockRunner::Stack {
  GuardedPages pages{stack_bytes, 64 * 1024};
  Fibre fibre;
};

BlockRunner::BlockRunner() { idle_.reserve(threads_.size()); }
BlockRunner::~BlockRunner() = default;

void BlockRunner::thread_loop() {
  BlockRunner& self = *active;
  while (true) {
    self.work_.run(self.work_.arguments);
    self.idle_.push_back(self.running_);
    self.running_->fibre.switch_to(self.scheduler_);
  }
}

const abi::Meeting* BlockRunner::wait(Wait kind, u32 mask, abi::u64 value, abi::Site site) {
  BlockRunner& self = *active;
  abi::Block& block = *self.work_.block;
  const unsigned warp = block.rank / warp_size;
  self.threads_[block.rank] = {self.running_, mask, value, site};
  self.warps_[warp][kind] |= lane_bit(block.rank);
  ++self.waiting_;
  if (block.next < block.end) block.end = std::min(block.end, (warp + 1) * warp_size);
  self.running_->fibre.switch_to(self.scheduler_);
  return kind == Wait::barrier ? &self.barrier_ : &self.meeting_;
}

void BlockRunner::fail(abi::Failure failure, const char* detail, abi::Site site) {
  active->stop_ = {.failure = failure, .detail = detail, .site = site};
  active->stopped_ = true;
  active->running_->fibre.switch_to(active->scheduler_);
}

void BlockRunner::interrupt(int signal, const void* address) {
  if (active == nullptr || active->running_ == nullptr) return;
  active->stop_ = {.signal = signal, .address = address};
  active->stopped_ = true;
  active->running_->fibre.switch_to(active->scheduler_);
}

void BlockRunner::run(const Work& work) {
  active = this;
  work_ = work;
  abi::Block& block = *work.block;
  block = {.indices = work.threads.data(), .wait = wait, .fail = fail};
  const auto count = static_cast<u32>(work.threads.size());
  if (work.backwards) start_backwards();
  while (!work.backwards && block.next < count) {
    block.end = count;  // until a thread waits, which brings it back to the end of that warp
    while (block.next < block.end) start_threads();
    if (waiting_ != 0) settle((block.end - 1) / warp_size);
  }
  while (waiting_ != 0) pass_barrier();
}

void BlockRunner::start_backwards() {
  abi::Block& block = *work_.block;
  for (auto rank = static_cast<u32>(work_.threads.size()); rank-- > 0;) {
    block.next = rank;
    block.end = rank + 1;
    start_threads();
    if (rank % warp_size == 0 && waiting_ != 0) settle(rank / warp_size);
  }
}

void BlockRunner::start_threads() {
  if (idle_.empty()) {
    Stack& stack = *stacks_.emplace_back(std::make_unique<Stack>());
    // Staggered, or the tops of all stacks would share a few sets of the processor's cache.
    char* top = stack.pages.end() - stacks_.size() % 64 * 320;
    stack.fibre.prepare(stack.pages.begin(), top, thread_loop);
    idle_.push_back(&stack);
  }
  Stack& stack = *idle_.back();
  idle_.pop_back();
  enter(stack);
}

void BlockRunner::enter(Stack& stack) {
  running_ = &stack;
  scheduler_.switch_to(stack.fibre);
  running_ = nullptr;
  if (stopped_) throw_stop();
}

void BlockRunner::resume(unsigned warp, Wait kind, u32 lanes) {
  warps_[warp][kind] &= ~lanes;
  while (lanes != 0) {
    const unsigned rank =
        work_.backwards ? warp * warp_size + std::bit_width(lanes) - 1 : first_rank(warp, lanes);
    lanes &= ~lane_bit(rank);
    --waiting_;
    work_.block->rank = rank;
    enter(*threads_[rank].stack);
  }
}

/// Runs a warp until its lanes have returned, or wait for the rest of the block.
void BlockRunner::settle(unsigned warp) {
  while (true) {
    Wait kind = Wait::warp;
    u32 lanes = ready_lanes(warp);
    if (lanes == 0) {
      kind = Wait::active;
      lanes = converged_lanes(warp);
    }
    if (lanes == 0) break;
    meeting_.lanes = lanes;
    std::ranges::fill(meeting_.values, work_.dirty_word * 0x100000001ULL);
    for_lanes(warp, lanes,
              [&](unsigned rank) { meeting_.values[rank % warp_size] = threads_[rank].value; });
    resume(warp, kind, lanes);
  }
  if (warps_[warp][Wait::warp] != 0 && warps_[warp][Wait::turn] == 0) throw_stuck(warp);
}

/// Lanes that wait with one mask, of which no live lane is missing.
u32 BlockRunner::ready_lanes(unsigned warp) {
  for (u32 rest = warps_[warp][Wait::warp]; rest != 0;) {
    const u32 mask = threads_[first_rank(warp, rest)].mask;
    u32 group = 0;
    for_lanes(warp, rest, [&](unsigned rank) {
      if (threads_[rank].mask == mask) group |= lane_bit(rank);
    });
    if (group == (mask & warps_[warp].live())) return group;
    rest &= ~group;
  }
  return 0;
}

/// The lanes at the earliest __activemask, so that they can catch up with those at a later one.
u32 BlockRunner::converged_lanes(unsigned warp) {
  const abi::Site* earliest = nullptr;
  u32 group = 0;
  for_lanes(warp, warps_[warp][Wait::active], [&](unsigned rank) {
    const abi::Site& site = threads_[rank].site;
    if (earliest == nullptr || site.line < earliest->line) {
      earliest = &site;
      group = 0;
    }
    if (same_place(site, *earliest)) group |= lane_bit(rank);
  });
  return group;
}

/// Gives the threads that only paused their turn. Where there are none, all are at a barrier.
void BlockRunner::pass_barrier() {
  const unsigned warps = (work_.threads.size() + warp_size - 1) / warp_size;
  const bool paused = std::any_of(warps_.begin(), warps_.begin() + warps,
                                  [](Warp& warp) { return warp[Wait::turn] != 0; });
  barrier_.votes = 0;
  const Thread* first = nullptr;
  for (unsigned warp = 0; warp < warps && !paused; ++warp) {
    for_lanes(warp, warps_[warp][Wait::barrier], [&](unsigned rank) {
      const Thread& thread = threads_[rank];
      if (first == nullptr) first = &thread;
      if (!same_place(thread.site, first->site)) {
        throw BlockFault{fmt::format("is at a divergent barrier: it waits at {}, and others at {}",
                                     to_string(thread.site), to_string(first->site)),
                         static_cast<int>(rank)};
      }
      barrier_.votes += thread.value;
    });
  }
  const Wait kind = paused ? Wait::turn : Wait::barrier;
  for (unsigned turn = 0; turn < warps; ++turn) {
    const unsigned warp = work_.backwards ? warps - 1 - turn : turn;
    resume(warp, kind, warps_[warp][kind]);
    settle(warp);
  }
}

void BlockRunner::throw_stuck(unsigned warp) {
  unsigned rank = first_rank(warp, warps_[warp][Wait::warp]);
  for_lanes(warp, warps_[warp][Wait::warp], [&](unsigned each) {
    if ((threads_[each].mask & lane_bit(each)) == 0) rank = each;
  });
  const Thread& thread = threads_[rank];
  std::string what =
      fmt::format("is at a divergent warp operation: it waits at {} with the mask {:#010x}",
                  to_string(thread.site), thread.mask);
  if ((thread.mask & lane_bit(rank)) == 0) {
    throw BlockFault{what + ", which leaves out its own lane", static_cast<int>(rank)};
  }
  std::string other;
  for_lanes(warp, thread.mask & warps_[warp].live(), [&](unsigned each) {
    if (!other.empty() || threads_[each].mask == thread.mask) return;
    other =
        fmt::format(", but lane {} waits at {}", each % warp_size, to_string(threads_[each].site));
  });
  throw BlockFault{what + other, static_cast<int>(rank)};
}

void BlockRunner::throw_stop() const {
  BlockFault fault{.rank = static_cast<int>(work_.block->rank)};
  const auto* address = static_cast<const char*>(stop_.address);
  if (stop_.signal == SIGFPE) {
    fault.what = "divided an integer by zero";
  } else if (stop_.signal == SIGILL || stop_.signal == SIGTRAP) {
    fault.what = "ran into a trap or an illegal instruction";
  } else if (std::ranges::any_of(stacks_,
                                 [&](auto& each) { return each->pages.guards(address); })) {
    fault.what = "overran its stack or a local array";
  } else if (stop_.signal != 0) {
    fault.what = "made an illegal memory access";
    fault.address = address;
  } else if (stop_.failure == abi::Failure::trap) {
    fault.what = "called __trap at " + to_string(stop_.site);
  } else if (stop_.failure == abi::Failure::assertion) {
    fault.what =
        fmt::format("failed the assertion `{}` at {}", stop_.detail, to_string(stop_.site));
  } else {
    fault.what = "made a misaligned memory access at " + to_string(stop_.site);
  }
  throw fault;
}

}  // namespace varitune::host
