#pragma once

#include <functional>

#include "measure/trial/comparison.hpp"
#include "measure/trial/loaded_variant.hpp"

namespace varitune {

/// What the device is about to do. Whoever watches this process ends it if that takes too long.
enum class Activity {
  housekeeping,
  generator,
  reference,
  reference_on_hard_case,
  variant,
  variant_on_signed_inputs
};
using Announce = std::function<void(Activity)>;

// No right value is near both, so an element that nothing wrote fails in one run or the other.
// The first reads as NaN or -1 and the second as a large positive number, which also exposes a
// kernel that takes a sum, a minimum or a maximum over what it finds.
inline constexpr std::array<std::uint8_t, 2> poisons{0xFF, 0x5A};

/// What a variant finds in its scratch buffers.
enum class ScratchState { poisoned, as_left };

/// Runs variants on a problem's buffers, and finds what they write where nothing belongs.
class Runner {
 public:
  Runner(BufferKernels& kernels, Instance instance, Announce announce);
  /// On a program's own arrays, in its own process. See Buffers.
  Runner(BufferKernels& kernels, Instance instance, Announce announce,
         const std::map<std::size_t, Address>& lent);

  const Instance& instance() const { return instance_; }
  BufferKernels& kernels() const { return kernels_; }
  Device& device() const { return kernels_.device(); }
  Buffers& buffers() { return buffers_; }
  void announce(Activity activity) const { announce_(activity); }
  /// Whether messages may show values. Those of a user's own arrays would reach journals and
  /// reports, which are made to be shared.
  bool shows_values() const { return shows_values_; }

  /// Runs a variant once on restored `inout` data, with its outputs, the margins and shared memory
  /// set to `poison`.
  void execute(LoadedVariant& variant, std::uint8_t poison, Activity activity,
               ScratchState scratch = ScratchState::poisoned);
  /// Does that to the shared buffers, and runs nothing.
  void prepare(const LoadedVariant& variant, std::uint8_t poison);
  /// Runs it as `execute` does, but with the shared buffers left as they are.
  void run(LoadedVariant& variant, std::uint8_t poison, Activity activity,
           ScratchState scratch = ScratchState::poisoned);

  /// Poisons the margins of the shared buffers and of a variant's scratch.
  void poison_margins(const LoadedVariant& variant, std::uint8_t poison);
  /// Says which margins and inputs have been written since, and puts the inputs back. It looks at
  /// the first `copies` of each input.
  std::vector<std::string> find_damage(const LoadedVariant& variant, std::size_t copies = 1);
  std::vector<std::string> find_changed_inputs(std::size_t copies = 1);

 private:
  BufferKernels& kernels_;
  Instance instance_;
  Announce announce_;
  Buffers buffers_;
  bool shows_values_;
  std::uint8_t margin_poison_ = 0;
};

}  // namespace varitune
