#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "compile/binary_cache.hpp"
#include "trial/testbed.hpp"
#include "workers/cards.hpp"
#include "workers/process.hpp"

namespace varitune {

/// Compiles in worker processes, which are started as they are needed. Processes run NVRTC faster
/// than threads do, and one that hangs can be killed. Safe on any thread.
///
/// Requests that wait at the same time, and that the compiler can group, are dealt out evenly and
/// compiled together. A group that fails in any way decides nothing: its members go back to the
/// queue, and programs of their kind are compiled one by one from then on.
class CompilePool {
 public:
  struct Result : Compilation {
    std::exception_ptr error;  // compiling is not possible at all
  };
  using Callback = std::function<void(const Result&)>;

  CompilePool(DeviceInfo device, WorkerSettings settings);
  ~CompilePool();

  const std::string& compiler() const { return name_; }
  /// The most programs like the one last requested that a compile will take.
  std::size_t group_size() const;

  /// `done` is called on one of the pool's threads. Requests for one program share a compile,
  /// which is dropped if their owners have all gone before it starts.
  void request(Program program, CompileMode mode, std::weak_ptr<void> owner, Callback done);

  /// Compiles ahead of all else. The futures throw Abandoned where the pool ends first.
  std::vector<std::future<Compilation>> rush(const std::vector<Program>& programs,
                                             CompileMode mode);

  /// Starts on an instance's generators and reference. The future throws where one fails.
  std::shared_future<Binaries> compile_setup(const Instance& instance);

  /// Ends every compile and thread. No callback is running when it returns.
  void close();

 private:
  struct Waiter {
    std::weak_ptr<void> owner;
    Callback done;
  };
  struct Job {
    Program program;
    CompileMode mode;
    std::string group;  // the compiler's key, or empty
    std::vector<Waiter> waiters;
  };
  using Jobs = std::map<std::string, Job>;
  using Batch = std::vector<Jobs::iterator>;
  using Results = std::vector<std::optional<Result>>;  // none for a member of a group that failed

  void enqueue(Job job, Waiter waiter, bool urgent);
  void work();
  bool can_group(const std::string& group) const;
  bool wait_for_work(std::unique_lock<std::mutex>& lock);
  Batch take();
  Results compile(const Batch& batch, std::unique_ptr<Process>& process);
  Result compile_one(const Job& job, std::unique_ptr<Process>& process);
  std::vector<Binary> compile_group(const std::vector<Program>& programs,
                                    std::unique_ptr<Process>& process);
  Json call(std::unique_ptr<Process>& process, const Json& request, double limit_s);
  void finish(const Batch& batch, const Results& results, std::unique_lock<std::mutex>& lock);

  const DeviceInfo device_;
  const WorkerSettings settings_;
  const std::unique_ptr<const Compiler> compiler_;
  const std::string name_, identity_;
  const BinaryCache cache_;
  const std::shared_ptr<void> always_ = std::make_shared<int>();

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<bool> closed_ = false;
  Jobs jobs_;  // queued or running
  std::deque<std::string> queue_;
  std::map<std::string, std::string> failures_;  // logs by program, which the cache does not keep
  std::set<std::string> failed_groups_;
  std::string last_group_;
  std::chrono::steady_clock::time_point last_request_;
  std::size_t busy_ = 0;  // threads
  std::vector<std::thread> threads_;
};

}  // namespace varitune
