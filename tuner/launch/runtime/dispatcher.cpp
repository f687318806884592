#include "launch/runtime/dispatcher.hpp"

#include <algorithm>

#include "core/space/domain.hpp"

namespace varitune {
namespace {

/// Whether it is the baseline wherever it is valid, and not one that stands in for that.
bool has_only_defaults(const Instance& instance, const Configuration& parameters) {
  const Scope scope = instance.space().scope(instance.problem(), instance.device());
  return std::ranges::all_of(instance.space().parameters, [&](const spec::Parameter& parameter) {
    const Value& value = parameters.at(parameter.name);
    const auto* list = std::get_if<Expression>(&parameter.values);
    if (parameter.default_value == value) return true;
    if (list && !instance.space().problem_values_read(*list).empty()) return false;
    const std::vector<Value> listed = parameter.list(scope);
    return value == listed.front() &&
           (!parameter.default_value ||
            (parameter.when && std::ranges::count(listed, *parameter.default_value) == 0));
  });
}

}  // namespace

Dispatcher::Dispatcher(const Catalog& catalog, const DeviceInfo& device)
    : space_(catalog.space()),
      index_(catalog.index()),
      device_(device),
      view_(index_, device),
      defaults_(view_of(space_, space_.problems.front())),
      variants_(index_.variants.size()) {
  for (const auto& [name, first] : space_.problems.front()) {
    spelt_one_way_.push_back(std::ranges::all_of(
        space_.problems, [&, &name = name, &first = first](const Problem& each) {
          return each.at(name).is_real() == first.is_real();
        }));
  }
  for (const ResultIndex::Source& source : index_.sources) {
    for (const ResultIndex::VariantId id : source.ranking) {
      if (!variants_[id].conditions && !source.stale)
        variants_[id].conditions = conditions_of(index_.variants[id].parameters);
    }
  }
}

std::unique_ptr<const SizeConditions> Dispatcher::conditions_of(
    const Configuration& parameters) const {
  try {
    auto conditions = std::make_unique<const SizeConditions>(space_, device_, parameters);
    const Problem& first = space_.problems.front();
    const bool is_outside =
        conditions->hold(defaults_) && violation(space_, first, device_, parameters);
    return is_outside ? nullptr : std::move(conditions);
  } catch (const InputError&) {
    return nullptr;  // it lacks a parameter that the space now has
  }
}

bool Dispatcher::read_problem(const Problem& problem, std::span<const Value*> view) const {
  std::size_t found = 0;
  for (std::size_t i = 0; i < view.size(); ++i) {
    view[i] = problem.find(index_.names[i]);
    if (view[i] == nullptr) continue;
    // Space::complete would spell it in another way.
    if (!spelt_one_way_[i] || view[i]->is_real() != defaults_[i]->is_real()) return false;
    ++found;
  }
  return found == problem.size();
}

/// Nothing where the variant is not valid here, and null where it is and has no plan that fits.
std::optional<std::shared_ptr<const Resizer>> Dispatcher::try_variant(const Served& served,
                                                                      ProblemView problem,
                                                                      ProblemView asked,
                                                                      Sizing& sizing) const {
  if (!served.conditions || !served.conditions->hold(problem)) return std::nullopt;
  for (const auto& resizer : served.resizers) {
    if (!resizer->has_values_for(asked)) continue;
    const Resizer::Fit fit = resizer->resize(problem, sizing);
    if (fit == Resizer::Fit::fits) return resizer;
    if (fit == Resizer::Fit::past_limits) return std::nullopt;
  }
  return nullptr;
}

Dispatcher::Found Dispatcher::find(const Problem& problem, bool aligned, IfUnplanned unplanned,
                                   Sizing& sizing) const {
  std::array<const Value*, limits::problem_values> values;
  const std::span<const Value*> asked(values.data(), defaults_.size());
  if (!read_problem(problem, asked)) return {};
  const LaunchFacts launch{.aligned = aligned};
  Offers offers(view_, asked, defaults_, launch);
  const std::shared_lock lock(mutex_);
  bool has_challenger = false;
  while (const std::optional<Offer> offer = offers.next()) {
    if (offer->cover == Offer::Cover::unchecked) {
      has_challenger |= !offer->is_baseline();
      continue;
    }
    auto resizer = try_variant(variants_[offer->variant], offers.problem(), asked, sizing);
    if (resizer && (*resizer || unplanned == IfUnplanned::stop))
      return {std::move(*resizer), offer->needs_of_launch(),
              has_challenger && offer->is_baseline()};
  }
  if (offers.objection_to(baseline_id_)) return {};
  return {try_variant(baseline_, offers.problem(), asked, sizing).value_or(nullptr), nullptr,
          has_challenger};
}

bool Dispatcher::has_misaligned_pointer(std::span<const KernelArgument> given) const {
  if (!index_.any_needs_alignment) return false;
  const std::shared_lock lock(mutex_);
  return signature_ && signature_->misaligned(given);
}

void Dispatcher::add(const std::shared_ptr<const Plan>& plan) {
  constexpr std::size_t most_plans_of_one_variant = 8;
  const Configuration& parameters = plan->choice().parameters;
  const bool is_baseline = plan->choice().match == Match::baseline;
  const bool is_wanted = !is_baseline || has_only_defaults(plan->instance(), parameters);
  const std::shared_ptr<const Resizer> resizer = is_wanted ? Resizer::of(plan) : nullptr;

  const std::lock_guard lock(mutex_);
  if (!signature_) signature_ = plan->signature();
  if (!resizer) return;
  if (is_baseline && !baseline_.conditions) {
    baseline_.conditions = conditions_of(parameters);
    baseline_id_ = index_.find(parameters);
  }
  auto& resizers = (is_baseline ? baseline_ : variants_[index_.find(parameters).value()]).resizers;
  const std::vector<const Value*> own = view_of(space_, plan->instance().problem());
  Sizing sizing;
  const auto does_as_well = [&](const auto& known) {
    return known->resize(own, sizing) == Resizer::Fit::fits;
  };
  if (std::ranges::any_of(resizers, does_as_well)) return;
  if (is_baseline && !resizers.empty() &&
      resizers.front()->plan().choice().parameters != parameters)
    return;
  if (resizers.size() == most_plans_of_one_variant) resizers.erase(resizers.begin());
  resizers.push_back(resizer);
}

void Dispatcher::rule_out(const Configuration& parameters) {
  const std::lock_guard lock(mutex_);
  if (const auto id = index_.find(parameters)) variants_[*id].conditions.reset();
}

}  // namespace varitune
