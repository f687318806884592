#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include <varitune/error.hpp>
#include <varitune/outcome.hpp>
#include "launch/compile/binary_cache.hpp"
#include "measure/trial/testbed.hpp"
#include "measure/workers/cards.hpp"
#include "measure/workers/instrumenting.hpp"
#include "measure/workers/process.hpp"

namespace varitune {

/// The reference or a generator does not compile.
class SetupCompileError : public Error {
 public:
  using Error::Error;
};

inline Outcome compile_failure(const Compilation& compiled) {
  return {.status = Status::compile_error, .message = compiled.log, .retry = compiled.retry};
}

/// Compiles in worker processes, which are started as they are needed. Processes run NVRTC faster
/// than threads do, and one that hangs can be killed. Safe on any thread.
class CompilePool {
 public:
  struct Result : Compilation {
    std::exception_ptr error;  // compiling is not possible at all
  };
  using Callback = std::function<void(const Result&)>;

  CompilePool(DeviceInfo device, WorkerSettings settings);
  ~CompilePool();

  const std::string& compiler() const { return compiler_; }

  /// `done` is called on one of the pool's threads. Requests for one program share a compile,
  /// which is dropped if their owners have all gone before it starts.
  void request(Program program, CompileMode mode, std::weak_ptr<void> owner, Callback done,
               std::optional<double> limit_s = std::nullopt);

  /// Compiles ahead of all else. The futures throw Abandoned where the pool ends first.
  std::vector<std::future<Compilation>> rush(const std::vector<Program>& programs, CompileMode mode,
                                             Addition addition = Addition::none);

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
    Addition addition = Addition::none;
    std::optional<double> limit_s;
    std::vector<Waiter> waiters;
  };

  void enqueue(Job wanted, Waiter waiter, bool urgent);
  void work();
  Result compile(const Job& job, std::unique_ptr<Process>& process);

  const DeviceInfo device_;
  const WorkerSettings settings_;
  std::string compiler_, identity_;
  const BinaryCache cache_;
  const std::shared_ptr<void> always_ = std::make_shared<int>();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<bool> closed_ = false;
  std::map<std::string, Job> jobs_;  // queued or running
  std::deque<std::string> queue_;
  std::map<std::string, std::string> failures_;  // logs by program, which the cache does not keep
  std::vector<std::thread> threads_;
};

}  // namespace varitune
