#include "measure/host/grid_runner.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <cwchar>

#include "measure/host/module.hpp"
#include "measure/host/write_watch.hpp"

namespace varitune::host {
namespace {

// A core may need 1,024 stacks of two mappings each, and Linux allows a process 65,530 mappings.
constexpr int most_cores = 16;

struct sigaction earlier_actions[NSIG];

void on_signal(int signal, siginfo_t* info, void*) {
  if (signal == SIGSEGV && info->si_code == SEGV_ACCERR && WriteWatch::permit_write(info->si_addr))
    return;
  BlockRunner::interrupt(signal, info->si_addr);
  // Not a kernel's doing. The instruction runs again, and meets whatever handler was there before.
  sigaction(signal, &earlier_actions[signal], nullptr);
  if (info->si_code <= 0) raise(signal);
}

void install_signal_handlers() {
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;  // it is left without returning
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) {
    struct sigaction earlier {};
    sigaction(signal, &action, &earlier);
    if (earlier.sa_sigaction != on_signal) earlier_actions[signal] = earlier;
  }
}

/// Lets the handler run when a kernel has overrun its stack. A sanitizer may have seen to it.
class SignalStack {
 public:
  explicit SignalStack(const GuardedPages& pages) {
    sigaltstack(nullptr, &earlier_);
    const stack_t own{.ss_sp = pages.begin(),
                      .ss_size = static_cast<std::size_t>(pages.end() - pages.begin())};
    if (earlier_.ss_flags == SS_DISABLE) sigaltstack(&own, nullptr);
  }
  SignalStack(const SignalStack&) = delete;
  ~SignalStack() {
    if (earlier_.ss_flags == SS_DISABLE) sigaltstack(&earlier_, nullptr);
  }

 private:
  stack_t earlier_{};
};

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return most_cores;
  return std::min(CPU_COUNT(&cores), most_cores);
}

/// One core's shared memory for the length of a launch, with the pages around it locked.
class SharedMemory {
 public:
  SharedMemory(const abi::Storage& storage, std::size_t dynamic_bytes, std::uint32_t word)
      : begin_(storage.static_shared),
        end_(storage.dynamic_shared + dynamic_bytes),
        low_(page_of(begin_)),
        high_(page_of(end_ + page_size() - 1)),
        word_(word) {
    fill(low_, high_);
    margins_ = margins();
    protect(PROT_NONE);
  }
  SharedMemory(const SharedMemory&) = delete;
  ~SharedMemory() { protect(PROT_READ | PROT_WRITE); }

  void dirty() const { fill(begin_, end_); }
  bool margins_intact() const { return margins() == margins_; }
  bool guards(const char* address) const {
    return address >= low_ - locked_bytes && address < high_ + locked_bytes;
  }

 private:
  static constexpr std::size_t locked_bytes = abi::guard_bytes / 2;  // whole pages of any size

  static char* page_of(char* at) { return at - reinterpret_cast<Address>(at) % page_size(); }
  std::string margins() const { return std::string(low_, begin_).append(end_, high_); }

  void fill(char* from, const char* to) const {
    const std::size_t words = (to - from) / sizeof word_;
    std::wmemset(reinterpret_cast<wchar_t*>(from), static_cast<wchar_t>(word_), words);
    std::memcpy(from + words * sizeof word_, &word_, (to - from) % sizeof word_);
  }

  void protect(int access) const {
    mprotect(low_ - locked_bytes, locked_bytes, access);
    mprotect(high_, locked_bytes, access);
  }

  char *begin_, *end_, *low_, *high_;
  std::uint32_t word_;
  std::string margins_;
};

abi::Index to_index(const Dim3& size) {
  return {static_cast<abi::u32>(size[0]), static_cast<abi::u32>(size[1]),
          static_cast<abi::u32>(size[2])};
}

abi::Index position(std::uint64_t rank, const Dim3& size) {
  return to_index({rank % size[0], rank / size[0] % size[1], rank / size[0] / size[1]});
}

void advance(abi::Index& index, const abi::Index& size) {
  if (++index.x < size.x) return;
  index.x = 0;
  if (++index.y < size.y) return;
  index.y = 0;
  ++index.z;
}

std::string to_string(const abi::Index& index) {
  return fmt::format("({}, {}, {})", index.x, index.y, index.z);
}

}  // namespace

struct GridRunner::Job {
  const Launch& launch;
  const HostFunction& function;
  std::uint32_t dirty_word;
  std::uint64_t blocks, batch;
  std::vector<const void*> arguments;
  std::vector<abi::Index> threads;
  // Blocks are handed out in order, so one may wait for an earlier one, as it may on a GPU.
  std::atomic<std::uint64_t> next = 0;
  std::atomic<bool> failed = false;
  std::optional<BlockFault> fault;  // written by the core that set `failed`

  bool has_blocks() const { return next < blocks && !failed; }
  void fail(BlockFault first) {
    if (!failed.exchange(true)) fault = std::move(first);
  }
};

struct GridRunner::Core {
  BlockRunner runner;
  GuardedPages signal_stack{256 * 1024, 1};

  void work_on(Job& job) {
    const SignalStack in_use(signal_stack);
    abi::Storage storage{};
    job.function.find_storage(&storage);
    *storage.block_size = to_index(job.launch.block);
    *storage.grid_size = to_index(job.launch.grid);
    std::optional<SharedMemory> shared;
    if (job.function.facts.uses_shared != 0) {
      shared.emplace(storage, job.launch.shared_bytes, job.dirty_word);
    }
    try {
      run_blocks(job, storage, shared);
      if (shared && !shared->margins_intact()) {
        job.fail({job.function.name + " wrote outside its shared memory"});
      }
    } catch (BlockFault& fault) {
      if (shared && shared->guards(fault.address)) {
        fault = {fault.what + " outside its shared memory", fault.rank};
      }
      fault.what = fmt::format("thread {} of block {} of {} {}", to_string(job.threads[fault.rank]),
                               to_string(*storage.block_index), job.function.name, fault.what);
      job.fail(fault);
    } catch (const std::exception& error) {
      job.fail({job.function.name + " could not go on: " + error.what()});
    }
  }

  void run_blocks(Job& job, const abi::Storage& storage,
                  const std::optional<SharedMemory>& shared) {
    const BlockRunner::Work work{
        storage.block,        job.function.kernel.run,
        job.arguments.data(), job.threads,
        job.dirty_word,       *job.function.schedule == RunSchedule::threads_reversed};
    const bool backwards = *job.function.schedule == RunSchedule::blocks_reversed;
    for (std::uint64_t rank = 0; (rank = job.next.fetch_add(job.batch)) < job.blocks;) {
      *storage.block_index = position(rank, job.launch.grid);
      for (auto left = std::min(job.batch, job.blocks - rank); left > 0; --left) {
        if (job.failed) return;
        if (backwards) *storage.block_index = position(job.blocks - ++rank, job.launch.grid);
        if (shared) shared->dirty();
        runner.run(work);
        advance(*storage.block_index, *storage.grid_size);
      }
    }
  }
};

GridRunner::GridRunner() : own_core_(std::make_unique<Core>()) {
  install_signal_handlers();
  for (int left = usable_cores() - 1; left > 0; --left) helpers_.emplace_back([this] { help(); });
}

GridRunner::~GridRunner() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  posted_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void GridRunner::help() {
  const auto core = std::make_unique<Core>();
  std::unique_lock lock(mutex_);
  while (true) {
    posted_.wait(lock, [&] { return closing_ || (job_ != nullptr && job_->has_blocks()); });
    if (closing_) return;
    Job& job = *job_;
    ++helping_;
    lock.unlock();
    core->work_on(job);
    lock.lock();
    if (--helping_ == 0) left_.notify_one();
  }
}

std::optional<BlockFault> GridRunner::run(const Launch& launch, std::uint32_t dirty_word) {
  const std::uint64_t blocks = volume(launch.grid);
  Job job{launch, static_cast<const HostFunction&>(*launch.function), dirty_word, blocks,
          std::max<std::uint64_t>(1, blocks / (32 * (helpers_.size() + 1)))};
  for (const Bytes& argument : launch.arguments) job.arguments.push_back(argument.data());
  job.threads.resize(volume(launch.block));
  const abi::Index block_size = to_index(launch.block);
  for (abi::Index index{}; abi::Index & thread : job.threads) {
    thread = index;
    advance(index, block_size);
  }

  std::unique_lock lock(mutex_);
  job_ = &job;
  lock.unlock();
  // The cores would take so few blocks in any order.
  const bool keeps_order = *job.function.schedule != RunSchedule::natural && blocks <= 64;
  if (blocks > 1 && !keeps_order) posted_.notify_all();
  own_core_->work_on(job);
  lock.lock();
  job_ = nullptr;
  left_.wait(lock, [&] { return helping_ == 0; });
  return job.fault;
}

}  // namespace varitune::host
