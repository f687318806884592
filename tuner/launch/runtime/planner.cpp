#include "launch/runtime/planner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/lookup/choose.hpp"
#include "launch/runtime/serving_variants.hpp"

namespace varitune {
namespace {

std::string key_of_plan(const Problem& problem, bool aligned) {
  return problem.key() + (aligned ? "" : "!");
}

/// Whether the problem can change what is compiled.
bool is_specialised(const Space& space) {
  const auto names_problem = [&](const std::string& text) {
    return std::ranges::any_of(placeholders(text), [&](const std::string& name) {
      return !space.problem_values_read({name, space.file}).empty();
    });
  };
  return std::ranges::any_of(
             space.defines,
             [&](auto& each) { return !space.problem_values_read(each.value).empty(); }) ||
         std::ranges::any_of(space.launch.steps,
                             [&](auto& step) { return step.when || names_problem(step.entry); }) ||
         std::ranges::any_of(space.options, names_problem) || names_problem(space.launch.source);
}

}  // namespace

Planner::Planner(Shared& shared, const ContextRef& context)
    : shared_(shared),
      state_(std::make_shared<ContextState>(context, shared.catalog.precompiled())),
      dispatcher_(shared.catalog, state_->device()) {}

void Planner::launch(const Problem& problem, CUstream stream, std::span<const KernelArgument> given,
                     bool wait) {
  thread_local Sizing sizing;
  const auto launch_quickly = [&](bool aligned, Dispatcher::Gap gap) {
    const auto [resizer, checked] = dispatcher_.find(problem, aligned, gap, sizing);
    if (!resizer) return false;
    if (!checked) warn_of_unchecked(problem);
    resizer->plan().launch(stream, given, nullptr, sizing);
    return true;
  };
  const bool aligned = !dispatcher_.has_misaligned_pointer(given);
  if (launch_quickly(aligned, Dispatcher::Gap::stop)) return;
  if (!wait && !find(key_of_plan(problem, aligned)) &&
      launch_quickly(aligned, Dispatcher::Gap::pass_over)) {
    return plan_in_background(problem, aligned);
  }
  std::shared_ptr<const Plan> made = plan(problem, aligned);
  // Before the first plan, it was not known which arguments are pointers.
  if (aligned && shared_.catalog.index().any_needs_alignment && made->signature().misaligned(given))
    made = plan(problem, false);
  made->launch(stream, given, nullptr);
}

std::shared_ptr<const Plan> Planner::find(const std::string& key) {
  const std::shared_lock reading(plans_mutex_);
  const auto found = plans_.find(key);
  return found == plans_.end() ? nullptr : found->second;
}

std::shared_ptr<const Plan> Planner::plan(const Problem& problem, bool aligned) {
  constexpr std::size_t most_plans = 1024;  // their compiled code stays
  const std::string key = key_of_plan(problem, aligned);
  if (auto known = find(key)) return known;
  const std::lock_guard building(shared_.building);
  if (auto known = find(key)) return known;
  std::shared_ptr<Plan> made = make_plan(problem, aligned);
  if (made->choice().validated && !made->choice().checked) warn_of_unchecked(problem);
  if (!shared_.capture_folder) {
    dispatcher_.add(made);
  } else if (shared_.captured.insert(problem.key()).second) {
    made->capture_next_launch(*shared_.capture_folder);
  }
  const std::lock_guard writing(plans_mutex_);
  if (plans_.size() >= most_plans) plans_.erase(plans_.begin());
  return plans_[key] = std::move(made);
}

std::shared_ptr<Plan> Planner::make_plan(const Problem& problem, bool aligned) {
  std::shared_ptr<Plan> made;
  const auto attempt = [&](const Instance& instance,
                           const Choice& choice) -> std::optional<std::string> {
    try {
      made = build(instance, choice, problem);
      return std::nullopt;
    } catch (const OutOfMemory&) {
      throw;  // no fault of the configuration's, and it may pass
    } catch (const CompileError& error) {
      if (!is_specialised(instance.space())) dispatcher_.rule_out(choice.parameters);
      return error.what();
    } catch (const LaunchError& error) {
      return error.what();
    }
  };
  choose(shared_.catalog, {state_->device(), problem, /*accept_stale=*/false, attempt, aligned});
  return made;
}

std::shared_ptr<Plan> Planner::build(const Instance& instance, const Choice& choice,
                                     const Problem& asked) {
  const AllowDuringCapture allow;
  const auto build_with = [&](const Instance& compiled) {
    Variant variant = compiled.variant(choice.parameters);
    require_launch_values(compiled.space(), variant, asked);
    return std::make_shared<Plan>(state_, compiled, choice, std::move(variant), shared_.symbols);
  };
  const Instance as_tuned = instance.compiled_by(choice.compiler);
  try {
    return build_with(as_tuned);
  } catch (const CompileError&) {  // what was never tuned gets its compiler by the tuner's own rule
    if (!as_tuned.may_turn_to_nvcc() || !has_nvcc()) throw;
    return build_with(instance.with_nvcc());
  }
}

void Planner::plan_in_background(const Problem& problem, bool aligned) {
  const std::unique_lock lock(background_mutex_, std::try_to_lock);
  if (!lock || (background_.valid() &&
                background_.wait_for(std::chrono::seconds(0)) != std::future_status::ready))
    return;
  background_ = std::async(std::launch::async, [this, problem, aligned] {
    try {
      const UseContext use(state_->context());
      plan(problem, aligned);
    } catch (const Error& error) {
      warn_application(error.what());
    }
  });
}

void Planner::warm_up() {
  const std::lock_guard building(shared_.building);
  std::vector<ServingVariant> wanted;
  std::vector<Program> programs;
  std::set<std::string> seen, hashes;
  for (ServingVariant& each : serving_variants(shared_.catalog, state_->device(), false)) {
    const Program program = each.instance.variant(each.parameters).program;
    if (hashes.insert(program.hash()).second) programs.push_back(program);
    if (seen.insert(program.hash() + each.parameters.key()).second)
      wanted.push_back(std::move(each));
  }
  state_->compile_ahead(programs);
  for (const auto& [instance, parameters, is_baseline] : wanted) {
    const Choice choice{.parameters = parameters,
                        .match = is_baseline ? Match::baseline : Match::exact};
    try {
      const std::shared_ptr<const Plan> made = build(instance, choice, instance.problem());
      if (!shared_.capture_folder) dispatcher_.add(made);
      made->reserve_scratch();
    } catch (const OutOfMemory&) {
      throw;
    } catch (const LaunchError& error) {
      if (!is_specialised(instance.space())) dispatcher_.rule_out(parameters);
      warn_application(fmt::format("{}: {} is passed over: {}", instance.space().name,
                                   parameters.text(), error.what()));
    }
  }
  reserve_scratch_for_ranges();
}

void Planner::reserve_scratch_for_ranges() {
  for (const ProblemRange& range : shared_.catalog.space().ranges) {
    std::vector<std::int64_t> largest;
    largest.reserve(range.extents.size());
    for (const Extent& extent : range.extents) largest.push_back(extent.at(1));
    Sizing sizing;
    const auto [resizer, checked] =
        dispatcher_.find(range.with(largest), true, Dispatcher::Gap::pass_over, sizing);
    if (resizer) state_->scratch().reserve(resizer->plan().frame().scratch_bytes(sizing));
  }
}

void Planner::warn_of_unchecked(const Problem& problem) const {
  if (shared_.warned_of_unchecked.load(std::memory_order_relaxed) ||
      shared_.warned_of_unchecked.exchange(true))
    return;
  warn_application(fmt::format(
      "{}: the variant for {{{}}} was validated at another size, and is unchecked at this one",
      shared_.catalog.space().name, problem.text()));
}

}  // namespace varitune
