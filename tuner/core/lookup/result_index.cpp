#include "core/lookup/result_index.hpp"

#include <algorithm>
#include <cmath>

#include "core/space/automatic.hpp"
#include "core/variant/evaluate.hpp"

namespace varitune {
namespace {

/// Its variants then won or failed by chance.
bool launches_nothing(const Space& space, const DeviceInfo& device, const Result& result) {
  if (result.ranking.empty() ? result.failed.empty() : result.ranking.front().resources.threads > 0)
    return false;
  try {
    const Scope scope = space.scope(
        space.complete(result.problem), device,
        result.ranking.empty() ? result.failed.front() : result.ranking.front().parameters);
    const Variant variant = outline_variant(space, scope);
    return std::ranges::all_of(variant.steps, [](const Step& step) {
      return !step.clear.empty() || volume(step.grid(1)) == 0;
    });
  } catch (const InputError&) {
    return false;  // the space has changed since
  }
}

/// By the name alone, since a stored file may have automatic parameters that are not known here.
bool parameters_assume_separate(const Configuration& parameters) {
  return std::any_of(parameters.begin(), parameters.end(), [](const Values::Entry& entry) {
    return is_automatic(entry.first) && entry.first.ends_with(".restrict");
  });
}

/// A winner is taken to lose half of its speed at eight times its size, so being r times as slow
/// counts as being tuned r³ times as far away. Within a factor of two, the nearer result decides.
void add_handicap(ResultIndex::Source& source, ResultIndex::VariantId variant,
                  const Timing& timing) {
  const double best_us = source.result->ranking.front().timing.time_us;
  if (best_us > 0 && timing.time_us > 2 * best_us)
    source.handicaps.emplace_back(variant, std::pow(3 * std::log(timing.time_us / best_us), 2));
}

bool has_same_strings(const ResultIndex::Source& a, const ResultIndex::Source& b) {
  return std::ranges::equal(a.values, b.values, [](const Value* x, const Value* y) {
    return !x || !y || !x->is_string() || *x == *y;
  });
}

}  // namespace

double log_size(const Value& value) {
  return value.is_string() ? 0 : std::log1p(std::abs(value.as_double()));
}

ResultIndex::ResultIndex(const Space& space, std::vector<Winners> files,
                         const std::optional<std::string>& fingerprint)
    : winners(std::move(files)) {
  for (const auto& [name, value] : space.problems.front()) names.push_back(name);
  for (std::size_t file = 0; file < winners.size(); ++file) {
    const std::string current = fingerprint.value_or(winners[file].fingerprint);
    for (const Result& result : winners[file].results) {
      add(space, file, result, nullptr, result.fingerprint != current);
    }
    for (const Rule& rule : winners[file].rules) {
      add(space, file, rule.result, &rule, rule.result.fingerprint != current);
    }
  }
  for (const Source& source : sources) {
    for (const Configuration& wrong : source.result->incorrect) {
      const VariantId id = add(wrong);
      variants[id].incorrect_in.push_back(&source);
    }
    for (std::size_t i = 0; i < source.ranking.size(); ++i) {
      note_needs(source, source.result->ranking[i].needs, variants[source.ranking[i]]);
    }
  }
}

void ResultIndex::add(const Space& space, std::size_t file, const Result& result, const Rule* rule,
                      bool stale) {
  Source source{file,
                &result,
                rule,
                stale,
                result.why_withheld(space).has_value(),
                !rule && launches_nothing(space, winners[file].device, result),
                view_of(space, result.problem)};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const double at = source.values[i] ? log_size(*source.values[i]) : 0;
    const bool is_computed = rule && std::ranges::count(rule->computed, names[i]) > 0;
    source.bounds.push_back(is_computed ? std::pair(0.0, HUGE_VAL) : std::pair(at, at));
  }
  for (const Extent& extent : rule ? rule->extents : std::vector<Extent>{}) {
    const std::optional<std::size_t> position = position_of(extent.name);
    if (!position) return;  // the space no longer has that value
    source.ranged.push_back(*position);
    source.bounds[*position] = {log_size(extent.low), log_size(extent.high)};
  }
  for (const Finalist& finalist : result.ranking)
    source.ranking.push_back(add(finalist.parameters));
  for (const Configuration& failed : result.failed) source.failed.push_back(add(failed));
  if (result.baseline) source.baseline = add(result.baseline->parameters);
  // A rule's variants were timed at different sizes.
  for (std::size_t i = 0; !rule && i < result.ranking.size(); ++i)
    add_handicap(source, source.ranking[i], result.ranking[i].timing);
  if (!rule && !result.ranking.empty() && result.baseline)
    add_handicap(source, *source.baseline, result.baseline->timing);
  sources.push_back(std::move(source));
}

void ResultIndex::note_needs(const Source& source, const Needs& needs, Variant& variant) {
  any_needs_alignment |= needs.aligned;
  variant.passes_now |= !source.stale && source.result->validated;
  for (const Values::Entry& scalar : needs.scalars) {
    if (std::ranges::count(fixed_scalars, scalar) == 0) fixed_scalars.push_back(scalar);
  }
  if (std::ranges::any_of(needs.sizes,
                          [](const Needs::Size& size) { return size.least || size.most; }))
    variant.bounds.push_back({&source, &needs});
  const auto multiples = [](const Needs& of) {
    std::vector<std::pair<std::string_view, std::int64_t>> all;
    for (const Needs::Size& size : of.sizes) {
      if (size.multiple > 1) all.emplace_back(size.name, size.multiple);
    }
    return all;
  };
  const auto is_same = [&](const Finding& known) {
    return known.source->file == source.file &&
           known.source->result->fingerprint == source.result->fingerprint &&
           known.needs->aligned == needs.aligned && multiples(*known.needs) == multiples(needs) &&
           has_same_strings(*known.source, source);
  };
  if ((needs.aligned || !multiples(needs).empty()) &&
      std::ranges::none_of(variant.needs, is_same)) {
    variant.needs.push_back({&source, &needs});
  }
}

ResultIndex::VariantId ResultIndex::add(const Configuration& parameters) {
  const auto [entry, is_new] = ids_.try_emplace(parameters.key(), variants.size());
  if (is_new) variants.push_back({parameters, parameters_assume_separate(parameters)});
  return entry->second;
}

std::optional<ResultIndex::VariantId> ResultIndex::find(const Configuration& parameters) const {
  const auto entry = ids_.find(parameters.key());
  return entry == ids_.end() ? std::nullopt : std::optional(entry->second);
}

// Scalars count only by whether they have a value that some variant needs, since they may change
// at every launch.
std::string ResultIndex::key_of(const LaunchFacts& facts) const {
  std::string key = std::string(facts.aligned ? "" : "!") + (facts.overlaps_otherwise ? "&" : "");
  for (const auto& [output, input] : facts.in_place)
    key.append("\n").append(output).append("=").append(input);
  if (facts.scalars.empty()) return key;
  key += '\n';
  for (const auto& [name, value] : fixed_scalars) {
    const Value* given = facts.scalars.find(name);
    key += given && *given != value ? '0' : '1';
  }
  return key;
}

std::optional<std::size_t> ResultIndex::position_of(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

}  // namespace varitune
