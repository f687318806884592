#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "measure/host/builtins/abi.h"
#include "measure/host/fibre.hpp"
#include "measure/host/memory.hpp"

namespace varitune::host {

namespace abi = varitune_host;

/// Thrown where a block cannot go on.
struct BlockFault {
  std::string what;               // "called __trap at k.cu:7"
  int rank = -1;                  // the thread that did it, where it was one
  const char* address = nullptr;  // of a bad access
};

/// Runs the threads of one block at a time, on the calling system thread.
///
/// Threads run one after another in the kernel's own loop. One that has to wait keeps the stack
/// that it is on, and the loop goes on on another, so a kernel pays for stacks and switches only
/// as far as it synchronises. A warp runs as far as it can before the next one starts.
class BlockRunner {
 public:
  struct Work {
    abi::Block* block;
    void (*run)(const void* const* arguments);
    const void* const* arguments;
    std::span<const abi::Index> threads;
    std::uint32_t dirty_word;  // what a shuffle reads from a lane that takes no part
    bool backwards = false;    // whether the last thread runs first
  };

  BlockRunner();
  ~BlockRunner();

  /// Throws BlockFault, after which it must not run again.
  void run(const Work& work);

  /// For signal handlers: where the caller is inside a kernel, ends its block and does not return.
  static void interrupt(int signal, const void* address);

 private:
  struct Stack;
  struct Thread {
    Stack* stack;
    abi::u32 mask;
    abi::u64 value;
    abi::Site site;
  };
  /// Lanes by what they wait for. One that has started and is in none of these has returned.
  struct Warp {
    std::array<abi::u32, 4> waiting{};

    abi::u32& operator[](abi::Wait kind) { return waiting[static_cast<int>(kind)]; }
    abi::u32 live() const { return waiting[0] | waiting[1] | waiting[2] | waiting[3]; }
  };
  /// Why a thread stopped for good. It is put into words once back on the system's stack.
  struct Stop {
    int signal = 0;
    const void* address = nullptr;
    abi::Failure failure{};
    const char* detail = nullptr;
    abi::Site site{};
  };

  // These three are called on a thread's stack.
  static void thread_loop();
  static const abi::Meeting* wait(abi::Wait kind, abi::u32 mask, abi::u64 value, abi::Site site);
  static void fail(abi::Failure failure, const char* detail, abi::Site site);

  void start_backwards();
  void start_threads();
  void enter(Stack& stack);
  void resume(unsigned warp, abi::Wait kind, abi::u32 lanes);
  void settle(unsigned warp);
  abi::u32 ready_lanes(unsigned warp);
  abi::u32 converged_lanes(unsigned warp);
  void pass_barrier();
  [[noreturn]] void throw_stuck(unsigned warp);
  [[noreturn]] void throw_stop() const;

  Work work_{};
  Fibre scheduler_;
  std::vector<std::unique_ptr<Stack>> stacks_;
  std::vector<Stack*> idle_;
  Stack* running_ = nullptr;
  std::array<Thread, 1024> threads_{};
  std::array<Warp, 32> warps_{};
  unsigned waiting_ = 0;  // threads
  abi::Meeting meeting_{}, barrier_{};
  bool stopped_ = false;
  Stop stop_;
};

}  // namespace varitune::host
