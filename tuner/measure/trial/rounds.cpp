#include "measure/trial/rounds.hpp"

#include <algorithm>

#include "core/space/automatic.hpp"
#include "measure/trial/blind_spots.hpp"
#include "measure/trial/sampler.hpp"

namespace varitune {
namespace {

/// One variant on its way through a round. Once a step has failed, the later ones do nothing.
class Attempt {
 public:
  Attempt(Testbed& testbed, const CompiledVariant& variant) : testbed_(testbed) {
    step([&] {
      loaded_ = std::make_unique<LoadedVariant>(
          runner().buffers(), testbed_.instance().variant(variant.configuration), *variant.binary);
      outcome_.resources = loaded_->resources();
    });
  }

  bool ok() const { return outcome_.status == Status::ok; }

  const Outcome& verdict() const { return outcome_; }

  void check() {
    step([&] { judge("", testbed_.check(*loaded_)); });
  }

  void check_once() {
    step([&] {
      judge("", testbed_.check_once(*loaded_, Inputs::first, poisons[0], ScratchState::poisoned));
    });
  }

  /// Runs it as an application's next launch would, on whatever its earlier ones have left. Each
  /// set gets the poison that it did not get in `check`.
  void check_as_left(Inputs inputs) {
    std::string preface = "after it was timed, ";
    if (inputs == Inputs::second) preface += "on a second set of inputs, ";
    step([&] {
      if (!loaded_->scratch().empty()) preface += "with the scratch that its last launch left, ";
      const std::uint8_t poison = poisons[inputs == Inputs::first ? 1 : 0];
      judge(preface, testbed_.check_once(*loaded_, inputs, poison, ScratchState::as_left));
    });
  }

  /// Runs it a few times, and notes whether any output may vary. It returns the checksum of the
  /// outputs that a rewrite has to keep, where that is the same each time.
  std::optional<std::uint64_t> repeated_bits() {
    const Bits first = output_bits();
    bool varies = std::ranges::any_of(testbed_.made(Inputs::first).outputs(), [](const auto& each) {
      return each.second.expectation.any_order;
    });
    bool is_kept = true;
    for (int run = 1; run < runs_for_bits && is_kept; ++run) {
      const Bits next = output_bits();
      is_kept = next.kept == first.kept;
      varies |= next != first;
    }
    if (varies) outcome_.measurements[std::string(varying_bits)] = 1;
    return ok() && is_kept ? std::optional(first.kept) : std::nullopt;
  }

  void require_bits(std::uint64_t originals) {
    if (output_bits().kept != originals && ok())
      judge("", "its rewrites change the last bits of the outputs, which the original repeats");
  }

  void screen(std::optional<double> best_us) {
    watch([&] { series_.emplace(runner(), *loaded_, Stage::screening).screen(best_us); });
  }

  void start_final_timing() {
    watch([&] { series_.emplace(runner(), *loaded_, Stage::final); });
  }

  bool needs_final_sample() const { return ok() && series_->needs_final_sample(); }

  void take_final_sample() {
    if (needs_final_sample()) watch([&] { series_->take_final_sample(); });
  }

  Outcome outcome() const {
    Outcome outcome = outcome_;
    if (!ok()) return outcome;
    outcome.timing = series_->timing();
    outcome.validated = testbed_.validates();
    return outcome;
  }

 private:
  /// Checksums of the outputs that are compared whole and in order, and of the others.
  struct Bits {
    std::uint64_t kept = 0, others = 0;
    bool operator==(const Bits&) const = default;
  };

  /// Does some timing, and holds the variant to account for any damage that appears meanwhile.
  void watch(const std::function<void()>& timing) {
    step([&] {
      runner().poison_margins(*loaded_, poisons[1]);
      timing();
      judge("while it was timed, ", testbed_.find_damage(*loaded_, series_->copies()));
    });
  }

  Bits output_bits() {
    check_once();
    if (!ok()) return {};
    const auto& compared = testbed_.made(Inputs::first).outputs();
    std::vector<const Memory*> kept, others;
    for (const std::size_t position : runner().buffers().positions()) {
      const Argument& argument = runner().buffers().argument(position);
      if (argument.has_role(Role::in)) continue;
      const auto found = compared.find(position);
      const bool is_kept = found != compared.end() && !found->second.expectation.any_order &&
                           found->second.expectation.box == argument.buffer().shape;
      (is_kept ? kept : others).push_back(&runner().buffers().memory(position));
    }
    return {runner().kernels().checksum(kept), runner().kernels().checksum(others)};
  }

  Runner& runner() const { return testbed_.runner(); }

  void judge(const std::string& preface, const std::optional<std::string>& fault) {
    if (fault)
      outcome_ = {.status = Status::wrong_result,
                  .message = preface + *fault,
                  .resources = outcome_.resources};
  }

  void step(const std::function<void()>& work) {
    if (!ok()) return;
    try {
      work();
    } catch (const LaunchError& error) {
      outcome_.status = Status::launch_error;
      outcome_.message = error.what();
      outcome_.retry = dynamic_cast<const OutOfMemory*>(&error) != nullptr;
      runner().device().finish();  // a pipeline's earlier steps may still be running
      runner().announce(Activity::housekeeping);
      testbed_.use(Inputs::first);
      runner().find_changed_inputs();
    }
  }

  Testbed& testbed_;
  std::unique_ptr<LoadedVariant> loaded_;
  std::optional<SampleSeries> series_;
  Outcome outcome_;
};

/// Notes which variants give other bits from run to run. A rewrite has to keep the bits of its
/// original, wherever that gives the same ones each time.
void compare_bits(std::span<const CompiledVariant> variants, std::vector<Attempt>& attempts,
                  const std::function<void(std::size_t)>& blame) {
  for (std::size_t original = 0; original < variants.size(); ++original) {
    blame(original);
    const std::optional<std::uint64_t> bits = attempts[original].repeated_bits();
    for (std::size_t i = 0; i < variants.size() && bits; ++i) {
      if (!has_to_keep_bits(variants[i].configuration, variants[original].configuration)) continue;
      blame(i);
      attempts[i].require_bits(*bits);
    }
  }
}

}  // namespace

bool has_to_keep_bits(const Configuration& variant, const Configuration& original) {
  return is_rewritten(variant) && !has_rewrite(variant, &Rewrites::fast_math) &&
         own_parameters(variant) == original;
}

Outcome screen(Testbed& testbed, const CompiledVariant& variant, std::optional<double> best_us) {
  testbed.prepare();
  Attempt attempt(testbed, variant);
  attempt.check();
  attempt.screen(best_us);
  return attempt.outcome();
}

Outcome try_once(Testbed& testbed, const CompiledVariant& variant) {
  testbed.use(Inputs::first);
  Attempt attempt(testbed, variant);
  attempt.check_once();
  return attempt.verdict();
}

Outcome try_misaligned(Testbed& testbed, const CompiledVariant& variant) {
  testbed.use(Inputs::first);
  Buffers& buffers = testbed.runner().buffers();
  const std::vector<std::size_t> positions = buffers.misalign(testbed.instance().space());
  Outcome outcome = try_once(testbed, variant);
  for (const std::size_t alone : positions) {
    if (outcome.status != Status::ok || positions.size() == 1) break;
    for (const std::size_t position : positions) buffers.shift(position, position == alone ? 1 : 0);
    outcome = try_once(testbed, variant);
  }
  return outcome;
}

FinalRound run_final_round(Testbed& testbed, std::span<const CompiledVariant> variants,
                           const std::function<void(std::size_t)>& blame) {
  testbed.prepare();
  std::vector<Attempt> attempts;
  attempts.reserve(variants.size());
  for (const CompiledVariant& variant : variants) {
    blame(attempts.size());
    attempts.emplace_back(testbed, variant).check();
  }
  const auto in_turn = [&](const std::function<void(Attempt&)>& work, std::size_t first = 0) {
    for (std::size_t i = 0; i < attempts.size(); ++i) {
      const std::size_t turn = (first + i) % attempts.size();
      blame(turn);
      work(attempts[turn]);
    }
  };

  const Space& space = testbed.instance().space();
  in_turn(&Attempt::start_final_timing);
  for (std::size_t lap = 0; std::ranges::any_of(attempts, &Attempt::needs_final_sample); ++lap)
    in_turn(&Attempt::take_final_sample, lap);

  FinalRound round;
  Device& device = testbed.runner().device();
  round.warnings = device.disturbances(/*expect_power_limit=*/space.sustained_s > 0);
  if (space.bytes) round.copy_gb_per_s = copy_gb_per_s(device);
  std::vector<Inputs> sets = testbed.input_sets();
  std::ranges::reverse(sets);  // so that each run's scratch comes from other inputs
  for (const Inputs inputs : sets) {
    testbed.use(inputs);
    in_turn([&](Attempt& attempt) { attempt.check_as_left(inputs); });
  }
  compare_bits(variants, attempts, blame);
  round.blind = find_blind_spots(testbed);
  round.outcomes.reserve(attempts.size());
  for (const Attempt& attempt : attempts) round.outcomes.push_back(attempt.outcome());
  return round;
}

}  // namespace varitune
