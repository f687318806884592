// ArrayKernel::warm_up: a search at a few sizes of a range, and then a reading of its own, which
// has every variant loaded and makes no live checks.
#include <fmt/format.h>

#include <algorithm>

#include "core/lookup/choose.hpp"
#include "core/support/text.hpp"
#include "measure/workers/cards.hpp"
#include "tools/arrays/array_kernel.hpp"
#include "tools/arrays/checks.hpp"
#include "tools/arrays/inference.hpp"

namespace varitune {
namespace {

int first_device() {
  try {
    select_cards("0");
    return 0;
  } catch (const NoDeviceError&) {
    return on_host;
  }
}

void check_ranges(const std::string& title, const WarmUp& asked, const DraftedSpace::Names& sizes) {
  const std::vector<std::string> known(sizes.begin(), sizes.end());
  for (const auto& [name, range] : asked.ranges) {
    if (!sizes.contains(name)) {
      throw InputError(fmt::format("{}: warm_up: '{}' is no size. The kernel has {}", title, name,
                                   known.empty() ? "none" : join(known, ", ")));
    }
    if (range.first < 0 || range.first > range.second) {
      throw InputError(
          fmt::format("{}: warm_up: '{}' goes from {} to {}, and has to rise from 0 "
                      "or more",
                      title, name, range.first, range.second));
    }
  }
}

/// Why the sizes of an example may have been taken for each other. Empty if none may have.
std::string doubt_about(const Problem& example, const Problem& made_up) {
  for (const auto& [name, value] : example) {
    for (const auto& [other, same] : example) {
      if (other == name || same != value || made_up.at(name) == made_up.at(other)) continue;
      return fmt::format(
          "In the example, '{}' and '{}' are both {}, so the arrays do not show which is which. "
          "Pass one in which they differ, or state `shapes`",
          name, other, value.text());
    }
  }
  return "";
}

}  // namespace

void ArrayKernel::warm_up(const WarmUp& asked, const Call* example, const Autotuning* autotuning) {
  const std::lock_guard binding(binding_);
  std::deque<Call> calls = example ? std::deque{*example} : examples_;
  if (calls.empty() && drafted_) {
    throw InputError(form_.title +
                     ": warm_up needs the arrays' types and shapes. Call the kernel once before, "
                     "or pass the arguments of a call ahead of the ranges");
  }
  std::vector<Wanted> all;
  for (Call& call : calls) {
    call.has_values = example != nullptr;
    call.in_graph = false;
    Wanted& wanted = all.emplace_back(Wanted{call, check_memory(form_, call)});
    if (drafted_) wanted.draft = drafted_->draft(call, learnt_);
    wanted.problem = latest_reading(wanted, autotuning != nullptr)
                         .catalog()
                         .space()
                         .complete(drafted_ ? wanted.draft->problem
                                            : infer_problem(bundle_->space, form_, call));
    // Binding the example has not tuned it, if an earlier warm-up covers it or misses are served.
    if (call.has_values) tune_unless_near(wanted, autotuning);
    call.has_values = false;
  }
  const Call no_call{.has_values = false};
  for (const Problem& problem : calls.empty() ? bundle_->space.problems : std::vector<Problem>{})
    all.push_back({no_call, asked.device ? *asked.device : first_device(), std::nullopt, problem});

  DraftedSpace::Names sizes = learnt_.no_sizes;
  for (const Wanted& wanted : all) {
    for (const auto& [name, value] : wanted.problem) {
      if (value.is_integer()) sizes.insert(name);
    }
  }
  check_ranges(form_.title, asked, sizes);
  std::set<std::string> done;
  for (Wanted& wanted : all) {
    const Instance instance(latest_reading(wanted, autotuning != nullptr).catalog().bundle(),
                            wanted.problem, describe(wanted.device));
    WarmRange range(instance, asked, wanted.tables());
    if (done.insert(fmt::format("{} {} {}", wanted.kind(), wanted.device, range.key())).second)
      warm_up_range(std::move(range), wanted, asked.determinism, autotuning);
  }
  const std::lock_guard finding(finding_);
  bound_.clear();  // some of those may still have a live check ahead of them
}

void ArrayKernel::tune_unless_near(const Wanted& wanted, const Autotuning* autotuning) {
  if (autotuning == nullptr || !autotuning->may_search) return;
  Reading& known = latest_reading(wanted, true);
  if (best_shelf(known, wanted).second < Fit::near) tune_once(known, wanted, *autotuning);
}

void ArrayKernel::warm_up_range(WarmRange range, const Wanted& example, Determinism determinism,
                                const Autotuning* autotuning) {
  Wanted wanted = example;
  const std::vector<Problem> ladder = range.ladder();
  for (const Problem& problem : ladder) {
    wanted.problem = problem;
    if (wanted.draft) wanted.draft->problem = problem;
    if (wanted.draft) wanted.doubt = doubt_about(example.problem, problem);
    if (can_fill_inputs(wanted.call)) tune_unless_near(wanted, autotuning);
  }
  wanted.problem = ladder.front();
  if (wanted.draft) wanted.draft->problem = wanted.problem;
  Reading& reading = read(make(wanted, {}), wanted, autotuning != nullptr, /*checks_live=*/false);
  const Instance largest(reading.catalog().bundle(), wanted.problem, describe(wanted.device));
  for (Shelf& shelf : reading.shelves) {
    launcher(shelf, wanted.device).load_all(largest, wanted.device);
    if (determinism != Determinism::any && can_serve(deterministic_shelf(shelf), wanted))
      launcher(deterministic_shelf(shelf), wanted.device).load_all(largest, wanted.device);
  }
  const Choice choice = choose(best_shelf(reading, wanted).first->space->catalog,
                               {.device = largest.device(), .problem = wanted.problem, .warn = {}});
  if (choice.match == Match::baseline && !can_fill_inputs(wanted.call)) {
    warn_application(fmt::format(
        "{}: warm_up cannot make up arrays of whole numbers, which may be indices, so {{{}}} gets "
        "the baseline. Pass it the arguments of a call of that size",
        form_.title, wanted.problem.text()));
  }

  if (wanted.draft) {
    for (const auto& [name, value] : wanted.problem) learnt_.sizes.insert(name);
    std::erase(learnt_.namings, wanted.draft->naming);
    learnt_.namings.insert(learnt_.namings.begin(), wanted.draft->naming);
  }
  warm_.push_front({wanted.kind(), wanted.device, std::move(range), &reading});
  has_served_ = true;
}

ArrayKernel::Reading* ArrayKernel::warm_reading(const Wanted& wanted) const {
  const auto found = std::ranges::find_if(warm_, [&](const Warm& each) {
    return each.device == wanted.device && each.kind == wanted.kind() &&
           each.range.holds(wanted.problem);
  });
  return found == warm_.end() ? nullptr : found->reading;
}

}  // namespace varitune
