#include "core/lookup/choose.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/lookup/offers.hpp"
#include "core/space/automatic.hpp"
#include "core/space/domain.hpp"
#include "core/variant/evaluate.hpp"
#include "core/variant/launch_plan.hpp"

namespace varitune {
namespace {

std::optional<std::string> limit_exceeded_by(const Instance& instance,
                                             const Configuration& parameters) {
  const Scope scope = instance.space().scope(instance.problem(), instance.device(), parameters);
  return exceeded_limit(outline_variant(instance.space(), scope), instance.device());
}

/// The view of what was asked, spelt as the space spells it.
std::vector<const Value*> view_of_asked(const Space& space, const Problem& asked,
                                        const Problem& completed) {
  std::vector<const Value*> view;
  for (const auto& [name, value] : space.problems.front()) {
    view.push_back(asked.find(name) ? completed.find(name) : nullptr);
  }
  return view;
}

/// Within its range, a rule's variant has also passed at both ends.
std::vector<std::string> checked_sizes(const Offers& offers, const ResultIndex::Source& source,
                                       const Finalist& finalist) {
  const Rule* rule = source.rule;
  if (!offers.is_within_range(source))
    return finalist.needs.describe_checked(rule ? finalist.timed_at : source.result->problem);
  Needs needs = finalist.needs;
  needs.checked_product = 0;
  for (Needs::Size& size : needs.sizes) {
    const auto extent = std::ranges::find(rule->extents, size.name, &Extent::name);
    if (extent == rule->extents.end()) continue;
    size.checked_between = {extent->low, extent->high};
    size.checked_multiple = std::lcm(size.checked_multiple, extent->step);
  }
  return needs.describe_checked(finalist.timed_at);
}

class Chooser {
 public:
  Chooser(const Catalog& catalog, const Question& question)
      : catalog_(catalog), question_(question) {}

  Answer run() {
    std::optional<std::string> cause;
    bool lacks_check = false;
    while (const std::optional<Offer> offer = offers_.next()) {
      if (offer->cover != Offer::Cover::unchecked) {
        if (std::optional<Answer> taken = take(*offer)) return std::move(*taken);
      } else {
        lacks_check = true;
      }
    }
    if (lacks_check) cause = "none was checked for such a launch";
    const bool overlaps = question_.launch.overlaps_otherwise || !question_.launch.in_place.empty();
    if (overlaps) cause = "none was checked with buffers that overlap as these do";
    const ResultIndex::Source* passed = offers_.passed_over();
    if (passed != nullptr) {
      cause = fmt::format(
          "the winner for {{{}}} on {} is passed over, since {}", passed->result->problem.text(),
          catalog_.winners()[passed->file].device.name,
          passed->stale ? "the source has changed" : *passed->result->why_withheld(space_));
    }
    Choice choice = from_defaults();
    if (choice.stale && passed) choice.stale = passed->stale;
    if (passed && !passed->stale) choice.blind = passed->result->blind;
    if (lacks_check && !passed && question_.checks_live) return {std::move(choice)};
    // An overlap is the cause at any size, so one text lets a program say it once.
    const std::string asked = overlaps ? "the launch" : '{' + question_.problem.text() + '}';
    warn(fmt::format("no stored winner suits {} on {}, so the baseline is used{}", asked,
                     question_.device.name, cause ? ": " + *cause : ""));
    return {std::move(choice)};
  }

  std::optional<Answer> find_challenger() {
    while (const std::optional<Offer> offer = offers_.next()) {
      if (offer->cover != Offer::Cover::unchecked) {
        if (offer->is_baseline()) break;  // all that follows is expected to be slower
        continue;
      }
      if (std::optional<Answer> taken = take(*offer)) return taken;
    }
    return std::nullopt;
  }

 private:
  std::optional<Answer> take(const Offer& offer) {
    const Result& result = *offer.source->result;
    const Finalist& finalist = *offer.finalist;
    if (question_.takes_only_macros && is_rewritten(finalist.parameters)) return std::nullopt;
    const Instance instance = offered_instance();
    if (misfits(instance, finalist.parameters) || has_other_scalars(instance, finalist))
      return std::nullopt;
    Choice choice{.parameters = finalist.parameters,
                  .match = offer.match,
                  .stale = catalog_.is_stale(result.fingerprint),
                  .validated = result.validated,
                  .device = catalog_.winners()[offer.source->file].device.name,
                  .problem = result.problem,
                  .timing = finalist.timing,
                  .blind = result.blind,
                  .compiler = result.compiler,
                  .checked = offer.cover != Offer::Cover::vouched,
                  .needs = finalist.needs.describe(),
                  .checked_sizes = checked_sizes(offers_, *offer.source, finalist)};
    for (const ResultIndex::Finding& finding : index_.variants[offer.variant].needs) {
      if (finding.needs->aligned && question_.launch.aligned &&
          finding.source->result->fingerprint == result.fingerprint) {
        choice.alignment = wide_alignment;
      }
    }
    if (const Rule* rule = offer.source->rule) {
      choice.problem = finalist.timed_at;
      if (offer.match == Match::rule && rule->expected_share > 0)
        choice.expected_share = rule->expected_share;
    }
    const std::optional<std::string> reason = attempt(instance, choice);
    if (!reason) return Answer{std::move(choice), offer.needs_of_launch(), offer.is_baseline()};
    warn(fmt::format("{} is passed over: {}", choice.parameters.text(), *reason));
    offers_.refuse(offer.variant);
    return std::nullopt;
  }

  /// A question without scalars is about the space's own, which may have been edited since. Those
  /// are also the ones that a rewrite compiles in.
  bool has_other_scalars(const Instance& instance, const Finalist& finalist) const {
    const bool asks_about_own = question_.launch.scalars.empty() && !finalist.needs.scalars.empty();
    if (!catalog_.has_sources() || !(asks_about_own || is_rewritten(finalist.parameters)))
      return false;
    const Variant variant = instance.variant(finalist.parameters);
    const auto is_needed = [&](const Values::Entry& fixed) {
      const Value* need = finalist.needs.scalars.find(fixed.first);
      return need != nullptr && *need == fixed.second;
    };
    if (!std::ranges::all_of(variant.assumed.scalars, is_needed)) return true;
    if (!asks_about_own) return false;
    Values own;
    for (const auto& [name, argument, offset, type, is_free] : free_scalars(space_, variant))
      own.set(name, type.decode(&variant.arguments[argument].value[offset]));
    return !finalist.needs.allows_scalars(own);
  }

  Choice from_defaults() const {
    const Instance instance = offered_instance();
    const auto domain = make_domain(space_, completed_, question_.device);
    Choice choice{.parameters = domain->configuration(domain->baseline())};
    if (catalog_.has_sources()) choice.stale = false;
    if (const auto objection = offers_.objection_to(index_.find(choice.parameters))) {
      give_up(*objection + ". Tune this problem to find a variant that works");
    }
    if (const auto limit = limit_exceeded_by(instance, choice.parameters))
      give_up("cannot be used: " + *limit + ". Tune this problem to find a variant that works");
    if (const auto reason = attempt(instance, choice)) give_up("cannot be used: " + *reason);
    return choice;
  }

  Instance offered_instance() const {
    Problem problem;
    for (std::size_t i = 0; i < index_.names.size(); ++i)
      problem.set(index_.names[i], *offers_.problem()[i]);
    return {catalog_.bundle(), std::move(problem), question_.device};
  }

  std::optional<std::string> attempt(const Instance& instance, const Choice& choice) const {
    return question_.attempt ? question_.attempt(instance, choice) : std::nullopt;
  }

  void warn(const std::string& message) const {
    if (question_.warn) question_.warn(fmt::format("{}: {}", space_.name, message));
  }

  [[noreturn]] void give_up(const std::string& verdict) const {
    throw InputError(fmt::format("{}: no stored winner suits {{{}}}{} on {}, and the baseline {}",
                                 space_.file, question_.problem.text(),
                                 question_.launch.aligned ? "" : " with these pointers",
                                 question_.device.name, verdict));
  }

  const Catalog& catalog_;
  const Question& question_;
  const Space& space_ = catalog_.space();
  const ResultIndex& index_ = catalog_.index();
  const Problem completed_ = space_.complete(question_.problem);
  const std::vector<const Value*> asked_ = view_of_asked(space_, question_.problem, completed_);
  const std::vector<const Value*> defaults_ = view_of(space_, space_.problems.front());
  const DeviceView view_{index_, question_.device};
  Offers offers_{view_, asked_, defaults_, question_.launch};
};

}  // namespace

bool misfits(const Instance& instance, const Configuration& parameters) {
  try {
    return violation(instance.space(), instance.problem(), instance.device(), parameters) ||
           limit_exceeded_by(instance, parameters);
  } catch (const InputError&) {
    return true;  // such as a size that is not whole for this problem
  }
}

Answer answer(const Catalog& catalog, const Question& question) {
  return Chooser(catalog, question).run();
}

Choice choose(const Catalog& catalog, const Question& question) {
  return answer(catalog, question).choice;
}

std::optional<Answer> find_challenger(const Catalog& catalog, const Question& question) {
  return Chooser(catalog, question).find_challenger();
}

Values fixed_scalars_in(const Catalog& catalog, std::string_view symbol, const Bytes& content) {
  Values found;
  const Space& space = catalog.space();
  for (const ResultIndex::Source& source : catalog.index().sources) {
    for (const Finalist& finalist : source.result->ranking) {
      const auto is_open = [&](const Values::Entry& need) {
        return need.first.starts_with(symbol) && !found.find(need.first);
      };
      if (source.stale || std::ranges::none_of(finalist.needs.scalars, is_open)) continue;
      const Instance instance(
          catalog.bundle(),
          space.complete(source.rule ? finalist.timed_at : source.result->problem),
          catalog.winners()[source.file].device);
      if (misfits(instance, finalist.parameters)) continue;
      for (const auto& [name, argument, offset, type, is_free] :
           free_scalars(space, instance.variant(finalist.parameters))) {
        if (space.arguments[argument].name == symbol && offset + type.size() <= content.size())
          found.set(name, type.decode(&content[offset]));
      }
    }
  }
  return found;
}

}  // namespace varitune
