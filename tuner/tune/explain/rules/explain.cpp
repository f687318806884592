#include "tune/explain/rules/explain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"
#include "tune/explain/rules/causes.hpp"

namespace varitune {
namespace {

using explaining::Cause;
using explaining::Comparison;
using explaining::Finding;
using explaining::value_of;

/// A cause with less of the gap than this is left out. The estimates are no finer.
constexpr double least_share = 0.15;
/// A rewrite that gains less than this has not helped.
constexpr double least_gain = 1.03;

std::string describe_part(double share) { return share > 0.98 ? "all" : format_share(share); }

bool is_counted(const Profile& profile) {
  return !profile.launches.empty() && profile.launches.front().measurements.contains("duration_us");
}

class CauseFinder {
 public:
  CauseFinder(Explanation& explanation, const DeviceInfo& device)
      : explanation_(explanation),
        whole_{"",
               {explaining::launches_of(slower_), device},
               {explaining::launches_of(faster_), device},
               explanation.alone} {}

  void run(const RewriteTest& test) {
    find();
    for (Finding& finding : found_) {
      const bool is_refuted = test && refutes(test, finding);
      std::string& advice = finding.told.advice;
      if (!is_refuted) advice = trim(advice + ' ' + finding.remedy.advice);
    }
    if (moves_no_more_than_its_buffers()) put_measured_gain_first();
    for (Finding& finding : found_) explanation_.causes.push_back(std::move(finding.told));
  }

 private:
  bool moves_no_more_than_its_buffers() const {
    return whole_.alone && found_.front().cause == Cause::more_traffic &&
           whole_.slower.busiest_unit().kind == explaining::UnitKind::dram &&
           whole_.slower["dram_bytes"] <= 1.1 * value_of(slower_.measurements, "buffer_bytes");
  }

  /// Traffic that is all needed is no fault, however much of the time it takes.
  void put_measured_gain_first() {
    std::ranges::stable_partition(found_, [&](const Finding& each) {
      return !each.told.tried.empty() &&
             least_gain * each.told.tried.front().time_us <= slower_.timing.time_us;
    });
  }

  /// Causes that the evidence reduces to the same one are joined.
  void add(Cause cause, const Comparison& step, double time_us) {
    Finding finding = describe_cause(cause, step);
    auto same = std::ranges::find_if(found_, [&](const Finding& each) {
      return each.cause == finding.cause && each.told.step == step.step;
    });
    if (same == found_.end()) same = found_.insert(same, std::move(finding));
    same->told.time_us += time_us;
  }

  void add_tie() {
    add(Cause::no_difference, whole_, 0);
    Explanation::Cause& tie = found_.back().told;
    const Timing &slow = slower_.timing, &fast = faster_.timing;
    tie.text = "The two times are within 2% of each other, or within their noise.";
    tie.advice = "Take whichever is simpler.";
    tie.evidence = {{"time", slow.time_us, fast.time_us, "us"},
                    {"spread of the samples", slow.spread_us, fast.spread_us, "us"}};
  }

  std::vector<Comparison> steps() const {
    const DeviceInfo& device = whole_.slower.device;
    if (!whole_.alone) return explaining::compare_steps(slower_, faster_, device);
    std::vector<Comparison> all;
    for (const Comparison& step : explaining::compare_steps(slower_, slower_, device))
      all.push_back({step.step, step.slower, whole_.faster, true});
    return all;
  }

  /// Shares `gap_us` among the steps that are slower, and each step's part among its causes.
  void add_counted_causes(double gap_us) {
    const std::vector<Comparison> all = steps();
    const auto step_gap = [](const Comparison& step) {
      return std::max(step.slower.span_us() - step.faster.span_us(), 0.0);
    };
    double counted_us = 0;
    for (const Comparison& step : all) counted_us += step_gap(step);
    // A gap that does not show under the profiler is not for its counters to explain.
    const double shown_us = counted_us < gap_us / 2 ? counted_us : gap_us;
    if (shown_us < gap_us) add(Cause::unknown, whole_, gap_us - shown_us);
    for (const Comparison& step : all) {
      if (all.size() > 1) {
        explanation_.steps.push_back(
            {step.step, step.slower["duration_us"], step.faster["duration_us"]});
      }
      if (step_gap(step) == 0) continue;
      for (const auto& [cause, share] :
           step.alone ? estimate_shares_alone(step.slower) : estimate_shares(step))
        add(cause, step, share * shown_us * step_gap(step) / counted_us);
    }
  }

  /// The profiler runs each launch alone, so what overlap saves is in the part that it does not
  /// show.
  double saved_by_overlap(double gap_us) const {
    const double most_us = (whole_.faster["overlaps"] - whole_.slower["overlaps"]) * launch_us_;
    const double shown_us = std::max(whole_.slower.span_us() - whole_.faster.span_us(), 0.0);
    return std::max(std::min(gap_us - shown_us, most_us), 0.0);
  }

  /// Some of a lone variant's traffic and instructions is its job, so waste ranks before them.
  double standing(const Finding& finding) const {
    const bool is_job =
        finding.cause == Cause::more_traffic || finding.cause == Cause::more_instructions;
    return finding.told.time_us * (whole_.alone && is_job ? 0.5 : 1);
  }

  void find() {
    if (!whole_.alone) {
      if (explanation_.ratio <= 1.02 || slower_.timing.ties(faster_.timing)) return add_tie();
      if (has_dropped_work(whole_, faster_.validated))
        return add(Cause::work_removed, whole_, gap_us_);
    }
    const auto more_launches =
        static_cast<double>(std::ssize(slower_.launches) - std::ssize(faster_.launches));
    double launching_us = std::clamp(more_launches * launch_us_, 0.0, gap_us_);
    if (!explanation_.counters) {
      if (launching_us > gap_us_ / 2) add(Cause::more_launches, whole_, launching_us);
      for (const Cause cause : find_proven_causes(whole_, explanation_.ratio))
        add(cause, whole_, 0);
      std::erase_if(found_, [](const Finding& each) { return each.cause == Cause::unknown; });
      if (found_.empty()) add(Cause::unknown, whole_, 0);
      return;
    }
    launching_us += saved_by_overlap(gap_us_ - launching_us);
    add(Cause::more_launches, whole_, launching_us);
    add_counted_causes(gap_us_ - launching_us);
    std::ranges::stable_sort(found_, std::greater(),
                             [&](const Finding& each) { return standing(each); });
    const auto is_slight = [&](const Finding& each) {
      return each.told.time_us < least_share * gap_us_;
    };
    found_.erase(std::remove_if(found_.begin() + 1, found_.end(), is_slight), found_.end());
  }

  /// Tries a finding's remedy and notes the best of its rewrites. True where they ran and none
  /// gained.
  bool refutes(const RewriteTest& test, Finding& finding) const {
    const std::vector<Rewrites>& rewrites = finding.remedy.rewrites;
    if (rewrites.empty()) return false;
    const std::vector<TimedRewrite> timed = test(slower_.parameters, finding.told.step, rewrites);
    if (timed.empty()) return false;
    const auto& [change, gain] = *std::ranges::max_element(timed, {}, &TimedRewrite::gain);
    const double time_us = slower_.timing.time_us / gain;
    if (gain < least_gain && finding.remedy.advice.empty()) return false;

    const double share = (slower_.timing.time_us - time_us) / gap_us_;
    const std::string outcome = gain < least_gain ? "is no faster"
                                : whole_.alone
                                    ? fmt::format("is {} as fast", format_ratio(gain))
                                    : fmt::format("recovers {} of the gap", describe_part(share));
    const auto parts = describe_rewrites(change, [](const Configuration&) { return std::nullopt; });
    finding.told.tried.push_back(
        {change, time_us, share,
         fmt::format("Measured: it {} with a rewrite ({}).", outcome, join(parts, "; "))});
    return gain < least_gain;
  }

  Explanation& explanation_;
  const Profile &slower_ = explanation_.slower, &faster_ = explanation_.faster;
  const Comparison whole_;
  const double gap_us_ = slower_.timing.time_us - faster_.timing.time_us;
  const double launch_us_ = value_of(slower_.measurements, "empty_launch_us");
  std::vector<Finding> found_;
};

}  // namespace

Explanation explain(Profile a, Profile b, const DeviceInfo& device, const RewriteTest& test) {
  if (a.timing.time_us < b.timing.time_us) std::swap(a, b);
  Explanation explanation{.device = device.name,
                          .ratio = b.timing.time_us > 0 ? a.timing.time_us / b.timing.time_us : 1,
                          .counters = is_counted(a) && is_counted(b)};
  explanation.slower = std::move(a);
  explanation.faster = std::move(b);
  CauseFinder(explanation, device).run(test);
  explaining::find_limit(explanation, device);
  return explanation;
}

Explanation explain_alone(Profile profile, const DeviceInfo& device, const RewriteTest& test) {
  Explanation explanation{.device = device.name, .counters = is_counted(profile), .alone = true};
  explanation.slower = std::move(profile);
  CauseFinder(explanation, device).run(test);
  explaining::find_limit(explanation, device);
  return explanation;
}

Measurements total_measurements(const Profile& profile) {
  const DeviceInfo any;
  return explaining::Work(explaining::launches_of(profile), any).sums;
}

Explanation::Experiment describe_experiment(const Halfway& halfway, double slower_us,
                                            double faster_us) {
  const double moved_us =
      halfway.from_slower ? slower_us - halfway.time_us : halfway.time_us - faster_us;
  const double share = moved_us / (slower_us - faster_us);
  const std::string change = halfway.change.text(" ");
  const std::string part = describe_part(share);
  std::string text;
  if (share < 0.02) {
    text = halfway.from_slower ? fmt::format("{} alone recovers none of the gap.", change)
                               : fmt::format("With {}, the faster one is no slower.", change);
  } else {
    text = halfway.from_slower
               ? fmt::format("{} alone recovers {} of the gap.", change, part)
               : fmt::format("With {}, the faster one loses {} of its lead.", change, part);
  }
  return {halfway.change, halfway.time_us, share, text};
}

}  // namespace varitune
