#include "core/space/automatic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <varitune/error.hpp>

#include "core/space/limits.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

struct Knob {
  std::string_view name;
  std::string_view rewrite;  // as "automatic" lists it
  int Rewrites::*member;
  int most;
  std::string_view words = {};  // its values, where they are not numbers
};

constexpr std::array<Knob, 18> knobs{{
    {"constants", "constants", &Rewrites::constants, 2, "none integers all"},
    {"restrict", "restrict", &Rewrites::restricted, 1},
    {"alignment", "alignment", &Rewrites::alignment, 1},
    {"swap", "remap", &Rewrites::swap, 1},
    {"block_x", "remap", &Rewrites::block_x, 1024},
    {"block_y", "remap", &Rewrites::block_y, 1024},
    {"coarsen_x", "coarsen", &Rewrites::coarsen_x, 64},
    {"coarsen_y", "coarsen", &Rewrites::coarsen_y, 64},
    {"adjacent_x", "coarsen", &Rewrites::adjacent_x, 1},
    {"adjacent_y", "coarsen", &Rewrites::adjacent_y, 1},
    {"turns", "persistent", &Rewrites::turns, 256},
    {"bounds", "bounds", &Rewrites::bounds, 32},
    {"unroll", "unroll", &Rewrites::unroll, 64},
    {"pad", "pad", &Rewrites::pad, 64},
    {"load_cache", "cache", &Rewrites::load_cache, 4,
     "none no_allocate evict_last prefetch_128 prefetch_256"},
    {"store_cache", "cache", &Rewrites::store_cache, 2, "none streaming l2_only"},
    {"tables", "tables", &Rewrites::tables, 1},
    {"fast_math", "inexact", &Rewrites::fast_math, 1},
}};

constexpr Rewrites untouched;

Value value_of(const Knob& knob, int number) {
  return knob.words.empty() ? Value(number) : Value(split(knob.words, ' ').at(number));
}

/// The first step's are `auto.pad`, and the second's `auto.2.pad`.
std::string name_of(const Knob& knob, std::size_t step) {
  return step == 0 ? fmt::format("auto.{}", knob.name)
                   : fmt::format("auto.{}.{}", step + 1, knob.name);
}

std::pair<const Knob*, std::size_t> find_knob(const std::string& name) {
  std::size_t number = 1;
  std::from_chars(name.data() + name.find('.') + 1, name.data() + name.size(), number);
  const std::size_t step = std::clamp<std::size_t>(number, 1, limits::entries) - 1;
  std::vector<std::string> known;
  for (const Knob& knob : knobs) {
    if (known.emplace_back(name_of(knob, step)) == name) return {&knob, step};
  }
  throw InputError(
      fmt::format("there is no automatic parameter '{}'{}", name, suggestion(name, known)));
}

int number_of(const Knob& knob, const Values::Entry& given) {
  const int least = untouched.*knob.member;
  for (int number = least; number <= knob.most; ++number) {
    if (value_of(knob, number) == given.second) return number;
  }
  throw InputError(fmt::format(
      "{} cannot be {}. Its values are {}", given.first, given.second.quoted_text(),
      knob.words.empty() ? fmt::format("{} to {}", least, knob.most) : std::string(knob.words)));
}

/// What a programmer would take for one change.
struct Part {
  std::string text;
  Rewrites without;
  bool is_need;
};

std::string copies_text(const Rewrites& r) {
  const bool adjacent = (r.coarsen_x > 1 && r.adjacent_x) || (r.coarsen_y > 1 && r.adjacent_y);
  const bool apart = (r.coarsen_x > 1 && !r.adjacent_x) || (r.coarsen_y > 1 && !r.adjacent_y);
  return fmt::format("each thread now computes {}{} elements, {}", r.coarsen_x,
                     r.coarsen_y > 1 ? fmt::format("×{}", r.coarsen_y) : "",
                     !apart      ? "side by side"
                     : !adjacent ? "a block apart"
                                 : fmt::format("side by side in {}", r.adjacent_x ? 'x' : 'y'));
}

std::vector<Part> parts_of(const Rewrites& r) {
  constexpr std::array<std::string_view, 5> loads{
      "", "loads bypass the L1 cache", "loaded data stays longest in the L1 cache",
      "each load prefetches 128 bytes into L2", "each load prefetches 256 bytes into L2"};
  std::vector<Part> parts;
  using Members = std::initializer_list<int Rewrites::*>;
  const auto add = [&](Members members, std::string_view text, bool is_need = false) {
    Rewrites without = r;
    for (const auto member : members) without.*member = untouched.*member;
    if (without != r) parts.push_back({std::string(text), without, is_need});
  };
  add({&Rewrites::constants},
      r.constants == Rewrites::integers ? "the integer arguments and the grid are constants"
                                        : "the scalar arguments and the grid are constants",
      true);
  add({&Rewrites::restricted}, "the pointers are __restrict__", true);
  add({&Rewrites::alignment}, "neighbouring elements are read and written together, as by float4",
      true);
  add({&Rewrites::swap}, "x and y are swapped, so that a warp runs along what was y");
  add({&Rewrites::block_x, &Rewrites::block_y},
      r.block_y > 1 ? fmt::format("a block has {}×{} threads", r.block_x, r.block_y)
                    : fmt::format("a block has {} threads", r.block_x));
  add({&Rewrites::coarsen_x, &Rewrites::coarsen_y, &Rewrites::adjacent_x, &Rewrites::adjacent_y},
      copies_text(r));
  add({&Rewrites::turns}, fmt::format("each block does the work of {} in a loop", r.turns));
  add({&Rewrites::bounds}, fmt::format("__launch_bounds__ asks for {} on each multiprocessor",
                                       plural(r.bounds, "block")));
  add({&Rewrites::unroll}, r.unroll == 1 ? "loops are unrolled no further"
                                         : fmt::format("loops have #pragma unroll {}", r.unroll));
  add({&Rewrites::pad}, fmt::format("the rows of shared arrays are padded by {} bytes", r.pad));
  add({&Rewrites::load_cache}, loads.at(r.load_cache));
  add({&Rewrites::store_cache}, r.store_cache == 1 ? "stores stream past the caches, as by __stcs"
                                                   : "stores go to L2 alone, as by __stcg");
  add({&Rewrites::tables}, "its local arrays of constants are static, so no thread fills its own");
  add({&Rewrites::fast_math}, "it uses fast maths, which changes the rounding", true);
  return parts;
}

}  // namespace

const std::vector<std::string>& rewrite_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const Knob& knob : knobs) {
      if (knob.rewrite != "inexact" && std::ranges::count(all, knob.rewrite) == 0)
        all.emplace_back(knob.rewrite);
    }
    return all;
  }();
  return names;
}

bool uses_only(const Rewrites& rewrites, const std::vector<std::string>& names) {
  return std::ranges::all_of(knobs, [&](const Knob& knob) {
    return rewrites.*knob.member == untouched.*knob.member ||
           std::ranges::count(names, knob.rewrite) > 0;
  });
}

bool is_rewritten(const Configuration& configuration) {
  return std::any_of(configuration.begin(), configuration.end(),
                     [](const Values::Entry& entry) { return is_automatic(entry.first); });
}

Configuration own_parameters(const Configuration& configuration) {
  Configuration own;
  for (const auto& [name, value] : configuration) {
    if (!is_automatic(name)) own.set(name, value);
  }
  return own;
}

std::vector<Rewrites> rewrites_in(const Configuration& configuration) {
  std::vector<Rewrites> steps;
  for (const Values::Entry& entry : configuration) {
    if (!is_automatic(entry.first)) continue;
    const auto [knob, step] = find_knob(entry.first);
    steps.resize(std::max(steps.size(), step + 1));
    steps[step].*knob->member = number_of(*knob, entry);
  }
  return steps;
}

Configuration with_rewrites(const Configuration& own, const std::vector<Rewrites>& steps) {
  Configuration all = own_parameters(own);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    for (const Knob& knob : knobs) {
      const int number = steps[step].*knob.member;
      if (number != untouched.*knob.member) all.set(name_of(knob, step), value_of(knob, number));
    }
  }
  return all;
}

bool has_rewrite(const Configuration& configuration, int Rewrites::*parameter) {
  return std::ranges::any_of(rewrites_in(configuration), [&](const Rewrites& step) {
    return step.*parameter != untouched.*parameter;
  });
}

bool has_parameters(const Configuration& configuration, const Values& wanted) {
  return std::all_of(wanted.begin(), wanted.end(), [&](const Values::Entry& entry) {
    if (const Value* value = configuration.find(entry.first)) return *value == entry.second;
    return is_automatic(entry.first) && with_rewrites({}, rewrites_in({entry})).empty();
  });
}

double handicap_of(const Configuration& configuration) {
  double handicap = 1;
  for (const Rewrites& step : rewrites_in(configuration)) {
    for (const Part& part : parts_of(step)) handicap *= part.is_need ? 1.015 : 1.005;
    if (step.constants == Rewrites::all_scalars) handicap *= 1.01;
  }
  return handicap;
}

std::vector<Rewrites> without_each_part(const Rewrites& rewrites) {
  std::vector<Rewrites> all;
  for (const Part& part : parts_of(rewrites)) all.push_back(part.without);
  return all;
}

std::vector<std::string> describe_rewrites(
    const Configuration& configuration,
    const std::function<std::optional<double>(const Configuration&)>& time_of) {
  const std::vector<Rewrites> steps = rewrites_in(configuration);
  const double time_us = time_of(configuration).value_or(0);
  std::vector<std::pair<double, std::string>> lines;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    for (const Part& part : parts_of(steps[step])) {
      std::vector<Rewrites> others = steps;
      others[step] = part.without;
      const double gain =
          time_us > 0 ? time_of(with_rewrites(configuration, others)).value_or(0) / time_us : 0;
      lines.emplace_back(gain, (steps.size() > 1 ? fmt::format("in step {}, ", step + 1) : "") +
                                   part.text + (gain > 0 ? ": " + format_ratio(gain) : ""));
    }
  }
  std::ranges::stable_sort(lines, std::greater(), [](const auto& line) { return line.first; });
  std::vector<std::string> sentences;
  sentences.reserve(lines.size());
  for (auto& [gain, text] : lines) sentences.push_back(std::move(text));
  return sentences;
}

}  // namespace varitune
