#include "measure/workers/compile_pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/support/wire.hpp"
#include "launch/compile/missing_name.hpp"

namespace varitune {

namespace {

std::string baseline_hint(const Program& program) {
  std::string macros;
  for (const Program::Macro& macro : program.macros) macros += ' ' + macro.name + '=' + macro.value;
  if (macros.empty()) return "";
  return fmt::format(
      "\nhint: it had{}. A reference or a generator gets the baseline's values unless it has its "
      "own, and a parameter's \"default\" chooses those.",
      macros);
}

}  // namespace

CompilePool::CompilePool(DeviceInfo device, WorkerSettings settings)
    : device_(std::move(device)), settings_(std::move(settings)) {
  const std::unique_ptr<Compiler> compiler = make_compiler(device_);
  compiler_ = compiler->name();
  identity_ = compiler->identity();
}

CompilePool::~CompilePool() { close(); }

void CompilePool::close() {
  {
    const std::lock_guard lock(mutex_);
    if (closed_.exchange(true)) return;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  for (const auto& [key, job] : jobs_) {
    for (const Waiter& waiter : job.waiters)
      waiter.done({.error = std::make_exception_ptr(Abandoned{})});
  }
}

void CompilePool::request(Program program, CompileMode mode, std::weak_ptr<void> owner,
                          Callback done, std::optional<double> limit_s) {
  enqueue({std::move(program), mode, Addition::none, limit_s}, {std::move(owner), std::move(done)},
          false);
}

std::vector<std::future<Compilation>> CompilePool::rush(const std::vector<Program>& programs,
                                                        CompileMode mode, Addition addition) {
  std::vector<std::future<Compilation>> futures;
  futures.reserve(programs.size());
  for (const Program& program : programs) {
    const auto promise = std::make_shared<std::promise<Compilation>>();
    futures.push_back(promise->get_future());
    const auto keep = [promise](const Result& result) {
      result.error ? promise->set_exception(result.error) : promise->set_value(result);
    };
    enqueue({program, mode, addition}, {always_, keep}, true);
  }
  return futures;
}

std::shared_future<Binaries> CompilePool::compile_setup(const Instance& instance) {
  std::vector<Program> programs = instance.setup_programs();
  auto futures = rush(programs, CompileMode::quick);
  return std::async(
      std::launch::deferred, [file = instance.space().file, programs = std::move(programs),
                              futures = std::move(futures)]() mutable {
        Binaries binaries;
        for (std::size_t i = 0; i < programs.size(); ++i) {
          const Compilation compiled = futures[i].get();
          if (!compiled.binary && is_missing_name(compiled.log))
            throw InputError(file + ": " + compiled.log);
          if (!compiled.binary) {
            throw SetupCompileError(fmt::format(
                "{}: {}, which the reference or a generator needs, does not compile:\n{}", file,
                programs[i].main, compiled.log + baseline_hint(programs[i])));
          }
          binaries[programs[i].hash()] = compiled.binary;
        }
        return binaries;
      });
}

void CompilePool::enqueue(Job wanted, Waiter waiter, bool urgent) {
  const std::string key = wanted.program.hash() +
                          (wanted.mode == CompileMode::alone ? "alone" : "") +
                          std::to_string(static_cast<int>(wanted.addition));
  const std::lock_guard lock(mutex_);
  if (closed_) throw Abandoned{};
  const auto [job, is_new] = jobs_.try_emplace(key);
  if (is_new) job->second = std::move(wanted);
  job->second.waiters.push_back(std::move(waiter));
  if (!is_new) return;
  urgent ? queue_.push_front(key) : queue_.push_back(key);
  if (threads_.size() < std::min(settings_.jobs, jobs_.size()))
    threads_.emplace_back([this] { work(); });
  wake_.notify_one();
}

void CompilePool::work() {
  std::unique_ptr<Process> process;
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return closed_ || !queue_.empty(); });
    if (closed_) break;
    const auto job = jobs_.find(queue_.front());
    queue_.pop_front();
    const std::vector<Waiter>& waiters = job->second.waiters;
    if (std::all_of(waiters.begin(), waiters.end(), [](auto& w) { return w.owner.expired(); })) {
      jobs_.erase(job);
      continue;
    }
    Result result;
    if (const auto known = failures_.find(job->first); known != failures_.end()) {
      result.log = known->second;
    } else {
      lock.unlock();
      result = compile(job->second, process);
      lock.lock();
      if (!result.binary && !result.error && !result.retry) failures_[job->first] = result.log;
    }
    const auto finished = jobs_.extract(job);
    lock.unlock();
    for (const Waiter& waiter : finished.mapped().waiters) waiter.done(result);
    lock.lock();
  }
  lock.unlock();  // so that the processes end side by side
}

CompilePool::Result CompilePool::compile(const Job& job, std::unique_ptr<Process>& process) {
  Result result;
  try {
    if (!job.program.with_nvcc && job.addition == Addition::none)
      result.binary = cache_.find(identity_, job.program, job.mode);
    if (result.binary) return result;
    if (!process)
      process = std::make_unique<Process>(std::vector{settings_.program.string()}, closed_);
    const Json reply =
        process->call({{"do", "compile"},
                       {"device", device_},
                       {"program", job.program},
                       {"addition", job.addition},
                       {"alone", job.mode == CompileMode::alone}},
                      std::min(settings_.compile_timeout_s, job.limit_s.value_or(HUGE_VAL)));
    result.log = reply.at("log");
    result.retry = reply.at("retry");
    result.binary = from_wire<std::shared_ptr<const Binary>>(reply.at("binary"));
  } catch (const WorkerLost& lost) {
    process.reset();
    result.log = std::string("the compiler ") + lost.what();
    result.retry = lost.cause != WorkerLost::Cause::crash;  // a deadline may be the machine's load
  } catch (...) {
    result.error = std::current_exception();
  }
  return result;
}

}  // namespace varitune
