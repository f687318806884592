#include "tune/needs/probes.hpp"

#include <algorithm>

#include "core/lookup/choose.hpp"

namespace varitune {
namespace {

/// Past this, a variant fails every further size unseen, since each costs seconds.
constexpr int most_lost_workers = 4;

}  // namespace

std::vector<Probes::Verdict> Probes::at(const Problem& sizes, const Variants& variants) {
  const Problem problem = spelt_as_tuned(sizes);
  const std::string key = problem.key();
  const Instance instance(tuned_.shared_bundle(), problem, tuned_.device());
  Variants untried;
  for (const Configuration& variant : variants) {
    const auto [known, is_new] = verdicts_.try_emplace({key, variant.key()}, Verdict::unknown);
    if (!is_new || misfits(instance, variant)) continue;
    if (problem == tuned_.problem()) {
      known->second = Verdict::pass;
    } else if (has_given_up(variant)) {
      known->second = Verdict::fail;
    } else {
      untried.push_back(variant);
    }
  }
  const bool is_due = !untried.empty() && !was_refused(problem);
  const std::optional<Task> task = is_due ? task_for(with_tables_cut(problem)) : std::nullopt;
  if (is_due && !task) refused_.insert(key);
  if (task) {
    const std::vector<Verdict> found = run({*task, untried});
    if (was_refused(task->problem)) refused_.insert(key);
    const bool blames_answers =
        has_fixed_answers() && std::ranges::count(found, Verdict::pass) == 0;
    for (std::size_t i = 0; i < untried.size() && !blames_answers; ++i) {
      verdicts_[{key, untried[i].key()}] = found[i];
      if (found[i] == Verdict::pass) passed_.emplace(untried[i].key(), task->problem);
    }
  }
  std::vector<Verdict> all;
  all.reserve(variants.size());
  for (const Configuration& variant : variants) all.push_back(verdicts_.at({key, variant.key()}));
  return all;
}

std::vector<Probes::Verdict> Probes::misaligned(const Problem& sizes, const Variants& variants,
                                                Probe::Pointers pointers) {
  if (variants.empty()) return {};
  const Problem cut = with_tables_cut(spelt_as_tuned(sizes));
  const bool stays_whole = sizes == tuned_.problem() && (cut == sizes || !runs_uncut(cut));
  const std::optional<Task> task =
      stays_whole ? Task{tuned_.problem(), false, tuned_.uses_nvcc(), tuned_.shared_bundle()}
                  : task_for(cut);
  return task ? run({*task, variants, pointers}) : std::vector(variants.size(), Verdict::unknown);
}

bool Probes::reference_runs_at(const Problem& sizes) {
  const Problem problem = spelt_as_tuned(sizes);
  if (!was_refused(problem) && !runs_uncut(with_tables_cut(problem)))
    refused_.insert(problem.key());
  return !was_refused(problem);
}

bool Probes::runs_uncut(const Problem& problem) {
  if (const std::optional<Task> task = was_refused(problem) ? std::nullopt : task_for(problem))
    run({*task, {}});
  return !was_refused(problem);
}

std::vector<Problem> Probes::passed_by(const Configuration& variant) const {
  std::vector<Problem> problems{tuned_.problem()};
  for (auto [each, end] = passed_.equal_range(variant.key()); each != end; ++each)
    problems.push_back(each->second);
  return problems;
}

bool Probes::has_given_up(const Configuration& variant) const {
  const auto lost = lost_workers_.find(variant.key());
  return lost != lost_workers_.end() && lost->second >= most_lost_workers;
}

std::set<std::string> Probes::values_behind_unseen_steps(const Configuration& variant) const {
  const Space& space = tuned_.space();
  const auto [first, last] = passed_.equal_range(variant.key());
  std::set<std::string> names;
  for (const spec::Step& step : space.launch.steps) {
    const auto runs_at = [&](const Problem& problem) -> std::optional<bool> {
      try {
        return !step.when || step.when->holds(space.scope(problem, tuned_.device(), variant));
      } catch (const Error&) {
        return std::nullopt;
      }
    };
    const std::optional<bool> runs = runs_at(tuned_.problem());
    const auto differs = [&](const auto& each) { return runs_at(each.second) != runs; };
    const bool is_settled_by_parameters = runs_at({}).has_value();
    if (is_settled_by_parameters || std::any_of(first, last, differs)) continue;
    for (const std::string& name : space.problem_values_read(*step.when)) {
      // A step that always ran often has a mere guard, such as n > 0, so a size has to turn it off.
      bool may_differ = runs != true;
      Problem other = tuned_.problem();
      for (std::int64_t size = 1; size <= INT32_MAX && !may_differ; size *= 2) {
        other.set(name, size);
        may_differ = runs_at(other) == false;
      }
      if (may_differ) names.insert(name);
    }
  }
  return names;
}

/// As macros, 4096 and 4096.0 give different code.
Problem Probes::spelt_as_tuned(Problem problem) const {
  for (const auto& [name, value] : tuned_.problem()) {
    if (value.is_real()) problem.set(name, problem.at(name).as_double());
  }
  return problem;
}

/// A table keeps its remainder. One that is larger than the tuned one stays, since its last rows
/// are what is new, and so does one without which the reference cannot run.
Problem Probes::with_tables_cut(const Problem& problem) {
  Problem cut = problem, tuned_but_cut = tuned_.problem();
  for (const auto& [name, room] : tables_) {
    const auto rows = static_cast<std::int64_t>(problem.at(name).as_double());
    if (rows < 2 * room || tuned_.problem().at(name) < problem.at(name)) continue;
    cut.set(name, room + rows % room);
    tuned_but_cut.set(name, room);
  }
  if (cut == problem) return problem;
  const auto [runs, is_new] = runs_when_cut_.try_emplace(tuned_but_cut.key());
  if (is_new) runs->second = runs_uncut(tuned_but_cut);
  return runs->second ? cut : problem;
}

std::optional<Task> Probes::task_for(const Problem& problem) {
  try {
    const Task task{problem, false, tuned_.uses_nvcc(),
                    data_ ? data_->bundle_near(tuned_, problem) : tuned_.shared_bundle()};
    const bool has_same_files =
        !task.bundle->space.reference.files.empty() &&
        Instance(task.bundle, problem, tuned_.device()).data_files() == tuned_.data_files();
    if (!has_same_files) return task;
  } catch (const Error&) {  // such as a shape that is not whole, or a function that takes one size
  }
  refused_.insert(problem.key());
  return std::nullopt;
}

std::vector<Probes::Verdict> Probes::run(const Probe& probe) {
  const Variants& variants = probe.variants;
  const FinalRound round = hold_(probe);
  std::vector<Verdict> verdicts(variants.size(), Verdict::unknown);
  if (!round.refusal.empty()) refused_.insert(probe.task.problem.key());
  for (std::size_t i = 0; i < round.outcomes.size(); ++i) {
    const Outcome& outcome = round.outcomes[i];
    if (!outcome.retry) verdicts[i] = outcome.status == Status::ok ? Verdict::pass : Verdict::fail;
    if (probe.pointers != Probe::Pointers::aligned) continue;
    int& lost = lost_workers_[variants[i].key()];
    if (outcome.status == Status::timeout) lost += most_lost_workers;
    if (outcome.status == Status::fault && !tuned_.device().is_host()) ++lost;
  }
  return verdicts;
}

/// Whether the reference states some output in a way that takes no account of the size.
bool Probes::has_fixed_answers() const {
  const Space& space = tuned_.space();
  return std::ranges::any_of(space.reference.fills, [&](const auto& each) {
    const spec::Fill& fill = each.second;
    const auto varies = [&](const Expression& operand) { return !operand.names().empty(); };
    return fill.kind != spec::Fill::Kind::given && std::ranges::none_of(fill.operands, varies);
  });
}

}  // namespace varitune
