#include "tools/formats/export/header_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/lookup/result_index.hpp"
#include "core/space/domain.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

constexpr std::string_view choice_layout = R"(namespace detail {{

inline long long floor_div(long long a, long long b) {{ return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0)); }}
inline long long modulo(long long a, long long b) {{ return a - b * floor_div(a, b); }}
inline long long least(long long a, long long b) {{ return a < b ? a : b; }}
inline long long most(long long a, long long b) {{ return a < b ? b : a; }}

inline bool same(const char* a, const char* b) {{
  while (*a && *a == *b) ++a, ++b;
  return *a == *b;
}}

// The square of how far log(1 + |size|) lies outside the bounds.
inline double gap(double size, double low, double high) {{
  size = size < 0 ? -size : size;
  double ratio = size < low ? (1 + low) / (1 + size) : size > high ? (1 + size) / (1 + high) : 1, log = 0;
  for (; ratio > 1.25 && log < 999; ratio /= 1.25) log += 0.22314355;
  log += 2 * (ratio - 1) / (ratio + 1);
  return log * log;
}}

constexpr Parameters variants[] = {{
{variants}}};

// How far a problem is from a stored result or rule. Below 0 where that cannot answer it.
inline double distance(int source, const char* device, const Problem& p) {{
  (void)p;
  switch (source) {{
{distances}  }}
  return -1;
}}

// A source's variants, the fastest first, each as a letter from 'A' on.
inline const char* order(int source, const Problem& p) {{
  (void)p;
  switch (source) {{
{orders}  }}
  return "";
}}

// How much further away a variant counts, where a source found it far slower than its winner.
inline double handicap(int source, int variant, double so_far) {{
  double own = 0;
  switch (source * {variant_count}LL + variant) {{
{handicaps}  }}
  return own > so_far ? own : so_far;
}}

// The variant at a place in a source, whether it was checked there, and whether what it needs holds.
inline bool fits(int source, char place, const Problem& p, unsigned long long alignment, int& variant, bool& checked) {{
  (void)p, (void)alignment, (void)checked;
  switch (source * 128LL + place) {{
{fits}  }}
  return false;
}}

}}  // namespace detail

// The fastest variant that was checked for the problem, by the nearest results and rules of this model
// of device, or null where there is none. `alignment` is what all the pointers of the launch are
// aligned to. A buffer that the kernel writes must overlap no other.
inline const Parameters* choose(const char* device, const Problem& problem, unsigned long long alignment = 256) {{
  bool refused[{variant_count}] = {{}};
  double handicaps[{variant_count}] = {{}};
  const Parameters* best = nullptr;
  double passed = -1, best_distance = 0;
  for (int last = -1;;) {{
    int next = -1;
    double nearest = 0;
    for (int source = 0; source < {source_count}; ++source) {{
      const double apart = detail::distance(source, device, problem);
      const bool is_later = apart > passed || (apart == passed && source > last);
      if (apart >= 0 && is_later && (next < 0 || apart < nearest)) next = source, nearest = apart;
    }}
    if (next < 0 || (best && best_distance <= nearest)) return best;
    for (const char* place = detail::order(next, problem); *place; ++place) {{
      int variant = 0;
      bool checked = false;
      if (!detail::fits(next, *place, problem, alignment, variant, checked)) refused[variant] = true;
      if (!checked || refused[variant]) continue;
      const double handicap = detail::handicap(next, variant, handicaps[variant]);
      if (nearest == 0 || handicap == 0) return &detail::variants[variant];
      const double apart = nearest + handicap;
      if (!best || apart < best_distance) best = &detail::variants[variant], best_distance = apart;
    }}
    for (int variant = 0; variant < {variant_count}; ++variant) handicaps[variant] = detail::handicap(next, variant, handicaps[variant]);
    last = next, passed = nearest;
  }}
}}
)";

std::string member(const std::string& name) { return "p." + cxx::identifier(name); }

std::string letters(std::span<const std::uint8_t> places) {
  std::string text;
  for (const std::uint8_t place : places) {
    if (place < 127 - 'A') text += static_cast<char>('A' + place);
  }
  return string_literal(text);
}

std::string tree_text(const Rule& rule, std::size_t at, int depth) {
  const SizeTree::Node& node = rule.tree.nodes[at];
  if (!node.order.empty()) return letters(node.order);
  std::string product = "1.0";
  for (std::size_t i = 0; i < rule.extents.size(); ++i) {
    const auto& [name, low, high, step] = rule.extents[i];
    if ((node.factors >> i & 1) != 0)
      product += fmt::format(" * most({}, least({}, {}))", low, member(name), high);
  }
  const std::string indent(2 * depth + 6, ' ');
  const std::string test =
      node.divisor > 0 ? fmt::format("static_cast<long long>({}) % {} == 0", product, node.divisor)
                       : fmt::format("{} <= {}", product, Value(node.limit).text());
  return fmt::format("{}\n{}? {}\n{}: {}", test, indent, tree_text(rule, at + 1, depth + 1), indent,
                     tree_text(rule, node.above, depth + 1));
}

class ChoiceWriter {
 public:
  using Source = ResultIndex::Source;

  explicit ChoiceWriter(const ExportedWinners& exported)
      : space_(exported.offered.front().space),
        index_(space_, exported.offered, {}),
        known_(space_, exported.known, {}) {}

  std::string write(cxx::Record& problem, cxx::Record& parameters) {
    for (const Source& source : index_.sources) add(source, problem);
    for (const ResultIndex::VariantId id : used_) parameters.cover(index_.variants[id].parameters);
    std::string variants;
    for (const ResultIndex::VariantId id : used_)
      variants += "    " + parameters.initializer(index_.variants[id].parameters) + ",\n";
    return fmt::format(choice_layout, fmt::arg("variants", used_.empty() ? "{}" : variants),
                       fmt::arg("distances", distances_), fmt::arg("orders", orders_),
                       fmt::arg("fits", fits_), fmt::arg("handicaps", handicaps_text()),
                       fmt::arg("variant_count", used_.size() + 1),
                       fmt::arg("source_count", index_.sources.size()));
  }

 private:
  void add(const Source& source, cxx::Record& problem) {
    const std::size_t number = &source - index_.sources.data();
    problem.cover(source.result->problem);
    for (const Extent& extent : source.rule ? source.rule->extents : std::vector<Extent>{})
      problem.cover({{extent.name, extent.high}});
    std::vector<std::uint8_t> places;
    for (std::size_t place = 0; place < std::min<std::size_t>(source.ranking.size(), 127 - 'A');
         ++place) {
      const Finalist& finalist = source.result->ranking[place];
      if (violation(space_,
                    space_.complete(source.rule ? finalist.timed_at : source.result->problem),
                    device_of(source), finalist.parameters))
        continue;
      places.push_back(place);
      const std::size_t variant = std::ranges::find(used_, source.ranking[place]) - used_.begin();
      if (variant == used_.size()) used_.push_back(source.ranking[place]);
      fits_ +=
          fmt::format("    case {}: return variant = {}, checked = {}, {};{}\n",
                      number * 128 + 'A' + place, variant, checked_text(source, finalist.needs),
                      fit_text(source, place), scalars_remark(finalist.needs));
    }
    distances_ += fmt::format("    case {}: return {};\n", number, distance_text(source));
    orders_ += fmt::format("    case {}: return {};\n", number,
                           source.rule ? tree_text(*source.rule, 0, 0) : letters(places));
  }

  /// They go by the known results, whose winners may be rewrites that a header cannot hold.
  std::string handicaps_text() const {
    std::map<std::string, const Source*> whole;
    for (const Source& source : known_.sources) {
      if (!source.rule)
        whole[known_.winners[source.file].device.name + source.result->problem.key()] = &source;
    }
    std::map<std::size_t, double> cases;
    for (const Source& source : index_.sources) {
      if (source.rule) continue;
      const std::size_t number = &source - index_.sources.data();
      const Source* known = whole.at(device_of(source).name + source.result->problem.key());
      for (const auto& [slow, handicap] : known->handicaps) {
        const auto used =
            std::find(used_.begin(), used_.end(), index_.find(known_.variants[slow].parameters));
        if (used != used_.end())
          cases[number * (used_.size() + 1) + (used - used_.begin())] = handicap;
      }
    }
    std::string text;
    for (const auto& [key, handicap] : cases)
      text += fmt::format("    case {}: own = {:.17e}; break;\n", key, handicap);
    return text;
  }

  const DeviceInfo& device_of(const Source& source) const {
    return index_.winners[source.file].device;
  }

  static std::string is_own_text(const Source& source) {
    std::string text = source.rule ? "false" : "true";
    for (const auto& [name, value] : source.result->problem) {
      if (!source.rule && !value.is_string())
        text += fmt::format(" && {} == {}", member(name), value.text());
    }
    return text;
  }

  std::string distance_text(const Source& source) const {
    std::string answers = fmt::format("same(device, {})", string_literal(device_of(source).name)),
                sum = "0";
    if (source.launches_nothing) answers += " && " + is_own_text(source);
    for (const auto& [name, value] : source.result->problem) {
      const Extent* extent = nullptr;
      if (source.rule) {
        if (std::ranges::count(source.rule->computed, name) > 0) continue;
        const auto found = std::ranges::find(source.rule->extents, name, &Extent::name);
        if (found != source.rule->extents.end()) extent = &*found;
      }
      if (value.is_string()) {
        answers += fmt::format(" && same({}, {})", member(name), string_literal(value.text()));
      } else {
        const double size = std::abs(value.as_double());
        sum += fmt::format(" + gap({}, {:.17e}, {:.17e})", member(name),
                           extent ? extent->low : size, extent ? extent->high : size);
      }
    }
    return fmt::format("{} ? {} : -1", answers, sum);
  }

  /// As Offers::were_sizes_checked.
  static std::string checked_text(const Source& source, const Needs& needs) {
    if (!source.result->validated) return "true";
    if (!needs.probed) return is_own_text(source);
    std::string steps = "true", product = "1.0", in_range = source.rule ? "true" : "false";
    std::string between = source.result->check_level == CheckLevel::own_problem ? "false" : "true";
    for (const Needs::Size& need : needs.sizes) {
      const std::string size = member(need.name);
      const Value* own = source.result->problem.find(need.name);
      if (need.checked_multiple > 1)
        steps += fmt::format(" && {} % {} == 0", size, need.checked_multiple);
      if (need.checked_multiple == 0 && own)
        steps += fmt::format(" && {} == {}", size, own->text());
      if (!need.checked_between) continue;
      between += fmt::format(" && {0} >= {1} && {0} <= {2}", size, need.checked_between->first,
                             need.checked_between->second);
      product += fmt::format(" * most(1, most({0}, -{0}))", size);
    }
    if (needs.checked_product > 0)
      between += fmt::format(" && {} <= {:.17e}", product, needs.checked_product);
    for (const auto& [name, value] : source.rule ? source.result->problem : Problem{}) {
      const auto extent = std::ranges::find(source.rule->extents, name, &Extent::name);
      if (extent != source.rule->extents.end()) {
        in_range += fmt::format(" && {0} >= {1} && {0} <= {2} && ({0} - {1}) % {3} == 0",
                                member(name), extent->low, extent->high, extent->step);
      } else if (!value.is_string() && std::ranges::count(source.rule->computed, name) == 0) {
        in_range += fmt::format(" && {} == {}", member(name), value.text());
      }
    }
    return fmt::format("({}) || ({} && (({}) || ({})))", is_own_text(source), steps, between,
                       in_range);
  }

  /// The header is not told a launch's scalars, so it can only say which have to keep their values.
  static std::string scalars_remark(const Needs& needs) {
    return needs.scalars.empty() ? "" : "  // only with " + string_literal(needs.scalars.text(" "));
  }

  std::string fit_text(const Source& source, std::size_t place) const {
    const Finalist& finalist = source.result->ranking[place];
    const ResultIndex::Variant& variant = known_.variants[known_.find(finalist.parameters).value()];
    std::set<std::string> elsewhere;
    bool aligned = false;
    for (const auto& [found_in, needs] : variant.needs) {
      aligned |= needs->aligned;
      for (const Needs::Size& need : needs->sizes) {
        if (need.multiple > 1)
          elsewhere.insert(fmt::format("{} % {} == 0", member(need.name), need.multiple));
      }
    }
    for (const Needs::Size& need : finalist.needs.sizes) {
      if (need.least) elsewhere.insert(fmt::format("{} >= {}", member(need.name), *need.least));
      if (need.most) elsewhere.insert(fmt::format("{} <= {}", member(need.name), *need.most));
    }
    const Scope constants =
        space_.scope(string_values(source.result->problem), device_of(source), finalist.parameters);
    for (const Expression& each : size_conditions(space_, device_of(source), finalist.parameters)) {
      elsewhere.insert(cxx::condition(space_, each, constants).value_or("false"));
    }
    if (!variant.incorrect_in.empty()) elsewhere.insert("false");
    elsewhere.erase("true");
    const std::string sizes =
        elsewhere.empty()
            ? "true"
            : fmt::format("({}) || ({})", is_own_text(source),
                          join(std::vector(elsewhere.begin(), elsewhere.end()), " && "));
    return aligned ? fmt::format("alignment >= {} && ({})", wide_alignment, sizes) : sizes;
  }

  const Space& space_;
  const ResultIndex index_, known_;
  std::vector<ResultIndex::VariantId> used_;
  std::string distances_, orders_, fits_;
};

}  // namespace

std::string choice_function(const ExportedWinners& exported, cxx::Record& problem,
                            cxx::Record& parameters) {
  return ChoiceWriter(exported).write(problem, parameters);
}

}  // namespace varitune
