#include "core/lookup/choose.hpp"

#include <fmt/format.h>

#include "core/lookup/offers.hpp"
#include "core/space/domain.hpp"
#include "core/variant/evaluate.hpp"
#include "core/variant/launch_plan.hpp"

namespace varitune {
namespace {

/// How many configurations are tried in the place of a baseline that is past the device's limits.
constexpr int most_stand_ins = 10'000;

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

class Chooser {
 public:
  Chooser(const Catalog& catalog, const Question& question)
      : catalog_(catalog), question_(question) {}

  Choice run() {
    std::optional<Choice> choice;
    while (!choice) {
      const std::optional<Offer> offer = offers_.next();
      if (!offer) break;
      choice = take(*offer);
    }
    if (const ResultIndex::Source* stale = offers_.stale_source()) {
      warn(
          fmt::format("the source has changed since it was tuned for {{{}}} on {}, so that winner "
                      "is passed over",
                      stale->result->problem.text(), catalog_.winners()[stale->file].device.name));
    }
    return choice ? *choice : from_defaults();
  }

 private:
  std::optional<Choice> take(const Offer& offer) {
    const Result& result = *offer.source->result;
    const Finalist& finalist = *offer.finalist;
    const Instance instance = offered_instance();
    if (misfits(instance, finalist.parameters)) return std::nullopt;
    Choice choice{.parameters = finalist.parameters,
                  .match = offer.match,
                  .stale = catalog_.is_stale(result.fingerprint),
                  .validated = result.validated,
                  .device = catalog_.winners()[offer.source->file].device.name,
                  .problem = result.problem,
                  .timing = finalist.timing,
                  .blind = result.blind,
                  .compiler = result.compiler,
                  .checked = offer.checked,
                  .needs = finalist.needs.describe()};
    for (const ResultIndex::Finding& finding : index_.variants[offer.variant].needs) {
      if (finding.needs->aligned && question_.aligned &&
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
    if (!reason) return choice;
    warn(fmt::format("{} is passed over: {}", choice.parameters.text(), *reason));
    offers_.refuse(offer.variant);
    return std::nullopt;
  }

  Choice from_defaults() const {
    const Instance instance = offered_instance();
    Choice choice{.parameters = baseline(instance), .stale = catalog_.baseline_is_stale()};
    if (const auto objection = offers_.objection_to(index_.find(choice.parameters))) {
      give_up(*objection + ". Tune this problem to find a variant that works");
    }
    if (const auto reason = attempt(instance, choice)) give_up("cannot be used: " + *reason);
    warn(fmt::format("no stored winner suits {{{}}} on {}, so the baseline is used",
                     question_.problem.text(), question_.device.name));
    return choice;
  }

  /// The baseline, or where that is past the device's limits the first configuration within them.
  Configuration baseline(const Instance& instance) const {
    const auto domain = make_domain(space_, completed_, question_.device);
    Configuration defaults = domain->configuration(domain->baseline());
    const auto limit = limit_exceeded_by(instance, defaults);
    if (!limit) return defaults;
    const Domain::Walk next = domain->walk();
    for (int tried = 0; tried < most_stand_ins; ++tried) {
      const auto point = next();
      if (!point) break;
      Configuration other = domain->configuration(*point);
      if (!offers_.objection_to(index_.find(other)) && !misfits(instance, other)) return other;
    }
    give_up("cannot be used: " + *limit);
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
                                 question_.aligned ? "" : " with these pointers",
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
  Offers offers_{view_, asked_, defaults_, question_.aligned, question_.accept_stale};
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

Choice choose(const Catalog& catalog, const Question& question) {
  return Chooser(catalog, question).run();
}

}  // namespace varitune
