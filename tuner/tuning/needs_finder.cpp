#include "tuning/needs_finder.hpp"

#include <algorithm>
#include <deque>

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
  for (const auto& [name, value] : tuned_.problem()) {
    if (!value.is_integer() || std::abs(value.as_double()) > 0x1p52) continue;
    Size& size = sizes_.emplace_back(Size{name, value.as_int(), 1, compiled_in.contains(name)});
    for (const ProblemRange& range : space.ranges) {
      const auto extent = std::ranges::find(range.extents, name, &Extent::name);
      if (extent != range.extents.end() && extent->holds(value))
        size.least = std::max<std::int64_t>(extent->low, 1);
    }
  }
}

std::vector<Probes::Verdict> NeedsFinder::probe(const Problem& problem, const Subjects& subjects) {
  Variants variants;
  for (const Subject* subject : subjects) variants.push_back(subject->variant);
  return probes_.at(problem, variants);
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
    const std::int64_t unit = std::max(limits[i].multiple, limits[i].checked_multiple),
                       tuned = sizes_[i].tuned;
    const bool shrinks = small && 2 * quick * unit <= tuned && quick * unit > sizes_[i].least;
    const std::int64_t base = shrinks ? quick * unit : tuned;
    // The steps differ, so that sizes which were equal no longer are. No tile divides all of them.
    constexpr std::array<std::int64_t, 6> first_steps{1, 7, 11, 13, 17, 19};
    const std::int64_t odd = offset == 1 ? first_steps[i % first_steps.size()] : i % 2 == 0 ? 1 : 3;
    std::int64_t step = unit * odd * std::min(offset, std::max<std::int64_t>(4, base / unit / 2));
    if (limits[i].most && !shrinks) step = -std::abs(step);
    if (step > 0 || base + step >= sizes_[i].least) problem.set(sizes_[i].name, base + step);
  }
  return problem;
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
      const bool is_wrong =
          full[i] == Verdict::fail || (full[i] == Verdict::unknown && doubts[i] == Verdict::fail);
      if (is_wrong || (full[i] == Verdict::unknown && unknown_fails && offset == 1)) {
        failing.push_back(doubtful[i]);
        std::erase(passing, doubtful[i]);
      }
      doubtful[i]->fails_when_small |= full[i] == Verdict::pass && doubts[i] == Verdict::fail;
    }
  }
  return failing;
}

// The tuned size is a multiple of what the variant needs, so the least divisor of it by which it
// can be off is that need.
void NeedsFinder::search_one_value(std::size_t size, Subjects subjects) {
  const auto& [name, tuned, least, is_compiled_in] = sizes_[size];
  std::set<const Subject*> failed;
  // That would take compiles, and a caller that tunes on demand will tune such a size anyway.
  const bool is_left_unchecked = is_compiled_in && !tuned_.bundle().given.origin.empty();
  for (const std::int64_t direction : {1, -1}) {
    if (is_left_unchecked) break;
    const std::set<const Subject*> failed_above = failed;
    std::set<const Subject*> failed_here;
    int refusals_left = is_compiled_in ? 1 : 12;
    for (const std::int64_t divisor : small_divisors(tuned)) {
      Problem problem = tuned_.problem();
      problem.set(name, tuned + direction * divisor);
      if (subjects.empty() || refusals_left == 0 || (direction < 0 && tuned - divisor < least))
        break;
      const Subjects tried = subjects;
      const std::vector<Verdict> verdicts = probe(problem, tried);
      refusals_left -= probes_.was_refused(problem);
      for (std::size_t i = 0; i < tried.size(); ++i) {
        if (verdicts[i] == Verdict::fail) failed_here.insert(tried[i]);
        if (verdicts[i] != Verdict::pass) continue;
        Needs::Size& need = tried[i]->needs[size];
        (failed_here.contains(tried[i]) ? need.multiple : need.checked_multiple) = divisor;
        if (failed_above.contains(tried[i])) need.most = tuned;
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
        const std::int64_t twice = 2 * std::max(before[i].multiple, before[i].checked_multiple);
        if (!is_free(i, before) || sizes_[i].tuned % twice != 0 ||
            twice > std::abs(sizes_[i].tuned))
          continue;
        subject->needs[i].multiple = twice;
        subject->needs[i].checked_multiple = 1;
        can_tighten = true;
      }
      for (std::size_t i = 0; i < sizes_.size() && !can_tighten; ++i) {
        if (is_free(i, before))
          subject->needs[i] = {sizes_[i].name, 1, sizes_[i].tuned, sizes_[i].tuned};
      }
      if (can_tighten) subjects.push_back(subject);
    }
  }
}

// Where the smallest sizes fail, the sizes are halved until they first do.
void NeedsFinder::find_least(Subjects alike) {
  const Limits limits = alike.front()->needs;
  const auto halved = [&](int times) {
    Problem problem = tuned_.problem();
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      const std::int64_t unit = std::max(limits[i].multiple, limits[i].checked_multiple);
      const std::int64_t smallest = std::max<std::int64_t>(sizes_[i].least, 3 + 2 * (i % 2));
      const std::int64_t size = std::max(sizes_[i].tuned >> times, smallest);
      if (is_free(i, limits))
        problem.set(sizes_[i].name, std::min(sizes_[i].tuned, (size + unit - 1) / unit * unit));
    }
    return problem;
  };
  constexpr int all_the_way = 62;
  const std::vector<Verdict> smallest = probe(halved(all_the_way), alike);
  for (std::size_t i = 0; i < alike.size(); ++i)
    alike[i]->fails_when_small |= smallest[i] == Verdict::fail;
  std::erase_if(alike, [](const Subject* subject) { return !subject->fails_when_small; });
  for (int times = 1; !alike.empty() && halved(times - 1) != halved(all_the_way); ++times) {
    const Subjects tried = alike;
    const std::vector<Verdict> verdicts = probe(halved(times), tried);
    for (std::size_t i = 0; i < tried.size(); ++i) {
      if (verdicts[i] != Verdict::fail) continue;
      for (std::size_t size = 0; size < sizes_.size(); ++size) {
        const Value passed = halved(times - 1).at(sizes_[size].name);
        if (passed != halved(times).at(sizes_[size].name))
          tried[i]->needs[size].least = passed.as_int();
      }
      std::erase(alike, tried[i]);
    }
  }
}

std::vector<Needs> NeedsFinder::find(const Variants& variants) {
  if (found_.empty()) find_sizes(variants);
  std::deque<Subject> storage;
  Subjects all;
  Variants untried;
  for (const Configuration& variant : variants) {
    if (found_.contains(variant.key())) continue;
    untried.push_back(variant);
    all.push_back(&storage.emplace_back(Subject{variant}));
    for (const Size& size : sizes_) all.back()->needs.push_back({size.name});
  }
  const Subjects needy = all.empty() ? all : failing_neighbours(all, true);
  for (std::size_t size = 0; size < sizes_.size(); ++size)
    search_one_value(size, sizes_[size].is_compiled_in ? all : needy);
  confirm(needy);
  for (const Subjects& alike : group_alike(all)) find_least(alike);

  // Last, since a fault then costs no new worker.
  const bool has_pointers = std::ranges::any_of(tuned_.space().arguments, may_need_alignment);
  const std::vector<Verdict> misaligned =
      probes_.misaligned(has_pointers ? untried : Variants{}, Probe::Pointers::misaligned);
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::erase_if(all[i]->needs,
                  [](const Needs::Size& need) { return need == Needs::Size{need.name}; });
    found_[untried[i].key()] = {true, all[i]->needs,
                                has_pointers && misaligned[i] == Verdict::fail};
  }
  std::vector<Needs> needs;
  for (const Configuration& variant : variants) needs.push_back(found_.at(variant.key()));
  return needs;
}

bool NeedsFinder::takes_any_size(const Configuration& variant) const {
  return std::ranges::all_of(found_.at(variant.key()).sizes, [&](const Needs::Size& need) {
    return std::ranges::find(sizes_, need.name, &Size::name)->is_compiled_in ||
           (!need.restricts() && need.checked_multiple <= 1);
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
  if (of_pointers) keep_passing(probes_.misaligned(variants, Probe::Pointers::misaligned_safely));
  keep_passing(probes_.at(neighbour(Limits(sizes_.size()), 1, false), variants));
  return variants.empty() ? std::nullopt : std::optional(variants.front());
}

}  // namespace varitune
