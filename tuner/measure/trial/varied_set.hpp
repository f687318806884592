#pragma once

#include "measure/trial/hard_case.hpp"

namespace varitune {

/// The inputs and right outputs of one hard case at a time. Hard cases strain a reference too, so
/// this also finds how far it can be trusted on them.
class VariedSet {
 public:
  VariedSet(Testbed& testbed, LoadedVariant reference);

  /// Runs the reference on a case, unless it has just done so, and leaves the buffers with it.
  Soundness turn_to(const HardCase& hard_case);
  const InputSet& set() const { return set_; }
  /// Has the next `turn_to` start afresh.
  void forget() { present_.reset(); }

  // These two are for a variant that disagrees, and say whether it deserves another run.

  /// Widens each output's tolerance by what the rounding of the inputs does to it in the reference.
  bool allow_for_rounding();
  /// Where a signed integer overflowed on the reference's way to this scalar of an output, shrinks
  /// the case's integers until it does not.
  bool avoid_overflow(std::size_t position, std::uint64_t scalar);

 private:
  Soundness make(double scale);
  std::shared_ptr<const Buffers::Originals> vary(double scale);
  double right_value(std::size_t position, std::uint64_t scalar, double scale);

  Testbed& testbed_;
  Runner& runner_;
  LoadedVariant reference_;
  InputSet set_;
  std::array<std::uint64_t, 2> usual_non_finite_;  // by whether NaN alone counts
  Buffers::Originals spares_;
  std::map<std::size_t, std::unique_ptr<Memory>> noise_;

  std::optional<HardCase> present_;
  Soundness soundness_ = Soundness::sound;
  double scale_ = 1;  // of its integers
  bool has_noise_ = false;
};

}  // namespace varitune
