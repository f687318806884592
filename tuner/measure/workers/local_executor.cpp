#include "measure/workers/local_executor.hpp"

#include <algorithm>

#include "core/support/hash.hpp"
#include "measure/workers/compile_pool.hpp"
#include "measure/workers/compiler_choice.hpp"
#include "measure/workers/examiner.hpp"
#include "measure/workers/prober.hpp"

namespace varitune {
namespace {

/// A compiled variant on its way to a card.
struct Ready {
  std::uint64_t id;
  CompiledVariant variant;
  std::string code;
};

/// All the state of one problem, guarded by the executor's mutex. Work that is still running for an
/// abandoned problem ends up in a queue that nobody reads.
struct ProblemQueue {
  std::shared_ptr<Assignment> assignment;
  bool started = false;  // there has been work, so the cards should get ready
  std::deque<Ready> ready;
  std::optional<Final> final;
  std::optional<Probe> probe;
  std::deque<Event> events;
  std::exception_ptr failure;
  std::optional<double> best_us;
  std::map<std::string, Outcome> measured;  // by code: identical variants are timed once
  Examiner examiner;  // for the first card's thread alone, which needs no lock for it
};

/// Where the reference does not compile, the warnings say what became of nvcc.
[[noreturn]] void rethrow_with(const std::exception_ptr& failure,
                               const std::vector<std::string>& warnings) {
  try {
    std::rethrow_exception(failure);
  } catch (const SetupCompileError& error) {
    throw Error(error.what() + (warnings.empty() ? "" : '\n' + warnings.back()));
  }
}

class LocalExecutor final : public Executor {
 public:
  LocalExecutor(std::shared_ptr<const Bundle> bundle, const std::vector<Card>& cards,
                const WorkerSettings& settings)
      : bundle_(std::move(bundle)),
        pool_(cards.front().info, settings),
        capability_{cards.front().info, pool_.compiler(), settings.jobs + 2 * cards.size()} {
    for (const Card& card : cards) {
      threads_.emplace_back([this, card, settings, first = threads_.empty()] {
        DeviceWorker worker(card, settings, closed_,
                            first && !card.info.is_host() ? &waits_ : nullptr);
        serve(worker, first);
      });
    }
  }

  ~LocalExecutor() override {
    update([&] { closed_ = true; });
    pool_.close();
    for (std::thread& thread : threads_) thread.join();
  }

  const Capability& capability() const override { return capability_; }

  double seconds_waited() const override { return waits_.seconds(); }

  void submit(Order order) override {
    std::visit([this](auto& held) { take(std::move(held)); }, order);
  }

  std::optional<Event> wait(std::chrono::microseconds patience) override {
    // Nothing is handed out, not even a failure, until it is known which compiler counts.
    if (choice_.valid()) {
      if (choice_.wait_for(patience) != std::future_status::ready) return std::nullopt;
      CompilerChoice choice = choice_.get();
      if (choice.turns_to_nvcc) throw NeedsNvcc(*choice.turns_to_nvcc);
      compiler_warnings_ = std::move(choice.warnings);
    }
    std::unique_lock lock(mutex_);
    const auto has_news = [&] { return queue_ && (!queue_->events.empty() || queue_->failure); };
    if (!changed_.wait_for(lock, patience, has_news)) return std::nullopt;
    if (queue_->events.empty()) rethrow_with(queue_->failure, compiler_warnings_);
    Event event = std::move(queue_->events.front());
    queue_->events.pop_front();
    if (auto* screened = std::get_if<Screened>(&event)) {
      std::ranges::move(std::exchange(compiler_warnings_, {}),
                        std::back_inserter(screened->warnings));
    }
    return event;
  }

 private:
  void update(const std::function<void()>& change) {
    {
      const std::lock_guard lock(mutex_);
      change();
    }
    changed_.notify_all();
  }

  Instance instance_of(const Task& task) const {
    return Instance(task.bundle ? task.bundle : bundle_, task.problem, capability_.device)
        .with_nvcc(task.with_nvcc);
  }

  void take(const Task& task) {
    auto queue = std::make_shared<ProblemQueue>();
    queue->assignment =
        std::make_shared<Assignment>(Assignment{instance_of(task), {}, task.optional});
    choice_ = {};
    update([&] { queue_ = std::move(queue); });
  }

  void take(Final final) {
    start();
    update([&] {
      queue_->ready.clear();
      queue_->final = std::move(final);
    });
  }

  void take(Probe probe) {
    update([&] {
      queue_->ready.clear();
      queue_->probe = std::move(probe);
    });
  }

  void take(Screening screening) {
    start();
    const Variant variant = queue_->assignment->instance.variant(screening.configuration);
    if (const auto limit = exceeded_limit(variant, capability_.device)) {
      update([&] {
        queue_->events.emplace_back(Screened{screening.id, {Status::launch_error, *limit}});
      });
      return;
    }
    if (screening.best_us) update([&] { improve(*queue_, *screening.best_us); });
    const std::weak_ptr<ProblemQueue> owner = queue_;
    const std::optional<double> limit_s = screening.compile_limit_s;
    const auto compiled = [this, owner, screening = std::move(screening),
                           variant](const CompilePool::Result& result) {
      const std::shared_ptr<ProblemQueue> queue = owner.lock();
      if (!queue) return;
      const std::string code =
          result.binary ? Hash().add(result.binary->image).add(variant.launch_hash()).hex() : "";
      update([&] {
        if (result.error) {
          queue->failure = result.error;
        } else if (result.binary) {
          queue->ready.push_back({screening.id, {screening.configuration, result.binary}, code});
        } else {
          queue->events.emplace_back(Screened{screening.id, compile_failure(result)});
        }
      });
    };
    pool_.request(variant.program, CompileMode::quick, owner, compiled, limit_s);
  }

  void start() {
    if (queue_->started) return;
    Assignment& assignment = *queue_->assignment;
    const Instance instance = assignment.instance;
    if (!capability_.device.is_host()) {
      choice_ = std::async(std::launch::async, choose_compiler, std::ref(pool_), instance,
                           CompileMode::quick);
    }
    assignment = make_assignment(pool_, instance, assignment.optional);
    update([&] { queue_->started = true; });
  }

  static void improve(ProblemQueue& queue, double time_us) {
    queue.best_us = std::min(queue.best_us.value_or(time_us), time_us);
  }

  /// A card's thread. Finalists are timed on the first card alone.
  void serve(DeviceWorker& worker, bool judges) {
    Prober prober(pool_, worker);
    std::shared_ptr<ProblemQueue> queue;
    while (true) {
      std::optional<Final> final;
      std::optional<Probe> probe;
      std::optional<Ready> ready;
      {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] {
          if (closed_) return true;
          if (!queue_ || queue_->failure) return false;
          if (judges && (queue_->final || queue_->probe)) return true;
          return queue_->started && (queue != queue_ || !queue->ready.empty());
        });
        if (closed_) return;
        const bool is_new = std::exchange(queue, queue_) != queue_;
        if (judges && (queue->final || queue->probe)) {
          probe.swap(queue->probe);
          final.swap(queue->final);
        } else if (!is_new) {
          ready = std::move(queue->ready.front());
          queue->ready.pop_front();
        }
      }
      try {
        if (probe) {
          FinalRound round = prober.run(instance_of(probe->task), probe->pointers, probe->variants);
          worker.make_room();
          update([&] { queue->events.emplace_back(std::move(round)); });
          continue;
        }
        worker.assign(queue->assignment);
        if (ready) screen(worker, *queue, *ready);
        if (final) judge(worker, *queue, *final);
      } catch (...) {
        update([&] { queue->failure = std::current_exception(); });
      }
    }
  }

  void screen(DeviceWorker& worker, ProblemQueue& queue, const Ready& ready) {
    std::unique_lock lock(mutex_);
    const auto twin = queue.measured.find(ready.code);
    const std::optional<double> best_us = queue.best_us;
    const bool is_new = twin == queue.measured.end() || twin->second.retry;
    Outcome outcome = is_new ? Outcome{} : twin->second;
    lock.unlock();
    if (is_new) outcome = worker.screen(ready.variant, best_us);
    update([&] {
      if (outcome.timing) improve(queue, outcome.timing->time_us);
      queue.measured[ready.code] = outcome;
      Screened screened{ready.id, outcome, ready.code};
      if (worker.domain_notice()) screened.notices.push_back(*worker.domain_notice());
      queue.events.emplace_back(std::move(screened));
    });
  }

  void judge(DeviceWorker& worker, ProblemQueue& queue, const Final& final) {
    std::vector<Program> programs;
    programs.reserve(final.finalists.size());
    for (const Configuration& finalist : final.finalists) {
      programs.push_back(queue.assignment->instance.variant(finalist).program);
    }
    std::vector<std::future<Compilation>> compiling = pool_.rush(programs, CompileMode::alone);
    if (final.seek_hazards)
      queue.examiner.expect(pool_, queue.assignment->instance, final.finalists);
    prepare_for(final.upcoming, queue.assignment->instance);
    std::vector<Compilation> compiled;
    std::vector<CompiledVariant> variants;
    for (std::size_t i = 0; i < compiling.size(); ++i) {
      const auto& binary = compiled.emplace_back(compiling[i].get()).binary;
      if (binary) variants.push_back({final.finalists[i], binary});
    }

    FinalRound round =
        queue.examiner.hold_round(worker, queue.assignment->instance, variants, final.seek_hazards);
    if (final.sanitize) sanitize_winner(worker, variants, round);
    worker.make_room();
    for (std::size_t i = 0; i < compiled.size(); ++i) {
      if (compiled[i].binary) continue;
      round.outcomes.insert(round.outcomes.begin() + static_cast<std::ptrdiff_t>(i),
                            compile_failure(compiled[i]));
      round.needs.emplace(round.needs.begin() + static_cast<std::ptrdiff_t>(i));
    }
    update([&] { queue.events.emplace_back(std::move(round)); });
  }

  /// On `host`, a compile would disturb the times.
  void prepare_for(const std::vector<Problem>& upcoming, const Instance& tuned) {
    if (capability_.device.is_host()) return;
    for (const Problem& problem : upcoming) {
      try {
        pool_.compile_setup(
            instance_of({problem, false, tuned.uses_nvcc(), tuned.shared_bundle()}));
      } catch (const Error&) {  // the probe will meet it too, and be refused
      }
    }
  }

  void sanitize_winner(DeviceWorker& worker, const std::vector<CompiledVariant>& variants,
                       FinalRound& round) const {
    const auto winner =
        std::min_element(round.outcomes.begin(), round.outcomes.end(), [](auto& a, auto& b) {
          return a.timing && (!b.timing || a.timing->time_us < b.timing->time_us);
        });
    if (winner == round.outcomes.end() || !winner->timing) return;
    const SanitizerVerdict verdict =
        sanitize(worker, capability_.device, variants[winner - round.outcomes.begin()]);
    if (verdict.kind == SanitizerVerdict::Kind::faulty) {
      *winner = {
          .status = Status::fault, .message = verdict.message, .resources = winner->resources};
    } else {
      round.sanitizer = verdict.message;
      round.sanitized = verdict.kind == SanitizerVerdict::Kind::clean;
    }
  }

  const std::shared_ptr<const Bundle> bundle_;
  CompilePool pool_;
  const Capability capability_;
  std::future<CompilerChoice> choice_;  // for the present problem, until `wait` takes it
  std::vector<std::string> compiler_warnings_;

  WaitClock waits_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> closed_ = false;
  std::shared_ptr<ProblemQueue> queue_;
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<Executor> make_local_executor(std::shared_ptr<const Bundle> bundle,
                                              const std::vector<Card>& cards,
                                              const WorkerSettings& settings) {
  return std::make_unique<LocalExecutor>(std::move(bundle), cards, settings);
}

}  // namespace varitune
