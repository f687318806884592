// What a variant needs of a problem and of its pointers, to be right away from where it was tuned.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/space/space.hpp"

namespace varitune {

/// The alignment that wide loads and stores need.
inline constexpr std::size_t wide_alignment = 16;

/// Whether it is a buffer of the caller's that a wide load could read. One of a single element,
/// such as a counter, often lies within another array, and no such load fits it.
bool may_need_alignment(const spec::Argument& argument);

struct Needs {
  /// Of one value of the problem.
  struct Size {
    std::string name;
    std::int64_t multiple = 1;
    std::optional<std::int64_t> least, most;
    /// It could be checked only at multiples of this, or with 0, only where it was tuned.
    std::int64_t checked_multiple = 1;

    bool allows(std::int64_t size) const {
      return size % multiple == 0 && size >= least.value_or(size) && size <= most.value_or(size);
    }
    bool restricts() const { return multiple > 1 || least || most; }
    bool operator==(const Size&) const = default;
  };

  bool probed = false;      // false: nothing is known of other sizes
  std::vector<Size> sizes;  // only the values of which there is something to say
  bool aligned = false;     // pointers have to have the wide alignment
  /// The free scalars that no check could vary, each with the one value that it had.
  Values scalars;
  /// Pairs of an output and an input that it was checked with as one buffer. No other buffer may
  /// overlap one that is written.
  std::vector<std::pair<std::string, std::string>> in_place;

  /// Each in words, such as "4 divides n" and "16-byte pointers".
  std::vector<std::string> describe() const;

  bool operator==(const Needs&) const = default;
};

/// {"sizes": {"n": {"multiple_of": 4, "at_least": 8, "at_most": 4096, "checked_at_multiples_of":
/// 0}},
///  "alignment": 16}, without what it does not need.
void to_json(Json& json, const Needs& needs);
void from_json(const Json& json, Needs& needs);

}  // namespace varitune
