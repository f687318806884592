#include "measure/trial/testbed.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/support/text.hpp"

namespace varitune {
namespace {

constexpr const char* wild_write = "it wrote far outside its buffers, into other allocations";

std::optional<std::string> as_message(const std::vector<std::string>& faults) {
  return faults.empty() ? std::nullopt : std::optional(join(faults, "\n"));
}

}  // namespace

/// How near a variant came to the tolerances, over all of its runs.
struct Testbed::Misses {
  std::map<std::string, Tolerance> enough;  // by output
  std::set<std::string> missed;
  bool narrow = true;  // whether rounding could explain every fault

  void add(const std::string& output, const Allowance& allowed,
           const std::optional<Mismatch>& found) {
    constexpr double most_factor = 32, most_rel = 0.25;
    const double factor = found ? found->worst : 1;
    if (found) missed.insert(output);
    narrow &= !found || (factor <= most_factor && factor * allowed.rel <= most_rel);
    Tolerance& needed = enough[output];
    needed = {std::max(needed.abs, factor * allowed.abs),
              std::max(needed.rel, factor * allowed.rel)};
  }

  std::string advice() const {
    if (!narrow) return "";
    constexpr double room = 1.06;  // for rounding to two digits
    std::string text;
    for (const std::string& output : missed) {
      const auto [abs, rel] = enough.at(output);
      text += fmt::format(
          "\nIf this is only rounding, '{}' passes with \"tolerance\": {{\"abs\": {:.2g}, \"rel\": "
          "{:.2g}}}",
          output, room * abs, room * rel);
    }
    return text;
  }
};

Testbed::Testbed(BufferKernels& kernels, Instance instance, Setup setup, Announce announce)
    : runner_(kernels, std::move(instance), std::move(announce)),
      setup_(std::move(setup)),
      has_second_set_(runner_.instance().has_second_inputs()) {}

bool Testbed::validates() const {
  return instance().space().reference.kind != spec::Reference::Kind::none;
}

std::vector<Inputs> Testbed::input_sets() const {
  return has_second_set_ ? std::vector{Inputs::first, Inputs::second} : std::vector{Inputs::first};
}

void Testbed::fill_only() {
  fill_inputs(runner_, setup_.binaries, Draw{});
  runner_.buffers().keep_originals();
}

const InputSet& Testbed::use(Inputs inputs) {
  const InputSet& set = made(inputs);
  set.use();
  return set;
}

const InputSet& Testbed::made(Inputs inputs) {
  const auto index = static_cast<std::size_t>(inputs);
  if (!sets_[index]) {
    if (!runner_.buffers().fits_two_sets()) sets_[1 - index].reset();
    const Draw draw = inputs == Inputs::first ? Draw{} : Draw{2, setup_.signed_inputs};
    sets_[index].emplace(runner_, setup_.binaries, draw, setup_.stashes[index]);
  }
  return *sets_[index];
}

void Testbed::prepare() {
  use(Inputs::first);
  if (has_second_set_ && runner_.buffers().fits_two_sets() && !sets_[1]) use(Inputs::second);
  use(Inputs::first);
}

std::optional<std::string> Testbed::check(LoadedVariant& variant) {
  const auto is_given = [&](const auto& output) {
    return variant.variant().arguments[output.first].present;
  };
  if (validates() && std::ranges::none_of(use(Inputs::first).outputs(), is_given)) {
    return "it has no output to compare: the `when` of each is false";
  }
  Misses misses;
  const auto run = [&](Inputs inputs, std::uint8_t poison) {
    return as_message(try_on(variant, inputs, poison, ScratchState::poisoned, misses));
  };
  const Inputs other = runner_.buffers().fits_two_sets() ? input_sets().back() : Inputs::first;
  std::optional<std::string> fault = run(Inputs::first, poisons[0]);
  // After a narrow miss the second run goes ahead, so that the advice holds for both.
  const auto later = validates() && misses.narrow ? run(other, poisons[1]) : std::nullopt;
  if (!fault && later) fault = other == Inputs::first ? later : run(Inputs::first, poisons[1]);
  if (!fault && later) {
    fault = "on a second set of inputs, " + *later;
    if (setup_.signed_inputs) *fault += '\n' + signed_inputs_advice(instance());
  }
  use(Inputs::first);
  variant.set_symbols();
  return fault ? *fault + misses.advice() : fault;
}

std::optional<std::string> Testbed::check_once(LoadedVariant& variant, Inputs inputs,
                                               std::uint8_t poison, ScratchState scratch) {
  Misses misses;
  return as_message(try_on(variant, inputs, poison, scratch, misses));
}

std::vector<std::string> Testbed::try_on(LoadedVariant& variant, Inputs inputs, std::uint8_t poison,
                                         ScratchState scratch, Misses& misses) {
  const InputSet& set = use(inputs);
  const bool is_signed = inputs == Inputs::second && setup_.signed_inputs;
  runner_.execute(variant, poison,
                  is_signed ? Activity::variant_on_signed_inputs : Activity::variant, scratch);
  std::vector<std::string> faults = runner_.find_damage(variant);
  misses.narrow &= faults.empty();
  for (const auto& [position, output] : set.outputs()) {
    const Argument& argument = variant.variant().arguments[position];
    if (!argument.present) continue;
    const auto found =
        find_mismatch(runner_.kernels(), runner_.buffers().view(position), output.expectation);
    misses.add(argument.name, *output.expectation.tolerance, found);
    if (found) faults.push_back(describe_wrong_output(runner_, argument.name, *found, poison));
  }
  if (faults.empty() || !repair()) return faults;
  misses.narrow = false;
  return {wild_write};
}

std::optional<std::string> Testbed::find_damage(const LoadedVariant& variant, std::size_t copies) {
  const std::vector<std::string> faults = runner_.find_damage(variant, copies);
  if (!repair()) return as_message(faults);
  runner_.find_changed_inputs(copies);  // they may have been put back from damaged originals
  return wild_write;
}

// A wild write may have reached what variants are held against. The next must not pay for it.
bool Testbed::repair() {
  if (std::ranges::all_of(sets_, [](const auto& set) { return !set || set->is_intact(); }))
    return false;
  for (std::optional<InputSet>& set : sets_) set.reset();
  prepare();
  return true;
}

std::string describe_wrong_output(const Runner& runner, const std::string& name,
                                  const Mismatch& found, std::uint8_t poison) {
  return fmt::format("'{}': {}{}", name, found.describe("are wrong", runner.shows_values()),
                     is_poison(found.got_bits, poison) ? " (the poison: it may be unwritten)" : "");
}

std::string signed_inputs_advice(const Instance& instance) {
  return fmt::format(
      "It fails only where '{}' may be negative. If that never happens, say so with a fill such "
      "as \"fill\": {{\"uniform\": [0.1, 1]}}",
      fmt::join(instance.signed_buffers(), "', '"));
}

}  // namespace varitune
