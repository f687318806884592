// A final round on arrays that are too large for a Testbed's copies. The right outputs are never
// all there at once: each finalist runs again for each piece of them.
#pragma once

#include <deque>

#include "measure/trial/rounds.hpp"

namespace varitune {

/// A run of an output's memory, and where its right values lie.
struct RightPart {
  std::size_t position;
  std::uint64_t offset;  // in bytes
  Shape shape;
  Address right = 0;
};

/// How much of so many bytes of outputs one piece takes.
inline std::uint64_t piece_bytes_of(std::uint64_t bytes) {
  return std::max<std::uint64_t>(128 << 20, bytes / 16);
}

/// Notes whether the right values of each output tell a kernel that works from one that does not.
class TellingOutputs {
 public:
  void look_at(Runner& runner, std::span<const RightPart> piece);
  /// Throws Error unless each has, in some piece.
  void require() const;

 private:
  std::map<std::size_t, bool> tells_;  // by position
};

/// The runner's inputs are filled. Each function throws Error where a finalist fails.
class PiecewiseRound {
 public:
  /// `blame` is told which finalist is about to run.
  PiecewiseRound(Runner& runner, std::span<const CompiledVariant> finalists,
                 std::function<void(std::size_t)> blame);

  /// Other values are not thrown but described, since the piece itself may be at fault.
  std::optional<std::string> find_difference(std::span<const RightPart> piece);
  /// Compares them with the instance's reference, given its binary, and then with their originals'
  /// bits, and times them.
  FinalRound conclude(const Binary* reference);

 private:
  std::optional<std::string> find_difference(std::span<const RightPart> piece,
                                             std::span<const std::uint8_t> from_poisons);
  void compare_with(LoadedVariant& reference);
  void compare_bits(std::vector<Outcome>& outcomes);
  void time_in_turns(std::vector<Outcome>& outcomes);
  std::vector<std::size_t> outputs() const;
  void run(std::size_t finalist, std::uint8_t poison);
  std::string failure(std::size_t finalist, const std::string& cause) const;

  Runner& runner_;
  const std::span<const CompiledVariant> finalists_;
  const std::function<void(std::size_t)> blame_;
  std::deque<LoadedVariant> loaded_;
};

}  // namespace varitune
