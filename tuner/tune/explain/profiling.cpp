#include "tune/explain/profiling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/source/kernel_name.hpp"

namespace varitune {

ProfilingRun::ProfilingRun(const Instance& instance, const Card& card,
                           const WorkerSettings& settings, const std::atomic<bool>& abandon,
                           std::vector<Configuration> variants)
    : instance_(instance), pool_(card.info, settings), worker_(card, settings, abandon) {
  compiling_ = compile(variants, card.info.is_host() ? nullptr : "-lineinfo");
  for (Configuration& variant : variants) variants_.push_back({std::move(variant)});
  worker_.assign(std::make_shared<Assignment>(make_assignment(pool_, instance_)));
}

std::vector<std::future<Compilation>> ProfilingRun::compile(
    const std::vector<Configuration>& variants, const char* option) {
  std::vector<Program> programs;
  for (const Configuration& variant : variants) {
    programs.push_back(instance_.variant(variant).program);
    std::vector<std::string>& options = programs.back().options;
    if (option != nullptr && std::ranges::count(options, option) == 0) options.emplace_back(option);
  }
  return pool_.rush(programs, CompileMode::alone);
}

std::vector<Outcome> ProfilingRun::screen(const std::vector<Configuration>& others) {
  std::vector<Outcome> outcomes;
  for (std::future<Compilation>& compiling : compile(others, nullptr)) {
    const Compilation compiled = compiling.get();
    outcomes.push_back(compiled.binary
                           ? worker_.screen({others[outcomes.size()], compiled.binary}, {})
                           : compile_failure(compiled));
  }
  return outcomes;
}

std::vector<TimedRewrite> ProfilingRun::try_rewrites(const Configuration& variant,
                                                     const std::string& step,
                                                     const std::vector<Rewrites>& rewrites) {
  const Variant original = instance_.variant(variant);
  std::set<std::size_t> named;  // places in the space's list of launches
  for (const Step& each : original.steps) {
    if (!each.clear.empty()) continue;
    const std::string& entry = original.program.entries[each.entry];
    if (step.empty() || step == kernel_name(entry)) named.insert(each.listed);
  }
  // Rewriting one of several kernels would refute advice that is right for another.
  if (is_rewritten(variant) || named.size() != 1) return {};

  std::vector<Configuration> variants{variant}, changes;
  for (const Rewrites& each : rewrites) {
    std::vector<Rewrites> steps(*named.begin() + 1);
    steps.back() = each;
    try {
      instance_.variant(with_rewrites(variant, steps));
    } catch (const InputError&) {
      continue;  // the launch rules it out
    }
    variants.push_back(with_rewrites(variant, steps));
    changes.push_back(with_rewrites({}, steps));
  }
  if (changes.empty()) return {};
  const std::vector<Outcome> outcomes = screen(variants);
  std::vector<TimedRewrite> timed;
  for (std::size_t i = 0; i < changes.size() && outcomes[0].status == Status::ok; ++i) {
    if (outcomes[i + 1].status == Status::ok)
      timed.push_back({changes[i], outcomes[0].timing->time_us / outcomes[i + 1].timing->time_us});
  }
  return timed;
}

FinalRound ProfilingRun::time() {
  for (std::size_t i = 0; i < variants_.size(); ++i) {
    const Compilation compiled = compiling_[i].get();
    variants_[i].binary = compiled.binary;
    if (compiled.binary) continue;
    throw Error(fmt::format("{} no longer compiles:\n{}", variants_[i].configuration.text(" "),
                            compiled.log));
  }
  if (!instance_.device().is_host()) empty_launch_us_ = worker_.time_empty_launch();
  return worker_.final_round(variants_);
}

std::vector<std::optional<Profile>> ProfilingRun::profile(const FinalRound& round, bool counters) {
  std::vector<std::optional<Profile>> profiles(variants_.size());
  const bool on_gpu = !instance_.device().is_host();
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    const Outcome& outcome = round.outcomes[i];
    if (outcome.status != Status::ok) continue;
    profiles[i] = {variants_[i].configuration, *outcome.timing, outcome.validated};
    if (on_gpu) profiles[i]->launches = count_launches(variants_[i], counters);
  }
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    if (!profiles[i] || !on_gpu) continue;
    if (counters) count_lines(variants_[i], *profiles[i]);
    add_totals(*profiles[i], round);
  }
  return profiles;
}

/// Turns `counters` off where they are refused.
std::vector<Profile::Launch> ProfilingRun::count_launches(const CompiledVariant& variant,
                                                          bool& counters) {
  auto answer = worker_.profile(variant, counters ? Counting::launches : Counting::nothing);
  if (const auto* refusal = std::get_if<std::string>(&answer); refusal != nullptr && counters) {
    shortfall_ = "there are no hardware counters: " + *refusal;
    counters = false;
    answer = worker_.profile(variant, Counting::nothing);
  }
  if (const auto* refusal = std::get_if<std::string>(&answer)) throw Error(*refusal);
  return std::get<0>(std::move(answer));
}

void ProfilingRun::count_lines(const CompiledVariant& variant, Profile& profile) {
  // Patched code issues up to 300 times as long, on the same multiprocessors.
  constexpr double longest_issue_us = 20'000;
  double issue_us = 0;
  for (Profile::Launch& launch : profile.launches) {
    Measurements& counted = launch.measurements;
    issue_us += counted["issue_us"] * counted["duration_us"] / std::max(counted["active_us"], 1e-3);
  }
  if (issue_us > longest_issue_us) {
    shortfall_ =
        "a variant runs too long for its lines to be counted. A smaller problem gives more";
    return;
  }
  auto answer = worker_.profile(variant, Counting::instructions);
  if (const auto* refusal = std::get_if<std::string>(&answer)) {
    shortfall_ = "there are no counts for each line: " + *refusal;
    return;
  }
  for (std::size_t i = 0; i < profile.launches.size(); ++i) {
    profile.launches[i].lines = std::move(std::get<0>(answer)[i].lines);
  }
}

void ProfilingRun::add_totals(Profile& profile, const FinalRound& round) const {
  profile.measurements = total_measurements(profile);
  profile.measurements["empty_launch_us"] = empty_launch_us_;
  double& once_each = profile.measurements["buffer_bytes"];  // read or written, or both
  for (const Argument& each : instance_.shared_arguments()) {
    const int passes = each.has_role(Role::inout)                            ? 2
                       : each.has_role(Role::in) || each.has_role(Role::out) ? 1
                                                                             : 0;
    if (each.present && passes > 0)
      once_each += passes * static_cast<double>(each.buffer().bytes());
  }
  if (const Space& space = instance_.space(); space.bytes && round.copy_gb_per_s > 0) {
    const Scope scope = space.scope(instance_.problem(), instance_.device(), profile.parameters);
    profile.measurements["stated_bytes"] = space.bytes->evaluate(scope).as_double();
    profile.measurements["copy_gb_per_s"] = round.copy_gb_per_s;
  }
}

}  // namespace varitune
