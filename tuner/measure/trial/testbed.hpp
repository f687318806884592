// Checking and timing variants on a device. A Runner executes a variant on a problem's Buffers. An
// InputSet is one draw of inputs with the reference's outputs for it, and the Testbed holds
// variants against two of those. rounds.hpp joins that check with the Sampler's timing.
// Finalists then meet the cases of hard_case.hpp.
#pragma once

#include "measure/trial/input_set.hpp"

namespace varitune {

/// Variants are timed on the first set of inputs. The second comes from another seed.
enum class Inputs { first, second };

/// One problem on a device: its inputs, the reference's outputs, and the check of a variant.
class Testbed {
 public:
  struct Setup {
    Binaries binaries;            // the instance's setup programs
    std::array<Path, 2> stashes;  // for each InputSet
    bool signed_inputs = false;   // whether the second set has them where there is no fill
  };

  Testbed(BufferKernels& kernels, Instance instance, Setup setup, Announce announce);

  Runner& runner() { return runner_; }
  const Instance& instance() const { return runner_.instance(); }
  const Binaries& setup_binaries() const { return setup_.binaries; }
  /// Whether a check compares outputs.
  bool validates() const;
  /// Both sets, or just the first where the second would be the same or have no reference.
  std::vector<Inputs> input_sets() const;

  /// Fills the inputs as for the first set, and runs no reference.
  void fill_only();
  /// Turns the buffers to a set of inputs, and makes it if need be. Throws Error where the
  /// reference cannot be trusted.
  const InputSet& use(Inputs inputs);
  /// The same, but the buffers may keep the inputs that they have.
  const InputSet& made(Inputs inputs);
  /// Makes every set that `check` uses, and turns to the first.
  void prepare();

  // These say what is wrong with a variant, if anything.

  /// Runs it from each poison, on both sets where the device has room for both. It leaves the
  /// variant ready to be timed.
  std::optional<std::string> check(LoadedVariant& variant);
  /// Runs it once.
  std::optional<std::string> check_once(LoadedVariant& variant, Inputs inputs, std::uint8_t poison,
                                        ScratchState scratch);
  /// Looks for what its launches have written where nothing belongs, since the margins were
  /// poisoned.
  std::optional<std::string> find_damage(const LoadedVariant& variant, std::size_t copies);
  /// Makes the sets again where a wild write has reached them, and says whether it had to.
  bool repair();

 private:
  struct Misses;

  std::vector<std::string> try_on(LoadedVariant& variant, Inputs inputs, std::uint8_t poison,
                                  ScratchState scratch, Misses& misses);

  Runner runner_;
  Setup setup_;
  bool has_second_set_;
  std::array<std::optional<InputSet>, 2> sets_;
};

/// What to tell of an output that is wrong after a run from `poison`.
std::string describe_wrong_output(const Runner& runner, const std::string& name,
                                  const Mismatch& found, std::uint8_t poison);

/// What to tell of a variant that fails only on signed inputs.
std::string signed_inputs_advice(const Instance& instance);

}  // namespace varitune
