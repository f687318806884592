#include "core/lookup/offers.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/store/known_failures.hpp"
#include "core/support/random.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

/// The problem's value, where a stored problem that lacks it counts as having 0.
bool is_same_value(const Value& asked, const Value* stored) {
  return asked == (stored ? *stored : Value());
}

double squared_gap(double at, const std::pair<double, double>& bounds) {
  const double gap = at - std::clamp(at, bounds.first, bounds.second);
  return gap * gap;
}

}  // namespace

DeviceView::DeviceView(const ResultIndex& index, const DeviceInfo& device) : index_(index) {
  const std::string slug = device.slug();
  for (const Winners& winners : index.winners) {
    const DeviceInfo& other = winners.device;
    const double apart = std::abs(std::log1p(device.sm_count) - std::log1p(other.sm_count));
    // The CPU's times say nothing of a GPU, nor the other way round.
    files_.push_back(
        {other.is_host() == device.is_host(),
         other.slug() == slug && !other.is_other_size_than(device),
         other.arch == device.arch,
         {device.arch / 10 != other.arch / 10, std::abs(device.arch - other.arch), apart}});
  }
}

std::vector<const ResultIndex::Source*> DeviceView::nearest_sources() const {
  std::vector<const ResultIndex::Source*> found;
  const auto remoteness = [&](const ResultIndex::Source* source) {
    return std::pair(!files_[source->file].same_model, files_[source->file].unlikeness);
  };
  for (const ResultIndex::Source& source : index_.sources) {
    if (files_[source.file].comparable && !source.stale && !source.withheld)
      found.push_back(&source);
  }
  if (found.empty()) return found;
  const auto least = remoteness(std::ranges::min(found, {}, remoteness));
  std::erase_if(found, [&](const auto* source) { return remoteness(source) != least; });
  return found;
}

Offers::Offers(const DeviceView& view, ProblemView asked, ProblemView defaults,
               const LaunchFacts& launch)
    : view_(view), index_(view.index()), asked_(asked), defaults_(defaults), launch_(launch) {
  for (std::size_t i = 0; i < asked.size(); ++i) logs_[i] = asked[i] ? log_size(*asked[i]) : 0;
}

/// Nothing where a string, such as an element type, differs.
std::optional<double> Offers::distance_to(const Source& source) const {
  if (!view_.files_[source.file].comparable) return std::nullopt;
  double sum = 0;
  for (std::size_t i = 0; i < asked_.size(); ++i) {
    if (asked_[i] == nullptr) continue;
    const bool is_text =
        asked_[i]->is_string() || (source.values[i] && source.values[i]->is_string());
    if (is_text && !is_same_value(*asked_[i], source.values[i])) return std::nullopt;
    sum += squared_gap(logs_[i], source.bounds[i]);
  }
  return sum;
}

bool Offers::is_own_problem(const Source& source) const {
  return !source.rule && std::ranges::equal(asked_, source.values, [](auto* asked, auto* stored) {
    return !asked || (stored && *asked == *stored);
  });
}

bool Offers::is_within_range(const Source& source) const {
  if (!source.rule || distance_to(source) != 0) return false;
  for (std::size_t i = 0; i < source.ranged.size(); ++i) {
    const Value* size = asked_[source.ranged[i]];
    if (size && size->is_integer() && !source.rule->extents[i].holds(*size)) return false;
  }
  return true;
}

Match Offers::match_of(const Source& source) const {
  if (!view_.files_[source.file].same_model) return Match::similar_device;
  if (is_own_problem(source)) return Match::exact;
  return is_within_range(source) ? Match::rule : Match::nearest_problem;
}

std::optional<Offers::Ranked> Offers::rank(const Source& source) const {
  const std::optional<double> distance = distance_to(source);
  if (!distance) return std::nullopt;
  const DeviceView::File& file = view_.files_[source.file];
  const bool is_own = *distance == 0 && is_own_problem(source);
  const bool is_whole = std::ranges::count(asked_, nullptr) == 0;
  if (source.launches_nothing && !(is_own && is_whole)) return std::nullopt;
  double from_defaults = source.rule ? 1e-9 : 0;
  for (std::size_t i = 0; !is_whole && i < asked_.size(); ++i) {
    if (asked_[i] != nullptr || is_same_value(*defaults_[i], source.values[i])) continue;
    from_defaults += defaults_[i]->is_string()
                         ? HUGE_VAL
                         : squared_gap(log_size(*defaults_[i]), source.bounds[i]);
  }
  return Ranked{!file.same_model ? 2
                : is_own         ? 0
                                 : 1,
                file.unlikeness,
                *distance,
                source.stale,
                from_defaults,
                &source};
}

const ResultIndex::Source* Offers::first_source() const {
  constexpr std::size_t few = 16;
  const std::vector<Source>& sources = index_.sources;
  std::uint64_t hash = 0;
  if (sources.size() > few) {
    for (const Value* value : asked_) {
      hash = scramble(hash + 1 + (value ? std::hash<Value::Storage>()(value->storage()) : 0));
    }
    const std::uint64_t known =
        view_.first_sources_[hash % view_.first_sources_.size()].load(std::memory_order_relaxed);
    const Source& source = sources[known & UINT32_MAX];
    if (known >> 32 == hash >> 32 && rank(source)) return &source;
  }
  std::optional<Ranked> best;
  for (const Source& source : sources) {
    const std::optional<Ranked> ranked = rank(source);
    if (ranked && (!best || *ranked < *best)) best = ranked;
  }
  if (best && sources.size() > few) {
    view_.first_sources_[hash % view_.first_sources_.size()].store(
        (hash >> 32 << 32) | static_cast<std::uint64_t>(best->source - sources.data()),
        std::memory_order_relaxed);
  }
  return best ? best->source : nullptr;
}

const ResultIndex::Source* Offers::next_source() {
  if (first_ == nullptr && !later_) {
    first_ = first_source();
    if (first_ == nullptr) later_.emplace();
    return first_;
  }
  if (!later_) {
    later_.emplace();
    for (const Source& source : index_.sources) {
      if (const auto ranked = rank(source); ranked && &source != first_) later_->push_back(*ranked);
    }
    std::ranges::make_heap(*later_, std::greater<>());
  }
  if (later_->empty()) return nullptr;
  std::ranges::pop_heap(*later_, std::greater<>());
  const Source* source = later_->back().source;
  later_->pop_back();
  return source;
}

void Offers::complete_from(const Source* source) {
  for (std::size_t i = 0; i < asked_.size(); ++i) {
    completed_[i] = asked_[i]                     ? asked_[i]
                    : source && source->values[i] ? source->values[i]
                                                  : defaults_[i];
  }
}

bool Offers::enter_next_source() {
  // What failed there counts against every result that is further away.
  if (source_ != nullptr) {
    refused_.insert(refused_.end(), source_->failed.begin(), source_->failed.end());
    for (const auto& [variant, handicap] : source_->handicaps) {
      const auto known =
          std::ranges::find(handicaps_, variant, &ResultIndex::Handicaps::value_type::first);
      if (known == handicaps_.end()) {
        handicaps_.emplace_back(variant, handicap);
      } else {
        known->second = std::max(known->second, handicap);
      }
    }
  }
  while ((source_ = next_source()) && (source_->stale || source_->withheld)) {
    if (passed_over_ == nullptr) passed_over_ = source_;
  }
  complete_from(source_);
  distance_ = source_ ? distance_to(*source_).value_or(0) : HUGE_VAL;
  place_ = 0;
  order_ = nullptr;
  if (source_ && source_->rule) {
    std::array<double, limits::ranged_values> sizes{};
    const std::vector<Extent>& extents = source_->rule->extents;
    for (std::size_t i = 0; i < extents.size(); ++i) {
      sizes[i] =
          std::clamp(completed_[source_->ranged[i]]->as_double(),
                     static_cast<double>(extents[i].low), static_cast<double>(extents[i].high));
    }
    order_ = &source_->rule->tree.order_at({sizes.data(), extents.size()});
  }
  return source_ != nullptr;
}

/// What a nearer result found holds in a further one too. The problem's own result has measured the
/// order, and needs no estimate.
double Offers::handicap_of(ResultIndex::VariantId variant) const {
  double most = 0;
  for (const ResultIndex::Handicaps* known : {&handicaps_, &source_->handicaps}) {
    for (const auto& [slow, handicap] : *known)
      most = std::max(most, slow == variant ? handicap : 0);
  }
  return distance_ > 0 ? most : 0;
}

std::optional<Offer> Offers::take_waiting() {
  const auto first = std::ranges::min_element(waiting_, {}, &Waiting::distance);
  if (first == waiting_.end() || first->distance > distance_) return std::nullopt;
  const Offer offer = first->offer;
  waiting_.erase(first);
  complete_from(offer.source);
  has_completed_from_other_ = true;
  return offer;
}

std::optional<Offer> Offers::next() {
  if (std::exchange(has_completed_from_other_, false)) complete_from(source_);
  while (true) {
    while (!has_ended_ && (source_ == nullptr || place_ == source_->ranking.size()))
      has_ended_ = !enter_next_source();
    if (auto offer = take_waiting(); offer || has_ended_) return offer;
    const std::size_t place = place_++;
    const std::optional<Offer> offer = offer_at(order_ ? (*order_)[place] : place);
    if (!offer) continue;
    const double handicap = handicap_of(offer->variant);
    if (handicap == 0) return offer;
    // A variant waits once, so that the cost of a lookup stays linear in the number of results.
    const bool is_waiting = std::ranges::any_of(waiting_, [&](const Waiting& each) {
      return each.offer.variant == offer->variant && each.offer.cover == offer->cover;
    });
    if (!is_waiting) waiting_.push_back({distance_ + handicap, *offer});
  }
}

void Offers::refuse(ResultIndex::VariantId variant) {
  refused_.push_back(variant);
  std::erase_if(waiting_, [&](const Waiting& each) { return each.offer.variant == variant; });
}

std::optional<Offer> Offers::offer_at(std::size_t place) {
  const ResultIndex::VariantId variant = source_->ranking[place];
  const Finalist& finalist = source_->result->ranking[place];
  const Needs& needs = finalist.needs;
  const auto has_it = [&](const auto& list) { return std::ranges::count(list, variant) > 0; };
  if (has_it(refused_) || has_it(out_of_bounds_) || has_it(source_->failed) ||
      is_suspect(variant, source_) || unmet_elsewhere(variant, source_)) {
    return std::nullopt;
  }
  const bool is_own = is_own_problem(*source_);
  if (!is_own && !allows_sizes(needs)) {
    out_of_bounds_.push_back(variant);
    return std::nullopt;
  }
  Offer offer{source_, &finalist, variant, match_of(*source_), Offer::Cover::vouched};
  // A misaligned access ends a GPU's context, so not even a live check may try one.
  const bool may_fault = !launch_.aligned && !needs.probed &&
                         (source_->result->validated || index_.any_needs_alignment);
  if (may_fault) return std::nullopt;
  if (!source_->result->validated) return offer;
  // No live check stands for these: a race may pass one run, and a scalar changes after it.
  if (launch_.overlaps_otherwise || !needs.allows_in_place(launch_.in_place) ||
      !needs.allows_scalars(launch_.scalars))
    return std::nullopt;
  if (!launch_.in_place.empty() && index_.variants[variant].assumes_separate) return std::nullopt;
  const bool is_checked =
      view_.files_[source_->file].same_arch && (is_own || were_sizes_checked(needs));
  offer.cover = is_checked ? Offer::Cover::checked : Offer::Cover::unchecked;
  return offer;
}

std::optional<std::int64_t> Offers::size_of(const std::string& name) const {
  const std::optional<std::size_t> position = index_.position_of(name);
  if (!position || completed_[*position]->is_string()) return std::nullopt;
  const Value& value = *completed_[*position];
  const auto* whole = std::get_if<std::int64_t>(&value.storage());
  return whole ? *whole : static_cast<std::int64_t>(std::clamp(value.as_double(), -0x1p62, 0x1p62));
}

bool Offers::allows_sizes(const Needs& needs) const {
  return std::ranges::all_of(needs.sizes, [&](const Needs::Size& need) {
    const std::optional<std::int64_t> size = size_of(need.name);
    return !size || need.allows(*size);
  });
}

bool Offers::were_sizes_checked(const Needs& needs) const {
  if (!needs.probed) return false;
  bool is_between = source_->result->check_level != CheckLevel::own_problem;
  double product = 1;
  for (const Needs::Size& need : needs.sizes) {
    const std::optional<std::int64_t> size = size_of(need.name);
    if (!size) continue;
    const std::size_t position = index_.position_of(need.name).value_or(0);
    if (need.checked_multiple > 0
            ? *size % need.checked_multiple != 0
            : !is_same_value(*completed_[position], source_->values[position]))
      return false;
    if (!need.checked_between) continue;
    is_between &= need.checked_between->first <= *size && *size <= need.checked_between->second;
    product *= std::max(std::abs(static_cast<double>(*size)), 1.0);
  }
  // A rule's variants were also checked at the ends of its range.
  return (is_between && (needs.checked_product == 0 || product <= needs.checked_product)) ||
         is_within_range(*source_);
}

/// An edit to the source need not have mended a baseline, so an older source's findings count until
/// the present one has passed a check.
bool Offers::counts_against_baseline(ResultIndex::VariantId variant, const Source& source) const {
  return !source.stale || !index_.variants[variant].passes_now;
}

/// Whether the same source was incorrect in this configuration on any comparable problem or device.
/// A finalist of the very problem and device is still trusted, unless the failure overrules it.
bool Offers::is_suspect(ResultIndex::VariantId variant, const Source* origin) const {
  return std::ranges::any_of(index_.variants[variant].incorrect_in, [&](const Source* other) {
    if (!distance_to(*other)) return false;
    if (origin == nullptr) return counts_against_baseline(variant, *other);
    if (other->result->fingerprint != origin->result->fingerprint) return false;
    const bool is_this_model = view_.files_[other->file].same_model;
    return match_of(*origin) != Match::exact || match_of(*other) == Match::exact ||
           ((is_this_model || !checked_alike(*other->result, *origin->result)) &&
            overrules(*other->result, *origin->result));
  });
}

/// A need of multiples or of alignment holds wherever it was found, but for a validated problem.
const Needs* Offers::unmet_elsewhere(ResultIndex::VariantId variant, const Source* origin) const {
  for (const auto& [source, needs] : index_.variants[variant].needs) {
    const bool same_code = origin ? source->result->fingerprint == origin->result->fingerprint
                                  : counts_against_baseline(variant, *source);
    if (!same_code || !distance_to(*source)) continue;
    if (needs->aligned && !launch_.aligned) return needs;
    if (origin && origin->result->validated && is_own_problem(*origin)) continue;
    for (const Needs::Size& need : needs->sizes) {
      if (need.multiple > 1 && size_of(need.name).value_or(0) % need.multiple != 0) return needs;
    }
  }
  return nullptr;
}

std::optional<std::string> Offers::objection_to(
    std::optional<ResultIndex::VariantId> variant) const {
  if (!variant) return std::nullopt;
  const Needs* unmet = unmet_elsewhere(*variant, nullptr);
  for (const auto& [source, needs] : index_.variants[*variant].bounds) {
    if (counts_against_baseline(*variant, *source) && distance_to(*source) && !allows_sizes(*needs))
      unmet = needs;
  }
  if (unmet != nullptr) return "is right only with this: " + join(unmet->describe(), ", ");
  if (std::ranges::count(refused_, *variant) > 0 || is_suspect(*variant, nullptr))
    return "has failed";
  return std::nullopt;
}

}  // namespace varitune
