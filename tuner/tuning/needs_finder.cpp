#include "tuning/needs_finder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <numeric>

namespace varitune {
namespace {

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

bool gives_a_shape(const Space& space, const std::string& name) {
  const auto reads_it = [&](const Expression& extent) {
    return std::ranges::count(space.problem_values_read(extent), name) > 0;
  };
  return std::ranges::any_of(space.arguments, [&](const spec::Argument& each) {
    return each.as<spec::Buffer>() && std::ranges::any_of(each.buffer().shape, reads_it);
  });
}

std::int64_t unit_of(const Needs::Size& need) {
  return std::max(need.multiple, need.checked_multiple);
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

}  // namespace

NeedsFinder::NeedsFinder(const Instance& tuned, ProblemData* data, Probes::Hold hold)
    : tuned_(tuned), probes_(tuned, data, std::move(hold)) {}

void NeedsFinder::find_sizes(const Variants& variants) {
  const Space& space = tuned_.space();
  std::set<std::string> compiled_in;
  const auto note = [&](const Expression& expression) {
    for (const std::string& name : space.problem_values_read(expression)) compiled_in.insert(name);
  };
  for (const Configuration& variant : variants) {
    const std::vector<Program::Macro> macros = tuned_.variant(variant).program.macros;
    for (const spec::Define& define : space.defines) {
      if (std::ranges::count(macros, define.name, &Program::Macro::name) > 0) note(define.value);
    }
  }
  std::vector<std::string> texts = space.options;
  for (const spec::Step& step : space.launch.steps) texts.push_back(step.entry);
  for (const std::string& text : texts) {
    for (const std::string& name : placeholders(text)) note({name, space.file});
  }
  sizes_.clear();
  unvaried_.clear();
  for (const auto& [name, value] : tuned_.problem()) {
    if (value.is_string()) continue;
    const double number = value.as_double();
    const bool is_size = value.is_integer() || (value.is_real() && number == std::floor(number) &&
                                                gives_a_shape(space, name));
    if (!is_size || std::abs(number) > 0x1p52) {
      unvaried_.push_back(name);
      continue;
    }
    Size& size = sizes_.emplace_back(
        Size{name, static_cast<std::int64_t>(number), 1, compiled_in.contains(name)});
    for (const ProblemRange& range : space.ranges) {
      const auto extent = std::ranges::find(range.extents, name, &Extent::name);
      if (extent != range.extents.end() && extent->holds(value))
        size.least = std::max<std::int64_t>(extent->low, 1);
    }
  }
}

std::vector<Probes::Verdict> NeedsFinder::probe(const Problem& problem, const Subjects& subjects) {
  return probes_.at(problem, variants_of(subjects));
}

/// Whether a value changes along with the others.
bool NeedsFinder::is_free(std::size_t size, const Limits& limits) const {
  return !sizes_[size].is_compiled_in && limits[size].checked_multiple > 0 &&
         !(limits[size].least && limits[size].most);
}

// Only the remainder makes a size awkward, so `small` puts that on a size which is quick to run.
Problem NeedsFinder::neighbour(const Limits& limits, std::int64_t offset, bool small) const {
  const auto large =
      std::ranges::count_if(sizes_, [](const Size& size) { return size.tuned > 64; });
  const std::int64_t quick = large <= 1 ? 1024 : large == 2 ? 128 : 64;
  Problem problem = tuned_.problem();
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    if (!is_free(i, limits)) continue;
    const std::int64_t unit = unit_of(limits[i]), tuned = sizes_[i].tuned;
    const auto units = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(quick / unit));
    const std::int64_t shrunk = unit * std::max<std::int64_t>(units, 64);
    const bool shrinks = small && 2 * shrunk <= tuned && shrunk > sizes_[i].least;
    const std::int64_t base = shrinks ? shrunk : tuned;
    // The steps differ, so that sizes which were equal no longer are. No tile divides all of them.
    constexpr std::array<std::int64_t, 6> first_steps{1, 7, 11, 13, 17, 19};
    const std::int64_t odd = offset == 1 ? first_steps[i % first_steps.size()] : i % 2 == 0 ? 1 : 3;
    std::int64_t step = unit * odd * std::min(offset, std::max<std::int64_t>(4, base / unit / 2));
    if (limits[i].most && !shrinks) step = -std::abs(step);
    if (step > 0 || base + step >= sizes_[i].least) problem.set(sizes_[i].name, base + step);
  }
  return problem;
}

/// Sizes that every likely tile divides. Those that are so already stay.
Problem NeedsFinder::round_problem(const Limits& limits) const {
  const Problem small = neighbour(limits, 0, true);
  Problem problem = tuned_.problem();
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    if (!is_free(i, limits) || sizes_[i].tuned <= 0) continue;
    const std::int64_t unit = unit_of(limits[i]), least = limits[i].least.value_or(0);
    const auto from =
        std::max(static_cast<std::int64_t>(small.at(sizes_[i].name).as_double()), least);
    auto round = unit * static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(from / unit));
    if (round > limits[i].most.value_or(round)) round /= 2;
    if (round >= std::max(least, unit) && sizes_[i].tuned % round != 0)
      problem.set(sizes_[i].name, round);
  }
  return problem;
}

// A sum that drops a few of a million terms is within its tolerance, and of a thousand it is not.
bool NeedsFinder::fails_for_remainder(Subject* subject, std::int64_t offset) {
  const auto verdict_at = [&](std::int64_t off) {
    return probe(neighbour(subject->needs, off, true), {subject}).front();
  };
  return verdict_at(0) == Verdict::pass && verdict_at(std::abs(offset)) == Verdict::fail;
}

NeedsFinder::Subjects NeedsFinder::failing_neighbours(const Subjects& alike, bool unknown_fails) {
  Subjects passing = alike, failing;
  const Limits limits = alike.front()->needs;
  for (const std::int64_t offset : {1, 2, 4, 8, 16, 32, -1}) {
    const std::vector<Verdict> quick = probe(neighbour(limits, offset, offset != 1), passing);
    Subjects doubtful;
    std::vector<Verdict> doubts;
    for (std::size_t i = 0; i < passing.size(); ++i) {
      if (quick[i] == Verdict::pass) continue;
      doubtful.push_back(passing[i]);
      doubts.push_back(quick[i]);
    }
    const std::vector<Verdict> full = probe(neighbour(limits, offset, false), doubtful);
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
  return failing;
}

// A size at which the variant is right is a multiple of what it needs, so the least divisor of that
// by which it can be off is the need.
void NeedsFinder::search_one_value(std::size_t size, Subjects subjects, const Problem& start) {
  const auto& [name, tuned, least, is_compiled_in] = sizes_[size];
  const auto right = static_cast<std::int64_t>(start.at(name).as_double());
  std::set<const Subject*> failed;
  // That would take compiles, and a caller that tunes on demand will tune such a size anyway.
  const bool is_left_unchecked = is_compiled_in && !tuned_.bundle().given.origin.empty();
  for (const std::int64_t direction : {1, -1}) {
    if (is_left_unchecked) break;
    const std::set<const Subject*> failed_above = failed;
    std::set<const Subject*> failed_here;
    int refusals_left = is_compiled_in ? 1 : 12;
    for (const std::int64_t divisor : small_divisors(right)) {
      Problem problem = start;
      problem.set(name, right + direction * divisor);
      if (subjects.empty() || refusals_left == 0 || (direction < 0 && right - divisor < least))
        break;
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
      for (std::size_t i = 0; i < sizes_.size(); ++i) {
        const std::int64_t twice = 2 * unit_of(before[i]);
        if (!is_free(i, before) || sizes_[i].tuned % twice != 0 ||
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
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    if (is_free(i, subject.needs))
      subject.needs[i] = {sizes_[i].name, 1, sizes_[i].tuned, sizes_[i].tuned};
  }
}

// Where the smallest sizes fail, the sizes are halved until they first do.
void NeedsFinder::find_least(Subjects alike) {
  const Limits limits = alike.front()->needs;
  constexpr int all_the_way = 61, to_one = 62;
  const auto halved = [&](int times, std::int64_t units_more = 0) {
    Problem problem = tuned_.problem();
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      if (!is_free(i, limits)) continue;
      const std::int64_t unit = unit_of(limits[i]), few = times == to_one ? 1 : 3 + 2 * (i % 2);
      const std::int64_t size = std::max({sizes_[i].tuned >> times, sizes_[i].least, few});
      problem.set(sizes_[i].name,
                  std::min(sizes_[i].tuned, ((size + unit - 1) / unit + units_more) * unit));
    }
    return problem;
  };
  const auto bound = [&](Subject& subject, const Problem& passed, const Problem& failed) {
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      const Value& size = passed.at(sizes_[i].name);
      if (size != failed.at(sizes_[i].name))
        subject.needs[i].least = static_cast<std::int64_t>(size.as_double());
    }
  };
  const Problem smallest = halved(all_the_way);
  const std::vector<Verdict> at_few = probe(smallest, alike), at_one = probe(halved(to_one), alike);
  for (std::size_t i = 0; i < alike.size(); ++i) {
    alike[i]->fails_when_small |= at_few[i] == Verdict::fail;
    if (at_one[i] == Verdict::fail) bound(*alike[i], smallest, halved(to_one));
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
  const std::vector<Verdict> verdicts = probe(round_problem(alike.front()->needs), alike);
  for (std::size_t i = 0; i < alike.size(); ++i) {
    if (verdicts[i] == Verdict::fail) hold_to_tuned_sizes(*alike[i]);
  }
}

/// Sizes of a block or a few, within the needs of all.
Problem NeedsFinder::tiny_problem(const Subjects& all) const {
  constexpr std::int64_t largest_unit = 1 << 30;
  Problem problem = tuned_.problem();
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    std::int64_t unit = 16, least = sizes_[i].least;
    for (const Subject* each : all) {
      unit = std::min(std::lcm(unit, std::max<std::int64_t>(unit_of(each->needs[i]), 1)),
                      largest_unit);
      least = std::max(
          least, is_free(i, each->needs) ? each->needs[i].least.value_or(0) : sizes_[i].tuned);
    }
    problem.set(sizes_[i].name, std::min(sizes_[i].tuned, (least + unit - 1) / unit * unit));
  }
  return problem;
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
  const Problem tiny = tiny_problem(all);
  if (tiny != tuned_.problem()) try_at(tiny, all);
  try_at(tuned_.problem(), all);
  for (const Subjects& alike : group_alike(all)) {
    const Problem round = round_problem(alike.front()->needs);
    if (round != tuned_.problem()) try_at(round, alike);
  }
}

std::vector<Needs> NeedsFinder::find(const Variants& variants) {
  if (found_.empty()) find_sizes(variants);
  std::deque<Subject> storage;
  Subjects all;
  for (const Configuration& variant : variants) {
    if (found_.contains(variant.key())) continue;
    all.push_back(&storage.emplace_back(Subject{variant}));
    for (const Size& size : sizes_) all.back()->needs.push_back({size.name});
  }
  const Subjects needy = all.empty() ? all : failing_neighbours(all, true);
  Subjects plainly_needy, hiding;
  std::ranges::partition_copy(needy, std::back_inserter(hiding), std::back_inserter(plainly_needy),
                              &Subject::hides_remainder);
  for (std::size_t size = 0; size < sizes_.size(); ++size) {
    const bool is_compiled_in = sizes_[size].is_compiled_in;
    search_one_value(size, is_compiled_in ? all : plainly_needy, tuned_.problem());
    if (!is_compiled_in) search_one_value(size, hiding, neighbour(Limits(sizes_.size()), 0, true));
  }
  confirm(needy);
  for (const Subjects& alike : group_alike(all)) find_least(alike);
  for (const Subjects& alike : group_alike(all)) try_round_sizes(alike);
  // Last, since a fault then costs no new worker.
  if (std::ranges::any_of(tuned_.space().arguments, may_need_alignment)) find_alignment(all);

  for (Subject* subject : all) {
    const std::set<std::string> deciding = probes_.values_behind_unseen_steps(subject->variant);
    for (Needs::Size& need : subject->needs) {
      if (deciding.contains(need.name)) need.checked_multiple = 0;
    }
    std::erase_if(subject->needs,
                  [](const Needs::Size& need) { return need == Needs::Size{need.name}; });
    for (const std::string& name : unvaried_)
      subject->needs.push_back({.name = name, .checked_multiple = 0});
    found_[subject->variant.key()] = {true, subject->needs, subject->needs_alignment};
  }
  std::vector<Needs> needs;
  for (const Configuration& variant : variants) needs.push_back(found_.at(variant.key()));
  return needs;
}

bool NeedsFinder::takes_any_size(const Configuration& variant) const {
  return std::ranges::all_of(found_.at(variant.key()).sizes, [&](const Needs::Size& need) {
    return (!need.restricts() && need.checked_multiple <= 1) ||
           std::ranges::find(sizes_, need.name, &Size::name)->is_compiled_in;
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
  keep_passing(probes_.at(neighbour(Limits(sizes_.size()), 1, false), variants));
  return variants.empty() ? std::nullopt : std::optional(variants.front());
}

}  // namespace varitune
