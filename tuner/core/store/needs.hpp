// What a variant needs of a problem and of its arguments. Some needs are known from a failure, such
// as "4 divides n". The others are simply the limits of what was checked.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/space/space.hpp"

namespace varitune {

/// The alignment that wide loads and stores need.
inline constexpr std::size_t wide_alignment = 16;

/// An output and an input, by name, that are one buffer.
using InPlace = std::pair<std::string, std::string>;

/// What a launch's arguments are like. As it starts out, it describes those of the space itself.
struct LaunchFacts {
  bool aligned = true;  // whether every pointer has the wide alignment
  Values scalars;       // the caller's, by name
  std::vector<InPlace> in_place;
  bool overlaps_otherwise = false;  // whether a written buffer overlaps another in any other way

  struct Span {
    std::string_view name;
    std::uint64_t address, bytes;
    bool is_written;
  };
  /// Takes note of two of its buffers, if they overlap and the first is written.
  void note_overlap(const Span& written, const Span& other);
};

struct Needs {
  /// Of one value of the problem.
  struct Size {
    std::string name;
    std::int64_t multiple = 1;
    std::optional<std::int64_t> least, most;
    /// It could be checked only at multiples of this, or with 0, only where it was tuned.
    std::int64_t checked_multiple = 1;
    /// The least and the greatest value at which it passed.
    std::optional<std::pair<std::int64_t, std::int64_t>> checked_between;

    bool allows(std::int64_t size) const {
      return size % multiple == 0 && size >= least.value_or(size) && size <= most.value_or(size);
    }
    bool restricts() const { return multiple > 1 || least || most; }
    bool operator==(const Size&) const = default;
  };

  bool probed = false;      // false: nothing is known of other sizes
  std::vector<Size> sizes;  // a real or a boolean is listed only where it has to stay as tuned
  bool aligned = false;     // pointers have to have the wide alignment
  /// The scalars that no check could vary or that a rewrite compiled in, each with its one value.
  Values scalars;
  /// Pairs of an output and an input that it was checked with as one buffer. No other buffer may
  /// overlap one that is written.
  std::vector<InPlace> in_place;
  /// The greatest product of the sizes at which it passed, since an index overflows by that. 0:
  /// any.
  double checked_product = 0;

  /// Whether those of a launch's scalars that have to keep a value do so.
  bool allows_scalars(const Values& given) const;
  bool allows_in_place(const std::vector<InPlace>& given) const;

  /// Each in words, such as "4 divides n", "16-byte pointers" and "mode is 2".
  std::vector<std::string> describe() const;
  /// The limits of the checked sizes in words, such as "n from 0 to 8193".
  std::vector<std::string> describe_checked(const Problem& tuned) const;

  bool operator==(const Needs&) const = default;
};

/// docs/stored-files.md has the keys.
void to_json(Json& json, const Needs& needs);
void from_json(const Json& json, Needs& needs);

}  // namespace varitune
