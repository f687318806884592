#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/support/random.hpp"
#include "measure/trial/case_plan.hpp"
#include "measure/trial/input_domains.hpp"

namespace varitune {
namespace {

/// An input, and what the reference has shown of its domain so far.
struct Input : InputDomain {
  bool takes_zeros = false, takes_negatives = false;
  bool strays = false;  // as an index or a count does, which would take the worker down on more
  double reach = 0;     // the greatest magnitude that it has taken

  bool is_free() const { return !stated && type.kind != NumberKind::boolean; }
  bool is_integer() const { return !type.is_floating(); }
  Bounds usual() const { return is_integer() ? Bounds{1, 100} : Bounds{0.1, 1}; }

  /// The greatest magnitude to try.
  double limit() const {
    const int bits = 8 * static_cast<int>(type.scalar_bytes);
    if (is_integer()) return std::ldexp(1, bits - int{type.kind == NumberKind::signed_integer}) - 1;
    return bits >= 32 || type.kind == NumberKind::bfloat ? 1e5 : 300;
  }

  /// Values up to a magnitude, of the signs that it takes.
  Bounds up_to(double size) const {
    if (is_integer()) return {takes_negatives ? -size - 1 : takes_zeros ? 0 : 1, size};
    return {takes_negatives ? -size : size / 10, size};
  }
};

/// One input's part in a case.
struct Part {
  Input* input;
  Variation::Kind kind;
  Bounds bounds;
  std::uint64_t every = 0;
};

class InputPlan {
 public:
  InputPlan(const Instance& instance, Proctor& proctor) : proctor_(proctor) {
    for (InputDomain& domain : input_domains(instance)) inputs_.push_back({std::move(domain)});
  }

  std::vector<Change> run() {
    for (const bool integers : {false, true}) {
      integers_ = integers;
      try_ordinary_values();
      try_zeros();
      try_signs();
      try_magnitudes();
      if (!integers) try_spikes();
    }
    return ordinary_;
  }

 private:
  using Choice = std::function<std::optional<Part>(Input&)>;

  static std::optional<Part> draw(bool wanted, Input& input, Bounds bounds) {
    const bool has_zeros =
        input.is_integer() && input.takes_zeros && bounds.low <= 0 && bounds.high >= 0;
    return wanted ? std::optional(Part{&input, Variation::draw, bounds, has_zeros ? 1U : 0U})
                  : std::nullopt;
  }

  /// A user's data may be all zeros or all alike, and a random fill seldom reaches its own ends.
  void try_ordinary_values() {
    try_case([](Input& input) -> std::optional<Part> {
      const bool is_flag = input.type.kind == NumberKind::boolean;
      if (!input.stated && !is_flag) return draw(input.is_users_data, input, input.usual());
      const Bounds bounds = input.stated.value_or(Bounds{0, 1});
      input.takes_zeros = input.is_integer() && bounds.low <= 0 && bounds.high >= 0;
      return draw(std::abs(bounds.low) < 0x1p53 && bounds.high < 0x1p53, input, bounds);
    });
  }

  void try_zeros() {
    const auto zeros = [](bool wanted, Input& input, std::uint64_t every) {
      return wanted ? std::optional(Part{&input, Variation::zeros, {}, every}) : std::nullopt;
    };
    const std::vector<Part> sound = try_case([&](Input& input) {
      input.takes_zeros = false;
      const bool allowed = !input.stated || (input.stated->low <= 0 && input.stated->high >= 0);
      return zeros(allowed && !input.ordered, input, 2);
    });
    for (const Part& part : sound) part.input->takes_zeros = true;
    try_case([&](Input& input) { return zeros(input.takes_zeros, input, 1); });
  }

  void try_signs() {
    const std::vector<Part> sound = try_case(
        [](Input& input) {
          const bool has_sign = input.is_free() && input.type.kind != NumberKind::unsigned_integer;
          return draw(has_sign, input, {-input.usual().high, input.usual().high});
        },
        /*seeks_bias=*/!integers_);
    for (const Part& part : sound) part.input->takes_negatives = true;
    if (!integers_) ordinary_ = last_sound_;
  }

  /// Each step is taken only by the inputs that took the one before.
  void try_magnitudes() {
    if (!integers_)
      try_case([](Input& input) {
        return draw(input.is_free() && input.type.scalar_bytes > 1, input, input.up_to(1e-3));
      });
    double before = 0;
    for (const double size :
         integers_ ? std::vector{4095.0, HUGE_VAL} : std::vector{10.0, 300.0, 1e5}) {
      const std::vector<Part> sound = try_case([&](Input& input) {
        const bool goes_on =
            input.is_free() && !input.strays && input.reach == before && before < input.limit();
        return draw(goes_on, input, input.up_to(std::min(size, input.limit())));
      });
      for (const Part& part : sound) part.input->reach = part.bounds.high;
      before = size;
    }
    // A minimum or a maximum with a wrong start shows only where all values are on one side of it.
    try_case([](Input& input) {
      return draw(input.reach > 0, input, {std::round(0.4 * input.reach), input.reach});
    });
    try_case([](Input& input) {
      const double size = std::max(input.reach, input.usual().high);
      return draw(input.takes_negatives, input, {-size, -0.4 * size});
    });
  }

  /// A lost term shows where few others are as large.
  void try_spikes() {
    for (const std::uint64_t every : {16, 1024}) {
      try_case([&](Input& input) -> std::optional<Part> {
        if (input.ordered || input.type.scalar_bytes == 1) return std::nullopt;
        const Bounds bounds =
            input.stated.value_or(Bounds{input.takes_negatives ? -1 : 0x1p-10, 1});
        return Part{&input, Variation::spikes, bounds, every};
      });
    }
  }

  /// Runs the finalists on what the reference takes of a case, and returns those parts. Where it is
  /// not sound on all together, each input is judged alone.
  std::vector<Part> try_case(const Choice& choose, bool seeks_bias = false) {
    ++cases_;
    last_sound_.clear();
    std::vector<Part> parts;
    for (Input& input : inputs_) {
      const std::optional<Part> part =
          input.is_integer() == integers_ ? choose(input) : std::nullopt;
      if (part) parts.push_back(*part);
    }
    // An integer may well be an index, and each case that has one among its parts may cost a
    // worker.
    const bool starts_alone = integers_ && parts.size() > 1;
    if (parts.empty() || (!starts_alone && require(parts, seeks_bias))) return parts;
    const std::size_t all = parts.size();
    std::erase_if(parts, [&](const Part& part) {
      const Soundness soundness = proctor_.probe(case_of({&part, 1}));
      // Zero is outside the domain of a divisor, which takes any other value.
      part.input->strays |= soundness == Soundness::strays && part.kind != Variation::zeros;
      return soundness != Soundness::sound;
    });
    const bool is_new = starts_alone || parts.size() < all;
    if (parts.empty() || (is_new && require(parts, seeks_bias))) return parts;
    for (const Part& part : parts) require({&part, 1}, seeks_bias);
    return parts;
  }

  bool require(std::span<const Part> parts, bool seeks_bias) {
    HardCase hard_case = case_of(parts);
    hard_case.seeks_bias = seeks_bias;
    std::vector<std::string> phrases;
    for (const Part& part : parts) phrases.push_back(describe(part));
    const std::string where = fmt::format("where {}, ", fmt::join(phrases, " and "));
    if (proctor_.require(hard_case, where, advice(parts)) != Soundness::sound) return false;
    last_sound_ = hard_case.changes;
    return true;
  }

  HardCase case_of(std::span<const Part> parts) const {
    HardCase hard_case;
    for (const auto& [input, kind, bounds, every] : parts) {
      Variation how{kind, scramble(cases_ << 32 | input->position), bounds.low, bounds.high, every};
      if (const std::optional<Bounds>& own = input->ordered) {
        double factor = (bounds.high - bounds.low) / (own->high - own->low);
        if (input->is_integer()) factor = std::max(std::floor(factor), 1.0);
        how = {Variation::stretch, 0, bounds.low - factor * own->low, factor};
      }
      hard_case.changes.push_back({input->position, how});
    }
    return hard_case;
  }

  static std::string describe(const Part& part) {
    const std::string& name = part.input->name;
    if (part.kind == Variation::zeros)
      return fmt::format("'{}' {}", name, part.every == 1 ? "is all zeros" : "has zeros");
    if (part.kind == Variation::spikes)
      return fmt::format("a few values of '{}' dwarf the rest", name);
    const int digits = part.input->is_integer() ? 10 : 6;
    return fmt::format("'{}' has values from {:.{}g} to {:.{}g}", name, part.bounds.low, digits,
                       part.bounds.high, digits);
  }

  static std::string advice(std::span<const Part> parts) {
    const auto free =
        std::ranges::find_if(parts, [](const Part& part) { return !part.input->stated; });
    if (free == parts.end()) return "If that never happens, narrow the range of the \"fill\"";
    const Input& input = *free->input;
    if (input.type.kind == NumberKind::boolean) return "";
    const Bounds fill =
        input.takes_negatives ? Bounds{-input.usual().high, input.usual().high} : input.usual();
    return fmt::format(
        R"(If that never happens, state the range with a fill such as "fill": {{"uniform": [{}, {}]}})",
        fill.low, fill.high);
  }

  Proctor& proctor_;
  std::vector<Input> inputs_;
  bool integers_ = false;  // whose turn it is
  std::uint64_t cases_ = 0;
  std::vector<Change> last_sound_, ordinary_;
};

}  // namespace

std::vector<Change> try_hard_inputs(const Instance& instance, Proctor& proctor) {
  return InputPlan(instance, proctor).run();
}

}  // namespace varitune
