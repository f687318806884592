#include "tune/loop/rewrite_loop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/variant/rewritten.hpp"
#include "launch/compile/rewriting.hpp"
#include "tune/search/rewrite_search.hpp"

namespace varitune {
namespace {

class RewriteLoop {
 public:
  explicit RewriteLoop(const RewriteRequest& request) : request_(request) {}

  std::vector<std::string> run() {
    if (is_rewritten(request_.only)) {
      chosen_ = rewrites_in(request_.only);
      measure({with_rewrites(request_.start, chosen_)}, true);
      return {};
    }
    std::vector<std::string> left;
    const auto count =
        std::ranges::count_if(original_.steps, [](const Step& step) { return step.clear.empty(); });
    for (const Step& step : original_.steps) {
      if (!step.clear.empty() || volume(step.grid(1)) == 0) continue;
      share_ += 1.0 / static_cast<double>(count);
      if (const auto reason = search(step)) {
        left.push_back(
            fmt::format("{} is not rewritten: {}", original_.program.entries[step.entry], *reason));
      }
    }
    return left;
  }

 private:
  /// Returns why the step cannot be rewritten, if so.
  std::optional<std::string> search(const Step& step) {
    if (auto reason = why_not_rewritable(original_, step)) return reason;
    RewriteSubject subject{.launch = {as_extent(step.grid(1)), as_extent(step.block)},
                           .allowed = request_.allowed,
                           .sm_count = instance_.device().sm_count};
    if (instance_.device().is_host()) {
      std::erase_if(subject.allowed, [](const std::string& name) {
        return name != "constants" && name != "restrict" && name != "alignment";
      });
    } else {
      if (!ptx_) {
        const auto compiler = make_gpu_compiler(instance_.device().arch, instance_.uses_nvcc());
        const Compilation compiled =
            compile_to_ptx(*compiler, original_.program, CompileMode::quick);
        if (!compiled.binary) return compiled.log;
        ptx_ = compiled.binary;
      }
      try {
        subject.facts = ptx::facts(ptx_->image, lowered(step));
      } catch (const InputError& error) {
        return error.what();
      }
      if (!subject.facts.obstacle.empty()) return subject.facts.obstacle;
    }

    chosen_.resize(step.listed + 1);
    const auto configured = [&](const Rewrites& rewrites) {
      std::vector<Rewrites> all = chosen_;
      all[step.listed] = rewrites;
      return with_rewrites(request_.start, all);
    };
    const auto fixed_by = [&](int constants) {
      return instance_.variant(configured({.constants = constants}))
          .program.rewrites.back()
          .options.constants;
    };
    subject.has_reals = fixed_by(Rewrites::all_scalars) != fixed_by(Rewrites::integers);
    subject.accepts = [&](const Rewrites& rewrites) { return accepts(step, configured(rewrites)); };
    const auto time = [&](const std::vector<Rewrites>& batch, bool is_last) {
      std::vector<Configuration> configurations;
      std::ranges::transform(batch, std::back_inserter(configurations), configured);
      return measure(configurations, is_last, &step);
    };
    chosen_[step.listed] =
        search_rewrites(subject, request_.trials.find(configured({}))->time_us(), time);
    return std::nullopt;
  }

  const std::string& lowered(const Step& step) const {
    return ptx_->lowered.at(original_.program.entries[step.entry]);
  }

  bool accepts(const Step& step, const Configuration& configuration) const {
    const std::vector<Rewrites> steps = rewrites_in(configuration);
    if (steps.size() <= step.listed) return true;
    if (steps[step.listed].restricted && passes_a_buffer_twice(original_, step)) return false;
    if (!ptx_) return true;
    const Program::Rewrite asked = instance_.variant(configuration).program.rewrites.back();
    return static_cast<bool>(ptx::rewrite(ptx_->image, lowered(step), asked.block, asked.options,
                                          {instance_.device().arch}));
  }

  /// Of the whole budget, with stored trials counted at what they once took.
  double spent(std::size_t more_trials = 0) const {
    const auto [trials, seconds, only_first] = request_.budget;
    return std::max(
        trials ? static_cast<double>(taken_.size() + more_trials) / static_cast<double>(*trials)
               : 0,
        seconds ? spent_s_ / *seconds : 0);
  }

  /// The last few, which find what each part gains, get the end of each kernel's share.
  bool may_start(std::size_t pending, bool is_last) const {
    const bool has_trials = taken_.size() + pending < request_.budget.trials.value_or(UINT64_MAX);
    return has_trials && spent(pending) < std::max(share_, 1e-9) * (is_last ? 1.1 : 0.8);
  }

  /// A batch waits for its slowest compile, and a finalist is compiled again. So no rewrite gets
  /// more than a part of the budget, or much more than is left of it, unless the original is slow
  /// too.
  std::optional<double> compile_limit_s() const {
    constexpr double least_budget_s = 10, least_limit_s = 3;
    if (!request_.budget.seconds || instance_.uses_nvcc()) return std::nullopt;
    const double budget_s = std::max(*request_.budget.seconds, least_budget_s);
    const double original_s = request_.trials.find(request_.start)->brief().seconds;
    return std::round(
        std::max(std::clamp(budget_s - spent_s_, least_limit_s, 0.4 * budget_s), 2 * original_s));
  }

  /// A stored trial, or one of this run's, if it holds.
  const ProblemTrials::Entry* recall(const Configuration& configuration) {
    ProblemTrials& trials = request_.trials;
    if (taken_.contains(configuration.key()) || !is_rewritten(configuration))
      return trials.find(configuration);
    const auto index = request_.fresh ? std::nullopt : trials.stored().find(configuration);
    const ProblemTrials::Entry* entry = index ? trials.resume(*index, /*rewritten=*/true) : nullptr;
    if (entry != nullptr) take(*entry, nullptr);
    return entry;
  }

  void take(const ProblemTrials::Entry& entry, const Screened* screened) {
    taken_.insert(entry.parameters().key());
    spent_s_ += entry.brief().seconds;
    if (entry.ok()) best_us_ = std::min(best_us_, entry.time_us());
    request_.report(&entry, screened, std::min(spent(), 1.0));
  }

  std::vector<std::optional<double>> measure(const std::vector<Configuration>& batch, bool is_last,
                                             const Step* step = nullptr) {
    Executor& executor = request_.executor;
    std::vector<std::optional<double>> times(batch.size());
    const auto note = [&](std::size_t index, const ProblemTrials::Entry& entry) {
      if (entry.ok()) times[index] = entry.time_us();
    };
    std::map<std::uint64_t, std::size_t> pending;
    for (std::size_t next = 0; next < batch.size() || !pending.empty();) {
      for (; next < batch.size() && pending.size() < executor.capability().width; ++next) {
        if (const ProblemTrials::Entry* entry = recall(batch[next])) {
          note(next, *entry);
        } else if (step == nullptr ||
                   (may_start(pending.size(), is_last) && accepts(*step, batch[next]))) {
          pending[next_id_] = next;
          executor.submit(Screening{next_id_++, batch[next], best_us_,
                                    step != nullptr ? compile_limit_s() : std::nullopt});
        }
      }
      const std::optional<Event> event =
          pending.empty() ? std::nullopt : executor.wait(std::chrono::milliseconds(100));
      const Screened* screened = event ? &std::get<Screened>(*event) : nullptr;
      // The first search may have left trials behind when its time was up.
      if (screened == nullptr || !pending.contains(screened->id)) {
        request_.report(nullptr, nullptr, std::min(spent(), 1.0));
        continue;
      }
      const std::size_t index = pending.extract(screened->id).mapped();
      const ProblemTrials::Entry& entry =
          request_.trials.record(batch[index], screened->outcome, stopwatch_.lap(), screened->code);
      note(index, entry);
      take(entry, screened);
    }
    return times;
  }

  const RewriteRequest& request_;
  const Instance& instance_ = request_.instance;
  const Variant original_ = instance_.variant(request_.start);
  std::shared_ptr<const Binary> ptx_;  // null on `host`
  std::vector<Rewrites> chosen_;       // by step
  std::set<std::string> taken_;
  std::uint64_t next_id_ = std::uint64_t{1} << 62;
  double spent_s_ = 0, share_ = 0;
  double best_us_ = request_.trials.find(request_.start)->time_us();
  TrialStopwatch stopwatch_{request_.executor};
};

}  // namespace

std::vector<std::string> try_rewrites(const RewriteRequest& request) {
  return RewriteLoop(request).run();
}

}  // namespace varitune
