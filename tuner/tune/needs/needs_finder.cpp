#include "tune/needs/needs_finder.hpp"

#include "core/space/automatic.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>

namespace varitune {
namespace {

constexpr std::int64_t widest_tile = 256;

/// The least few that divide a size, and for 0 the powers of two.
std::vector<std::int64_t> small_divisors(std::int64_t size) {
  constexpr std::size_t most = 24;
  constexpr std::int64_t greatest = 1 << 16;
  std::vector<std::int64_t> divisors;
  for (std::int64_t each = 1; each <= greatest && divisors.size() < most;
       each += size == 0 ? each : 1) {
    // A power of two is the likeliest, so the others must not crowd those out.
    const bool has_room = (each & (each - 1)) == 0 || divisors.size() < most / 2;
    if (size % each == 0 && has_room) divisors.push_back(each);
  }
  return divisors;
}

template <typename Subject>
Probes::Variants variants_of(const std::vector<Subject*>& subjects) {
  Probes::Variants variants;
  std::ranges::transform(subjects, std::back_inserter(variants), &Subject::variant);
  return variants;
}

/// The subjects in groups of the same needs, which can share their probes.
template <typename Subject>
std::vector<std::vector<Subject*>> group_alike(const std::vector<Subject*>& subjects) {
  std::vector<std::vector<Subject*>> groups;
  for (Subject* subject : subjects) {
    const auto group = std::ranges::find(groups, subject->needs,
                                         [](const auto& each) { return each.front()->needs; });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(subject);
  }
  return groups;
}

/// Probing a size that is compiled in takes compiles. Python tunes each such size on demand anyway.
bool probes_compiled_sizes(const Instance& tuned) { return tuned.bundle().given.origin.empty(); }

}  // namespace

std::vector<Problem> first_probes_to_compile(const Instance& tuned,
                                             const Probes::Variants& variants) {
  std::vector<Problem> problems;
  if (!probes_compiled_sizes(tuned)) return problems;
  const ProbeSizes sizes(tuned, variants);
  for (const ProbeSizes::Size& size : sizes.all()) {
    if (!size.is_compiled_in || !tuned.problem().at(size.name).is_integer()) continue;
    problems.emplace_back(tuned.problem()).set(size.name, size.tuned + 1);
  }
  return problems;
}

NeedsFinder::NeedsFinder(const Instance& tuned, const Variants& compiled, ProblemData* data,
                         Probes::Hold hold)
    : tuned_(tuned), probes_(tuned, data, std::move(hold)), sizes_(tuned, compiled) {}

std::vector<Probes::Verdict> NeedsFinder::probe(const Problem& problem, const Subjects& subjects) {
  return probes_.at(problem, variants_of(subjects));
}

NeedsFinder::Subjects NeedsFinder::having(Verdict verdict, const Problem& problem,
                                          const Subjects& subjects) {
  const std::vector<Verdict> verdicts = probe(problem, subjects);
  Subjects found;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    if (verdicts[i] == verdict) found.push_back(subjects[i]);
  }
  return found;
}

// A sum that drops a few of a million terms is within its tolerance, and of a thousand it is not.
bool NeedsFinder::fails_for_remainder(Subject* subject, std::int64_t offset) {
  const auto verdict_at = [&](std::int64_t off) {
    return probe(sizes_.neighbour(subject->needs, off, true), {subject}).front();
  };
  return verdict_at(0) == Verdict::pass && verdict_at(std::abs(offset)) == Verdict::fail;
}

NeedsFinder::Subjects NeedsFinder::failing_neighbours(const Subjects& alike, bool unknown_fails) {
  Subjects passing = alike, failing;
  const Limits limits = alike.front()->needs;
  for (const std::int64_t offset : {1, 2, 4, 8, 16, 32, -1}) {
    const std::vector<Verdict> quick =
        probe(sizes_.neighbour(limits, offset, offset != 1), passing);
    Subjects doubtful;
    std::vector<Verdict> doubts;
    for (std::size_t i = 0; i < passing.size(); ++i) {
      if (quick[i] == Verdict::pass) continue;
      doubtful.push_back(passing[i]);
      doubts.push_back(quick[i]);
    }
    const std::vector<Verdict> full = probe(sizes_.neighbour(limits, offset, false), doubtful);
    for (std::size_t i = 0; i < doubtful.size(); ++i) {
      bool is_wrong =
          full[i] == Verdict::fail || (full[i] == Verdict::unknown && doubts[i] == Verdict::fail);
      if (full[i] == Verdict::pass && doubts[i] == Verdict::fail) {
        doubtful[i]->hides_remainder = fails_for_remainder(doubtful[i], offset);
        doubtful[i]->fails_when_small |= !doubtful[i]->hides_remainder;
        is_wrong = doubtful[i]->hides_remainder;
      }
      if (is_wrong || (full[i] == Verdict::unknown && unknown_fails && offset == 1)) {
        failing.push_back(doubtful[i]);
        std::erase(passing, doubtful[i]);
      }
    }
  }
  std::ranges::copy(failing_one_awkward_size(passing), std::back_inserter(failing));
  return failing;
}

// A fast path may test some of the sizes and forget another.
NeedsFinder::Subjects NeedsFinder::failing_one_awkward_size(Subjects alike) {
  Subjects failing;
  if (alike.empty() || sizes_.count() < 2) return failing;
  const Limits limits = alike.front()->needs;
  const Problem round = sizes_.cut_to(limits, widest_tile);
  for (std::size_t size = 0; size < sizes_.count(); ++size) {
    if (!sizes_.is_free(size, limits)) continue;
    const std::int64_t unit = unit_of(limits[size]);
    const auto from = static_cast<std::int64_t>(round.at(sizes_[size].name).as_double());
    const std::int64_t awkward =
        from + unit > limits[size].most.value_or(INT64_MAX) ? from - unit : from + unit;
    if (awkward < sizes_[size].least) continue;
    Problem problem = round;
    problem.set(sizes_[size].name, awkward);
    const Subjects doubtful = having(Verdict::fail, problem, alike);
    for (Subject* subject : having(Verdict::pass, round, doubtful)) {
      failing.push_back(subject);
      std::erase(alike, subject);
    }
  }
  return failing;
}

/// The tuned problem with its large buffers shrunk, as far as the reference allows.
const Problem& NeedsFinder::cheap_problem() {
  if (cheap_) return *cheap_;
  Problem cheap = tuned_.problem();
  for (const auto& [name, small] : sizes_.neighbour(Limits(sizes_.count()), 0, true)) {
    Problem problem = cheap;
    problem.set(name, small);
    if (!sizes_.is_small(cheap) && problem != cheap && probes_.reference_runs_at(problem))
      cheap = std::move(problem);
  }
  return cheap_.emplace(std::move(cheap));
}

// Sizes that depend on each other make the reference refuse dozens of problems, and each of those
// would cost a copy of every large table.
bool NeedsFinder::is_refused_cheaply(const std::string& name, std::int64_t value) {
  Problem problem = cheap_problem();
  if (problem == tuned_.problem() || problem.at(name) != tuned_.problem().at(name)) return false;
  problem.set(name, value);
  return !probes_.reference_runs_at(problem);
}

// A reference that needs a multiple often faults at other sizes, and each fault costs a worker.
// Coming from above, only one size has to fail.
std::int64_t NeedsFinder::step_of_reference(const std::string& name, const Problem& start) {
  const auto right = static_cast<std::int64_t>(start.at(name).as_double());
  const auto runs_off_by = [&](std::int64_t step) {
    Problem problem = start == tuned_.problem() ? cheap_problem() : start;
    problem.set(name, right + step);
    return probes_.reference_runs_at(problem);
  };
  std::int64_t found = 1;
  for (std::int64_t step = std::gcd(right, widest_tile); step > 1 && runs_off_by(step); step /= 2)
    found = step;
  return found;
}

// A size at which the variant is right is a multiple of what it needs, so the least divisor of that
// by which it can be off is the need.
void NeedsFinder::search_one_value(std::size_t size, Subjects subjects, const Problem& start) {
  const auto& [name, tuned, least, greatest, is_compiled_in, gives_a_shape] = sizes_[size];
  const auto right = static_cast<std::int64_t>(start.at(name).as_double());
  std::set<const Subject*> failed;
  const bool is_left_unchecked = is_compiled_in && !probes_compiled_sizes(tuned_);
  std::optional<std::int64_t> step;  // sought once the reference has refused a size
  for (const std::int64_t direction : {1, -1}) {
    if (is_left_unchecked) break;
    const std::set<const Subject*> failed_above = failed;
    std::set<const Subject*> failed_here;
    const int most_refusals = is_compiled_in ? 1 : 12;
    int refusals_left = most_refusals;
    for (const std::int64_t divisor : small_divisors(right)) {
      Problem problem = start;
      problem.set(name, right + direction * divisor);
      if (subjects.empty() || refusals_left == 0 || (direction < 0 && right - divisor < least))
        break;
      if (!step && refusals_left < most_refusals) step = step_of_reference(name, start);
      if (divisor % step.value_or(1) != 0) continue;
      if (probes_.has_refused_any() && !is_compiled_in && start == tuned_.problem() &&
          is_refused_cheaply(name, right + direction * divisor)) {
        --refusals_left;
        continue;
      }
      const Subjects tried = subjects;
      const std::vector<Verdict> verdicts = probe(problem, tried);
      refusals_left -= probes_.was_refused(problem);
      for (std::size_t i = 0; i < tried.size(); ++i) {
        if (verdicts[i] == Verdict::fail) failed_here.insert(tried[i]);
        if (verdicts[i] != Verdict::pass) continue;
        Needs::Size& need = tried[i]->needs[size];
        (failed_here.contains(tried[i]) ? need.multiple : need.checked_multiple) = divisor;
        if (failed_above.contains(tried[i])) need.most = right;
        std::erase(subjects, tried[i]);
      }
    }
    failed.merge(failed_here);
    if (is_compiled_in && refusals_left == 0) break;
  }
  for (Subject* subject : subjects) {
    Needs::Size& need = subject->needs[size];
    if (failed.contains(subject)) {
      need.least = need.most = tuned;
    } else {
      need.checked_multiple = 0;
    }
  }
}

// What each value needs alone may not be enough for all together, as where 4 has to divide a
// product.
void NeedsFinder::confirm(Subjects subjects) {
  while (!subjects.empty()) {
    Subjects failing;
    for (const Subjects& alike : group_alike(subjects)) {
      std::ranges::copy(failing_neighbours(alike, false), std::back_inserter(failing));
    }
    subjects.clear();
    for (Subject* subject : failing) {
      const Limits before = subject->needs;
      bool can_tighten = false;
      for (std::size_t i = 0; i < sizes_.count(); ++i) {
        const std::int64_t twice = 2 * unit_of(before[i]);
        if (!sizes_.is_free(i, before) || sizes_[i].tuned % twice != 0 ||
            twice > std::abs(sizes_[i].tuned))
          continue;
        subject->needs[i].multiple = twice;
        subject->needs[i].checked_multiple = 1;
        can_tighten = true;
      }
      if (can_tighten) {
        subjects.push_back(subject);
      } else {
        hold_to_tuned_sizes(*subject);
      }
    }
  }
}

void NeedsFinder::hold_to_tuned_sizes(Subject& subject) const {
  for (std::size_t i = 0; i < sizes_.count(); ++i) {
    if (sizes_.is_free(i, subject.needs))
      subject.needs[i] = {sizes_[i].name, 1, sizes_[i].tuned, sizes_[i].tuned};
  }
}

// Where the smallest sizes fail, the sizes are halved until they first do.
void NeedsFinder::find_least(Subjects alike) {
  const Limits limits = alike.front()->needs;
  const auto halved = [&](int times, std::int64_t units_more = 0) {
    return sizes_.halved(limits, times, units_more);
  };
  const auto bound = [&](Subject& subject, const Problem& passed, const Problem& failed) {
    for (std::size_t i = 0; i < sizes_.count(); ++i) {
      const Value& size = passed.at(sizes_[i].name);
      if (size != failed.at(sizes_[i].name))
        subject.needs[i].least = static_cast<std::int64_t>(size.as_double());
    }
  };
  const Problem smallest = halved(ProbeSizes::to_a_few), ones = halved(ProbeSizes::to_one);
  const std::vector<Verdict> at_few = probe(smallest, alike), at_one = probe(ones, alike);
  for (std::size_t i = 0; i < alike.size(); ++i) {
    alike[i]->fails_when_small |= at_few[i] == Verdict::fail;
    if (at_one[i] == Verdict::fail) bound(*alike[i], smallest, ones);
  }
  std::erase_if(alike, [](const Subject* subject) { return !subject->fails_when_small; });
  for (int times = 1; !alike.empty() && halved(times - 1) != smallest; ++times) {
    const Subjects tried = alike;
    const std::vector<Verdict> half = probe(halved(times), tried),
                               awkward = probe(halved(times, 1), tried);
    for (std::size_t i = 0; i < tried.size(); ++i) {
      if (half[i] != Verdict::fail && awkward[i] != Verdict::fail) continue;
      bound(*tried[i], halved(times - 1), halved(times));
      std::erase(alike, tried[i]);
    }
  }
  for (Subject* unexplained : alike) bound(*unexplained, tuned_.problem(), smallest);
}

// No need says that a size must not be round, so such a variant stays where it was tuned.
void NeedsFinder::try_round_sizes(const Subjects& alike) {
  for (Subject* subject : having(Verdict::fail, sizes_.round(alike.front()->needs), alike))
    hold_to_tuned_sizes(*subject);
}

// One size is doubled, with the others tiny. What a block or shared memory holds is often a power
// of two, so that is the first guess at a limit. A variant that fails at each guess minds the
// proportions, which no need can say.
void NeedsFinder::find_most(std::size_t size, const Subjects& alike) {
  const Limits limits = alike.front()->needs;
  const auto& [name, tuned, least, greatest, is_compiled_in, gives_a_shape] = sizes_[size];
  if (!sizes_.is_free(size, limits) || tuned <= 0) return;
  const std::int64_t unit = unit_of(limits[size]);
  const auto at = [&](std::int64_t value) {
    Problem problem = sizes_.cut_to(limits, ProbeSizes::tiny_size);
    problem.set(sizes_[size].name, value / unit * unit);
    return problem;
  };
  const std::int64_t beyond = limits[size].most.value_or(2 * greatest + unit);
  if (!sizes_.is_affordable(at(beyond))) return;
  Subjects limited = having(Verdict::fail, at(beyond), alike);
  const auto power = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(greatest));
  for (const std::int64_t most : {power, greatest, tuned}) {
    for (Subject* subject : most < beyond ? having(Verdict::pass, at(most), limited) : Subjects{}) {
      subject->needs[size].most = most;
      std::erase(limited, subject);
    }
  }
  for (Subject* subject : limited) hold_to_tuned_sizes(*subject);
}

// A small number that gives no shape often chooses among a few cases, and each has its own code.
void NeedsFinder::try_small_values(std::size_t size, const Subjects& alike) {
  constexpr std::int64_t most_cases = 8;
  const Limits limits = alike.front()->needs;
  const ProbeSizes::Size& value = sizes_[size];
  if (value.gives_a_shape || !sizes_.is_free(size, limits)) return;
  Problem problem = sizes_.neighbour(limits, 0, true);
  for (std::int64_t other = 0; other < (value.tuned < most_cases ? most_cases : 1); ++other) {
    if (!limits[size].allows(other)) continue;
    problem.set(value.name, other);
    for (Subject* subject : having(Verdict::fail, problem, alike)) {
      Needs::Size& need = subject->needs[size];
      if (other < value.tuned) need.least = other + 1;
      if (other > value.tuned) need.most = std::min(other - 1, need.most.value_or(other));
    }
  }
}

void NeedsFinder::try_other_values(const std::string& name, const Subjects& alike) {
  if (sizes_.is_compiled_in(name)) return;
  const Value& tuned = tuned_.problem().at(name);
  const double number = tuned.as_double();
  const std::vector<Value> others =
      tuned.is_bool() ? std::vector<Value>{!tuned.as_bool()}
                      : std::vector<Value>{0.0, 1.0, 3.25 * std::abs(number) + 0.375,
                                           -0.625 * std::abs(number) - 0.25};
  Subjects passing = tuned.is_integer() ? Subjects{} : alike;
  Problem problem = sizes_.neighbour(alike.front()->needs, 0, true);
  for (const Value& other : others) {
    problem.set(name, other);
    passing = having(Verdict::pass, problem, passing);
  }
  for (Subject* subject : passing) subject->takes_other_values.insert(name);
}

Needs NeedsFinder::conclude(const Subject& subject) const {
  Needs needs{true, subject.needs, subject.needs_alignment};
  const std::set<std::string> deciding = probes_.values_behind_unseen_steps(subject.variant);
  for (const Problem& problem : probes_.passed_by(subject.variant)) {
    double product = 1;
    for (Needs::Size& need : needs.sizes) {
      const auto size = static_cast<std::int64_t>(problem.at(need.name).as_double());
      const auto [least, most] = need.checked_between.value_or(std::pair(size, size));
      need.checked_between = {std::min(least, size), std::max(most, size)};
      product *= std::max(std::abs(static_cast<double>(size)), 1.0);
    }
    needs.checked_product = std::max(needs.checked_product, product);
  }
  for (std::size_t i = 0; i < sizes_.count(); ++i) {
    Needs::Size& need = needs.sizes[i];
    if (deciding.contains(need.name)) need.checked_multiple = 0;
    // Below the smallest buffers there are only empty ones, which leave nothing to get wrong.
    if (sizes_[i].gives_a_shape && need.checked_between->first == 1)
      need.checked_between->first = 0;
  }
  for (const std::string& name : sizes_.unvaried()) {
    if (!subject.takes_other_values.contains(name) || deciding.contains(name))
      needs.sizes.push_back({.name = name, .checked_multiple = 0});
  }
  return needs;
}

// A GPU takes a second to report a fault on all its multiprocessors, and a tenth for a few, so a
// tiny size comes first. Many a kernel takes to wide loads only where the size is round.
void NeedsFinder::find_alignment(const Subjects& all) {
  const auto try_at = [&](const Problem& problem, Subjects subjects) {
    std::erase_if(subjects, [&](const Subject* each) {
      return each->needs_alignment ||
             (problem != tuned_.problem() && probes_.has_given_up(each->variant));
    });
    const std::vector<Verdict> aligned = probe(problem, subjects);
    Subjects right;  // the slowest first, as the likeliest to pass
    for (std::size_t i = subjects.size(); i-- > 0;) {
      if (aligned[i] == Verdict::pass) right.push_back(subjects[i]);
      if (aligned[i] == Verdict::fail) hold_to_tuned_sizes(*subjects[i]);
    }
    const std::vector<Verdict> verdicts =
        probes_.misaligned(problem, variants_of(right), Probe::Pointers::misaligned);
    for (std::size_t i = 0; i < right.size(); ++i)
      right[i]->needs_alignment = verdicts[i] == Verdict::fail;
  };
  std::vector<Limits> limits;
  std::ranges::transform(all, std::back_inserter(limits), &Subject::needs);
  const Problem tiny = sizes_.tiny(limits);
  if (tiny != tuned_.problem()) try_at(tiny, all);
  try_at(tuned_.problem(), all);
  for (const Subjects& alike : group_alike(all)) {
    const Problem round = sizes_.round(alike.front()->needs);
    if (round != tuned_.problem()) try_at(round, alike);
  }
}

std::vector<Needs> NeedsFinder::find(const Variants& variants) {
  std::deque<Subject> storage;
  Subjects all;
  for (const Configuration& variant : variants) {
    if (found_.contains(variant.key())) continue;
    all.push_back(&storage.emplace_back(Subject{variant}));
    for (const ProbeSizes::Size& size : sizes_.all()) all.back()->needs.push_back({size.name});
  }
  const Subjects needy = all.empty() ? all : failing_neighbours(all, true);
  Subjects plainly_needy, hiding;
  std::ranges::partition_copy(needy, std::back_inserter(hiding), std::back_inserter(plainly_needy),
                              &Subject::hides_remainder);
  for (std::size_t size = 0; size < sizes_.count(); ++size) {
    const bool is_compiled_in = sizes_[size].is_compiled_in;
    search_one_value(size, is_compiled_in ? all : plainly_needy, tuned_.problem());
    if (!is_compiled_in)
      search_one_value(size, hiding, sizes_.neighbour(Limits(sizes_.count()), 0, true));
  }
  confirm(needy);
  for (const Subjects& alike : group_alike(all)) find_least(alike);
  for (const Subjects& alike : group_alike(all)) try_round_sizes(alike);
  for (std::size_t size = 0; size < sizes_.count(); ++size) {
    for (const Subjects& alike : group_alike(all)) find_most(size, alike);
  }
  for (std::size_t size = 0; size < sizes_.count(); ++size) {
    for (const Subjects& alike : group_alike(all)) try_small_values(size, alike);
  }
  for (const Subjects& alike : group_alike(all)) {
    for (const std::string& name : sizes_.unvaried()) try_other_values(name, alike);
    // A pass here widens the product of the sizes that counts as checked.
    if (const Problem doubled = sizes_.doubled(alike.front()->needs);
        sizes_.count() > 1 && sizes_.is_affordable(doubled))
      probe(doubled, alike);
  }
  // Last, since a fault then costs no new worker.
  // A rewrite widens an access only where it says so, so its original tells the rest.
  Subjects originals = all;
  std::erase_if(originals, [](const Subject* each) { return is_rewritten(each->variant); });
  if (std::ranges::any_of(tuned_.space().arguments, may_need_alignment)) find_alignment(originals);

  for (const Subject* subject : all) found_[subject->variant.key()] = conclude(*subject);
  std::vector<Needs> needs;
  for (const Configuration& variant : variants) needs.push_back(found_.at(variant.key()));
  return needs;
}

bool NeedsFinder::takes_any_size(const Configuration& variant) const {
  return std::ranges::all_of(found_.at(variant.key()).sizes, [&](const Needs::Size& need) {
    return (!need.restricts() && need.checked_multiple <= 1) || sizes_.is_compiled_in(need.name) ||
           std::ranges::count(sizes_.unvaried(), need.name) > 0;
  });
}

std::optional<Configuration> NeedsFinder::first_without_needs(Variants variants, bool of_pointers) {
  const auto keep_passing = [&](const std::vector<Verdict>& verdicts) {
    Variants passing;
    for (std::size_t i = 0; i < variants.size(); ++i) {
      if (verdicts[i] == Verdict::pass) passing.push_back(variants[i]);
    }
    variants = std::move(passing);
  };
  if (of_pointers)
    keep_passing(
        probes_.misaligned(tuned_.problem(), variants, Probe::Pointers::misaligned_safely));
  keep_passing(probes_.at(sizes_.neighbour(Limits(sizes_.count()), 1, false), variants));
  return variants.empty() ? std::nullopt : std::optional(variants.front());
}

}  // namespace varitune
