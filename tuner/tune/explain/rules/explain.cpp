#include "tune/explain/rules/explain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"
#include "tune/explain/rules/causes.hpp"

namespace varitune {
namespace {

using explaining::Cause;
using explaining::Comparison;

/// A cause with less of the gap than this is left out. The estimates are no finer.
constexpr double least_share = 0.15;

Explanation::Cause describe_tie(const Explanation& explanation, const Comparison& whole) {
  Explanation::Cause tie = describe_cause(Cause::no_difference, whole);
  const Timing &slow = explanation.slower.timing, &fast = explanation.faster.timing;
  tie.text = explanation.slower.parameters == explanation.faster.parameters
                 ? "They are the same variant."
                 : "The two times are within 2% of each other, or within their noise.";
  tie.advice = "Take whichever is simpler.";
  tie.evidence = {{"time", slow.time_us, fast.time_us, "us"},
                  {"spread of the samples", slow.spread_us, fast.spread_us, "us"}};
  return tie;
}

/// Shares `gap_us` among the steps that are slower, and each step's part among its causes.
void add_counted_causes(Explanation& explanation, const Comparison& whole, double gap_us) {
  const std::vector<Comparison> steps =
      explaining::compare_steps(explanation.slower, explanation.faster, whole.slower.device);
  const auto step_gap = [](const Comparison& step) {
    return std::max(step.slower.span_us() - step.faster.span_us(), 0.0);
  };
  double counted_us = 0;
  for (const Comparison& step : steps) counted_us += step_gap(step);
  // A gap that does not show under the profiler is not for its counters to explain.
  const double shown_us = counted_us < gap_us / 2 ? counted_us : gap_us;
  std::vector<Explanation::Cause>& causes = explanation.causes;
  if (shown_us < gap_us) {
    causes.push_back(describe_cause(Cause::unknown, whole));
    causes.back().time_us = gap_us - shown_us;
  }
  for (const Comparison& step : steps) {
    if (steps.size() > 1) {
      explanation.steps.push_back(
          {step.step, step.slower["duration_us"], step.faster["duration_us"]});
    }
    if (step_gap(step) == 0) continue;
    for (const auto& [cause, share] : estimate_shares(step)) {
      causes.push_back(describe_cause(cause, step));
      causes.back().time_us = share * shown_us * step_gap(step) / counted_us;
    }
  }
}

/// The profiler runs each launch alone, so what overlap saves is in the part that it does not show.
double saved_by_overlap(const Explanation& explanation, const Comparison& whole, double gap_us) {
  const double steps = whole.faster["overlaps"] - whole.slower["overlaps"];
  const double most_us =
      steps * explaining::value_of(explanation.slower.measurements, "empty_launch_us");
  const double shown_us = std::max(whole.slower.span_us() - whole.faster.span_us(), 0.0);
  return std::max(std::min(gap_us - shown_us, most_us), 0.0);
}

void find_causes(Explanation& explanation, const DeviceInfo& device) {
  const Profile &slower = explanation.slower, &faster = explanation.faster;
  const Comparison whole{
      "", {explaining::launches_of(slower), device}, {explaining::launches_of(faster), device}};
  std::vector<Explanation::Cause>& causes = explanation.causes;
  const double gap_us = slower.timing.time_us - faster.timing.time_us;
  const auto add = [&](Cause cause, double time_us) {
    causes.push_back(describe_cause(cause, whole));
    causes.back().time_us = time_us;
  };
  if (explanation.ratio <= 1.02 || slower.timing.ties(faster.timing)) {
    causes.push_back(describe_tie(explanation, whole));
    return;
  }
  if (has_dropped_work(whole, faster.validated)) return add(Cause::work_removed, gap_us);

  const auto more_launches =
      static_cast<double>(std::ssize(slower.launches) - std::ssize(faster.launches));
  const double launching_us = std::clamp(
      more_launches * explaining::value_of(slower.measurements, "empty_launch_us"), 0.0, gap_us);
  if (!explanation.counters) {
    if (launching_us > gap_us / 2) add(Cause::more_launches, launching_us);
    for (const Cause cause : find_proven_causes(whole, explanation.ratio)) add(cause, 0);
    if (causes.empty()) add(Cause::unknown, 0);
    return;
  }
  const double overlap_us = saved_by_overlap(explanation, whole, gap_us - launching_us);
  add(Cause::more_launches, launching_us + overlap_us);
  add_counted_causes(explanation, whole, gap_us - launching_us - overlap_us);
  std::ranges::stable_sort(causes, std::greater(), &Explanation::Cause::time_us);
  while (causes.size() > 1 && causes.back().time_us < least_share * gap_us) causes.pop_back();
}

}  // namespace

Explanation explain(Profile a, Profile b, const DeviceInfo& device) {
  if (a.timing.time_us < b.timing.time_us) std::swap(a, b);
  const auto is_counted = [](const Profile& profile) {
    return !profile.launches.empty() &&
           profile.launches.front().measurements.contains("duration_us");
  };
  Explanation explanation{.device = device.name,
                          .ratio = b.timing.time_us > 0 ? a.timing.time_us / b.timing.time_us : 1,
                          .counters = is_counted(a) && is_counted(b)};
  explanation.slower = std::move(a);
  explanation.faster = std::move(b);
  find_causes(explanation, device);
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
  const std::string part = share > 0.98 ? "all" : format_share(share);
  std::string text;
  if (share < 0.02) {
    text = halfway.from_slower ? fmt::format("{} alone recovers none of the gap.", change)
                               : fmt::format("{} alone costs the faster one nothing.", change);
  } else {
    text = halfway.from_slower
               ? fmt::format("{} alone recovers {} of the gap.", change, part)
               : fmt::format("{} alone costs the faster one {} of the gap.", change, part);
  }
  return {halfway.change, halfway.time_us, share, text};
}

}  // namespace varitune
