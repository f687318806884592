#include "workers/compile_pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace varitune {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t largest_group = 12;
/// Variants that take longer than this together gain little from sharing their headers.
constexpr double longest_group_s = 30;
/// Requests come in bursts. One has ended after this long a pause.
constexpr auto pause = 10ms;

std::size_t divide_up(std::size_t count, std::size_t among) { return (count + among - 1) / among; }

}  // namespace

CompilePool::CompilePool(DeviceInfo device, WorkerSettings settings)
    : device_(std::move(device)),
      settings_(std::move(settings)),
      compiler_(make_compiler(device_)),
      name_(compiler_->name()),
      identity_(compiler_->identity()) {}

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

std::size_t CompilePool::group_size() const {
  const std::lock_guard lock(mutex_);
  return can_group(last_group_) ? largest_group : 1;
}

void CompilePool::request(Program program, CompileMode mode, std::weak_ptr<void> owner,
                          Callback done) {
  std::string group = mode == CompileMode::quick ? compiler_->group_key(program) : "";
  enqueue({std::move(program), mode, std::move(group)}, {std::move(owner), std::move(done)}, false);
}

std::vector<std::future<Compilation>> CompilePool::rush(const std::vector<Program>& programs,
                                                        CompileMode mode) {
  std::vector<std::future<Compilation>> futures;
  futures.reserve(programs.size());
  for (const Program& program : programs) {
    const auto promise = std::make_shared<std::promise<Compilation>>();
    futures.push_back(promise->get_future());
    const auto keep = [promise](const Result& result) {
      result.error ? promise->set_exception(result.error) : promise->set_value(result);
    };
    enqueue({program, mode}, {always_, keep}, true);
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
          if (!compiled.binary) {
            throw Error(fmt::format(
                "{}: {}, which the reference or a generator needs, does not compile:\n{}", file,
                programs[i].main, compiled.log));
          }
          binaries[programs[i].hash()] = compiled.binary;
        }
        return binaries;
      });
}

void CompilePool::enqueue(Job job, Waiter waiter, bool urgent) {
  const std::string key = job.program.hash() + (job.mode == CompileMode::alone ? "alone" : "");
  const std::lock_guard lock(mutex_);
  if (closed_) throw Abandoned{};
  if (!urgent) last_group_ = job.group;
  const auto [known, is_new] = jobs_.try_emplace(key, std::move(job));
  known->second.waiters.push_back(std::move(waiter));
  if (!is_new) return;
  urgent ? queue_.push_front(key) : queue_.push_back(key);
  if (threads_.size() < std::min(settings_.jobs, jobs_.size()))
    threads_.emplace_back([this] { work(); });
  last_request_ = Clock::now();
  wake_.notify_one();
}

void CompilePool::work() {
  std::unique_ptr<Process> process;
  std::unique_lock lock(mutex_);
  while (wait_for_work(lock)) {
    const Batch batch = take();
    if (batch.empty()) continue;
    Results results(1, Result{});
    if (const auto known = failures_.find(batch[0]->first); known != failures_.end()) {
      results[0]->log = known->second;
    } else {
      ++busy_;
      lock.unlock();
      results = compile(batch, process);
      lock.lock();
      --busy_;
    }
    finish(batch, results, lock);
  }
  lock.unlock();  // so that the processes end side by side
}

bool CompilePool::can_group(const std::string& group) const {
  return !group.empty() && !failed_groups_.contains(group);
}

/// False once the pool has closed. Groups are not dealt out in the middle of a burst.
bool CompilePool::wait_for_work(std::unique_lock<std::mutex>& lock) {
  while (true) {
    wake_.wait(lock, [&] { return closed_ || !queue_.empty(); });
    if (closed_) return false;
    const Clock::time_point quiet = last_request_ + pause;
    if (!can_group(jobs_.at(queue_.front()).group) || Clock::now() >= quiet ||
        queue_.size() >= largest_group * (settings_.jobs - busy_)) {
      return true;
    }
    wake_.wait_until(lock, quiet);
  }
}

/// The first job of the queue with this thread's share of its group, less those that nobody wants.
CompilePool::Batch CompilePool::take() {
  const Jobs::iterator first = jobs_.find(queue_.front());
  const std::string group = first->second.group;
  std::size_t share = 1;
  if (can_group(group) && !failures_.contains(first->first)) {
    // Leave some for each idle thread, and as the work runs out, for those that soon will be.
    share = std::min({largest_group, divide_up(queue_.size(), settings_.jobs - busy_),
                      divide_up(jobs_.size(), settings_.jobs)});
  }
  Batch batch;
  for (auto key = queue_.begin(); key != queue_.end() && share > 0;) {
    const Jobs::iterator job = jobs_.find(*key);
    if (!batch.empty() && (job->second.group != group || failures_.contains(*key))) {
      ++key;
      continue;
    }
    key = queue_.erase(key);
    const auto has_gone = [](const Waiter& waiter) { return waiter.owner.expired(); };
    if (std::ranges::all_of(job->second.waiters, has_gone)) {
      jobs_.erase(job);
      if (batch.empty()) break;
    } else {
      batch.push_back(job);
      --share;
    }
  }
  return batch;
}

void CompilePool::finish(const Batch& batch, const Results& results,
                         std::unique_lock<std::mutex>& lock) {
  std::vector<std::vector<Waiter>> waiters(batch.size());
  for (std::size_t i = batch.size(); i-- > 0;) {
    auto& [key, job] = *batch[i];
    if (const std::optional<Result>& result = results[i]) {
      if (!result->binary && !result->error && !result->retry) failures_[key] = result->log;
      waiters[i] = std::move(job.waiters);
      jobs_.erase(batch[i]);
    } else {
      failed_groups_.insert(job.group);
      queue_.push_front(key);
      wake_.notify_one();
    }
  }
  lock.unlock();
  for (std::size_t i = 0; i < waiters.size(); ++i) {
    for (const Waiter& waiter : waiters[i]) waiter.done(*results[i]);
  }
  lock.lock();
}

CompilePool::Results CompilePool::compile(const Batch& batch, std::unique_ptr<Process>& process) {
  if (batch.size() == 1) return {compile_one(batch[0]->second, process)};
  Results results(batch.size());
  std::vector<std::size_t> places;
  std::vector<Program> missing;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Job& job = batch[i]->second;
    if (auto binary = cache_.find(identity_, job.program, job.mode)) {
      results[i].emplace(Result{}).binary = std::move(binary);
    } else {
      places.push_back(i);
      missing.push_back(job.program);
    }
  }
  if (missing.size() == 1) results[places[0]] = compile_one(batch[places[0]]->second, process);
  if (missing.size() <= 1) return results;
  std::vector<Binary> binaries = compile_group(missing, process);
  for (std::size_t i = 0; i < binaries.size(); ++i)
    results[places[i]].emplace(Result{}).binary = std::make_shared<Binary>(std::move(binaries[i]));
  return results;
}

std::vector<Binary> CompilePool::compile_group(const std::vector<Program>& programs,
                                               std::unique_ptr<Process>& process) {
  try {
    const Json request{{"do", "compile_group"}, {"device", device_}, {"programs", programs}};
    return call(process, request, std::min(settings_.compile_timeout_s, longest_group_s))
        .at("binaries")
        .get<std::vector<Binary>>();
  } catch (...) {
    process.reset();
    return {};  // whatever it was, it will happen again to the member that caused it
  }
}

Json CompilePool::call(std::unique_ptr<Process>& process, const Json& request, double limit_s) {
  if (!process)
    process = std::make_unique<Process>(std::vector{settings_.program.string()}, closed_);
  return process->call(request, limit_s);
}

CompilePool::Result CompilePool::compile_one(const Job& job, std::unique_ptr<Process>& process) {
  Result result;
  try {
    result.binary = cache_.find(identity_, job.program, job.mode);
    if (result.binary) return result;
    const Json reply = call(process,
                            {{"do", "compile"},
                             {"device", device_},
                             {"program", job.program},
                             {"alone", job.mode == CompileMode::alone}},
                            settings_.compile_timeout_s);
    result.log = reply.at("log");
    result.retry = reply.at("retry");
    if (reply.contains("binary"))
      result.binary = std::make_shared<Binary>(reply["binary"].get<Binary>());
  } catch (const WorkerLost& lost) {
    process.reset();
    result.log = std::string("the compiler ") + lost.what();
    result.retry = lost.cause == WorkerLost::Cause::killed_from_outside;
  } catch (...) {
    result.error = std::current_exception();
  }
  return result;
}

}  // namespace varitune
