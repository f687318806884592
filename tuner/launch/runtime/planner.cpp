#include "launch/runtime/planner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/runtime/rehearsal.hpp"
#include "launch/runtime/serving_variants.hpp"

namespace varitune {
namespace {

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

Values Planner::Shared::symbol_scalars() const {
  if (!has_noted_scalars) return {};
  const std::lock_guard lock(noting);
  return noted_scalars;
}

void Planner::Shared::note_symbol(std::string_view name, const Bytes& content) {
  for (const auto& [scalar, value] : fixed_scalars_in(catalog, name, content)) {
    const std::lock_guard lock(noting);
    noted_scalars.set(scalar, value);
    has_noted_scalars = true;
  }
}

Planner::Planner(Shared& shared, const ContextRef& context)
    : shared_(shared),
      state_(std::make_shared<ContextState>(context, shared.catalog.precompiled())),
      dispatcher_(shared.catalog, state_->device()) {}

void Planner::launch(const Problem& problem, CUstream stream, std::span<const KernelArgument> given,
                     bool wait) {
  thread_local Sizing sizing;
  const LaunchFacts usual{.aligned = !dispatcher_.has_misaligned_pointer(given),
                          .scalars = shared_.symbol_scalars()};
  const auto launch_quickly = [&](Dispatcher::IfUnplanned unplanned) {
    const auto [resizer, needs, has_challenger] =
        dispatcher_.find(problem, usual.aligned, unplanned, sizing);
    if (!resizer) return false;
    if (has_challenger && find(key_of(problem, usual))) return false;
    if (has_challenger && wait && detours_left_ > 0) return --detours_left_, false;
    const Signature& signature = resizer->plan().signature();
    if (needs != nullptr) {
      signature.check(given);
      if (!needs->allows_scalars(usual.scalars) ||
          !signature.meets(*needs, given, {sizing.buffer_bytes, signature.knows_sizes(problem)}))
        return false;
    }
    resizer->plan().launch(stream, given, nullptr, sizing);
    return true;
  };
  if (launch_quickly(Dispatcher::IfUnplanned::stop)) return;
  if (!wait && !find(key_of(problem, usual)) && launch_quickly(Dispatcher::IfUnplanned::pass_over))
    return plan_in_background(problem, usual.aligned);
  std::shared_ptr<const Route> made = route(problem, usual, wait);
  // Before the first plan, it was not known which arguments are pointers.
  if (usual.aligned && shared_.catalog.index().any_needs_alignment &&
      made->plan().signature().misaligned(given))
    made = route(problem, {.aligned = false}, wait);
  launch(*made, stream, given, nullptr, wait);
}

void Planner::launch(const Route& usual, CUstream stream, std::span<const KernelArgument> given,
                     const Workspace* workspace, bool may_challenge) {
  if (usual.suits(given, shared_.symbol_scalars())) return usual.launch(stream, given, workspace);
  const UseContext use(state_->context());
  const LaunchFacts facts = usual.facts(given);
  const std::shared_ptr<const Route> other = route(usual.asked(), facts, may_challenge);
  const Space& space = shared_.catalog.space();
  const auto refuse = [&](const std::string& cause) {
    throw InputError(
        fmt::format("{}: these arguments overlap, or have a scalar, as {} was not checked for. "
                    "Another variant would serve them, but {}",
                    space.file, usual.plan().choice().parameters.text(), cause));
  };
  if (usual.is_pinned()) refuse("it would not see what was written through `symbol_address`");
  for (const std::size_t index : other->plan().signature().arguments()) {
    if (usual.uses(index) || !other->uses(index)) continue;
    const KernelArgument& passed = given[*other->plan().signature().position(index)];
    const std::string_view bytes(static_cast<const char*>(passed.data), passed.size);
    if (!space.arguments[index].as<spec::Scalar>() && bytes.find_first_not_of('\0') == bytes.npos)
      refuse(fmt::format("it uses '{}', which is null", space.arguments[index].name));
  }
  other->launch(stream, given,
                workspace && workspace->size >= other->scratch_bytes() ? workspace : nullptr);
}

std::string Planner::key_of(const Problem& problem, const LaunchFacts& facts) const {
  return problem.key() + shared_.catalog.index().key_of(facts);
}

std::shared_ptr<const Route> Planner::find(const std::string& key) {
  const std::shared_lock reading(plans_mutex_);
  const auto found = routes_.find(key);
  return found == routes_.end() ? nullptr : found->second;
}

std::shared_ptr<const Route> Planner::route(const Problem& problem, LaunchFacts facts,
                                            bool may_challenge) {
  constexpr std::size_t most_routes = 1024;  // their compiled code stays
  for (const auto& [name, value] : shared_.symbol_scalars()) facts.scalars.set(name, value);
  const std::string key = key_of(problem, facts);
  if (auto known = find(key)) return known;
  const std::lock_guard building(shared_.building);
  if (auto known = find(key)) return known;
  std::shared_ptr<const Route> made = make_route(problem, facts, may_challenge);
  const std::lock_guard writing(plans_mutex_);
  if (routes_.size() >= most_routes) routes_.erase(routes_.begin());
  return routes_[key] = std::move(made);
}

std::shared_ptr<const Route> Planner::resized_route(const Problem& problem, bool aligned) const {
  Sizing sizing;
  const Dispatcher::Found found =
      dispatcher_.find(problem, aligned, Dispatcher::IfUnplanned::stop, sizing);
  if (!found.resizer) return nullptr;
  const std::shared_ptr<const Plan> plan(found.resizer, &found.resizer->plan());
  return std::make_shared<const Route>(problem, Route::Leg{plan, found.needs}, std::move(sizing));
}

std::shared_ptr<const Route> Planner::make_route(const Problem& problem, const LaunchFacts& facts,
                                                 bool may_challenge) {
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
  const Question question{.device = state_->device(),
                          .problem = problem,
                          .launch = facts,
                          .attempt = attempt,
                          .checks_live = may_challenge && challenges_left_ > 0};
  const Answer chosen = answer(shared_.catalog, question);
  const Route::Leg safe{made, chosen.needs};
  if (shared_.capture_folder) {
    if (shared_.captured.insert(problem.key()).second)
      made->capture_next_launch(*shared_.capture_folder);
    return std::make_shared<const Route>(problem, safe, Route::Leg{});
  }
  dispatcher_.add(made);

  Route::Leg challenger;
  if (chosen.is_baseline && question.checks_live && !shared_.compiles_in_background) {
    const bool can_check = Route::can_be_checked_live(*made, problem, facts);
    const std::optional<Answer> faster =
        can_check ? find_challenger(shared_.catalog, question) : std::nullopt;
    if (faster && faster->choice.parameters != chosen.choice.parameters &&
        Route::can_be_checked_live(*made, problem, facts)) {
      --challenges_left_;
      try {
        challenger = {made, faster->needs, build_fenced(*made)};
      } catch (const Error& error) {
        warn_application(
            fmt::format("{}: {} cannot be checked at {{{}}}, so the baseline is used: {}",
                        shared_.catalog.space().name, made->choice().parameters.text(),
                        problem.text(), error.what()));
      }
    }
  }
  return std::make_shared<const Route>(problem, safe, challenger);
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

std::shared_ptr<const Plan> Planner::build_fenced(const Plan& plan) {
  const AllowDuringCapture allow;
  return std::make_shared<const Plan>(state_, plan.instance(), plan.choice(),
                                      fenced(plan.variant()), shared_.symbols);
}

bool Planner::keeps_to_its_buffers(const Route& route, CUstream stream,
                                   std::span<const KernelArgument> given) {
  const UseContext use(state_->context());
  std::unique_lock building(shared_.building);
  const std::shared_ptr<const Plan> plan = build_fenced(route.plan());
  building.unlock();
  return route.keeps_to_its_buffers(*plan, stream, given);
}

void Planner::plan_in_background(const Problem& problem, bool aligned) {
  const std::unique_lock lock(background_mutex_, std::try_to_lock);
  if (!lock || (background_.valid() &&
                background_.wait_for(std::chrono::seconds(0)) != std::future_status::ready))
    return;
  background_ = std::async(std::launch::async, [this, problem, aligned] {
    try {
      const UseContext use(state_->context());
      route(problem, {.aligned = aligned}, /*may_challenge=*/false);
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
  for (ServingVariant& each : serving_variants(shared_.catalog, state_->device())) {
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
      state_->scratch().reserve(made->scratch_bytes());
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
    const auto resizer =
        dispatcher_.find(range.with(largest), true, Dispatcher::IfUnplanned::pass_over, sizing)
            .resizer;
    if (resizer) state_->scratch().reserve(resizer->plan().frame().scratch_bytes(sizing));
  }
}

}  // namespace varitune
