#include <fmt/format.h>

#include <cmath>

#include "tools/formats/t1/draft.hpp"

namespace varitune::t1 {
namespace {

std::string_view strategy(const Entry& name, const Draft& draft) {
  const std::string_view method =
      name.word({"Deterministic", "brute_force", "Random", "random_sample", "bayes_opt",
                 "simulated_annealing", "MCMC", "genetic_algorithm"});
  if (method == "Deterministic" || method == "brute_force") return "exhaustive";
  if (method == "Random" || method == "random_sample") return "random";
  if (method == "bayes_opt") return "bayes";
  if (method == "genetic_algorithm") return "genetic";
  if (method == "MCMC") draft.note(name, "annealing, also a Metropolis walk, takes MCMC's place");
  return "annealing";
}

/// The search ends at the first limit that it reaches, so of two of a kind the lower counts.
void add_limit(const std::string& kind, const Entry& entry, Draft& draft) {
  const double amount = entry.number().as_double();
  if (amount <= 0) entry.refuse("a budget must be above 0");
  if (kind == "fraction" && amount > 1) entry.refuse("a fraction is at most 1");
  if (kind == "trials" && (amount != std::floor(amount) || amount > 0x1p53)) {
    entry.refuse(fmt::format("{} is not a count of configurations", amount));
  }
  Json& limit = draft.space["search"][kind];
  if (!limit.is_null() && limit.get<double>() <= amount) return;
  limit = kind == "trials" ? Json(static_cast<std::uint64_t>(amount)) : Json(amount);
  draft.trace("search." + kind, entry);
}

}  // namespace

void add_search(const Entry& root, Draft& draft) {
  if (const auto search = root.find("Search")) {
    draft.expect_keys(*search, {"Name", "Attributes"});
    draft.space["search"]["strategy"] = strategy(search->at("Name"), draft);
    for (const Entry& attribute : search->items("Attributes")) {
      const auto name = attribute.at("Name").word({"max_fevals", "time_limit", "fraction"});
      add_limit(name == "max_fevals"   ? "trials"
                : name == "time_limit" ? "seconds"
                                       : "fraction",
                attribute.at("Value"), draft);
    }
  }
  const auto budgets = root.find("Budget");
  for (const Entry& budget : budgets ? budgets->one_or_more() : std::vector<Entry>()) {
    draft.expect_keys(budget, {"Type", "BudgetValue"});
    const auto type =
        budget.at("Type").word({"ConfigurationCount", "TuningDuration", "ConfigurationFraction"});
    add_limit(type == "ConfigurationCount" ? "trials"
              : type == "TuningDuration"   ? "seconds"
                                           : "fraction",
              budget.at("BudgetValue"), draft);
  }
}

}  // namespace varitune::t1
