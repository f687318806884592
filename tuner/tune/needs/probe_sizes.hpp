// The problems at which variants are checked, away from the one that they were tuned for.
#pragma once

#include "core/store/needs.hpp"
#include "core/variant/instance.hpp"
#include "tune/needs/tables.hpp"

#include <set>

namespace varitune {

/// The step by which a value can move within a need.
inline std::int64_t unit_of(const Needs::Size& need) {
  return std::max(need.multiple, need.checked_multiple);
}

class ProbeSizes {
 public:
  /// One of the problem's whole numbers, or a real one that is whole and gives a shape.
  struct Size {
    std::string name;
    std::int64_t tuned;
    std::int64_t least, greatest;  // the ends of its range; with none, 1 and the tuned size
    bool is_compiled_in;
    bool gives_a_shape;  // if not, it may be a flag or a choice among a few cases
  };
  /// What is known of a variant so far, by size. Each problem below keeps within it.
  using Limits = std::vector<Needs::Size>;

  static constexpr std::int64_t tiny_size = 16;

  ProbeSizes(const Instance& tuned, const std::vector<Configuration>& variants);

  const std::vector<Size>& all() const { return sizes_; }
  const Size& operator[](std::size_t size) const { return sizes_[size]; }
  std::size_t count() const { return sizes_.size(); }
  /// The names of the other reals, and of the booleans.
  const std::vector<std::string>& unvaried() const { return unvaried_; }
  bool is_compiled_in(const std::string& name) const { return compiled_in_.contains(name); }
  /// Whether a value changes along with the others.
  bool is_free(std::size_t size, const Limits& limits) const;

  /// All sizes off by an odd multiple of `offset`.
  Problem neighbour(const Limits& limits, std::int64_t offset, bool small) const;
  /// Sizes that every likely tile divides. Those that are so already stay.
  Problem round(const Limits& limits) const;
  /// Round sizes of at most `most`, as far as the limits allow. Those below a tiny one stay.
  Problem cut_to(const Limits& limits, std::int64_t most) const;
  /// Sizes halved so many times, but to no less than a few.
  Problem halved(const Limits& limits, int times, std::int64_t units_more = 0) const;
  static constexpr int to_a_few = 61, to_one = 62;
  /// Every size that gives a shape at twice the tuned one, as far as the limits allow.
  Problem doubled(const Limits& limits) const;
  /// Sizes of a block or a few.
  Problem tiny(const std::vector<Limits>& limits) const;
  bool is_small(const Problem& problem) const;
  /// Whether a problem's buffers are small, or no larger than the tuned one's.
  bool is_affordable(const Problem& problem) const;

 private:
  bool takes_at_most(const Problem& problem, std::uint64_t bytes) const;

  const Instance& tuned_;
  const std::map<std::string, std::int64_t> tables_ = find_tables(tuned_);
  std::set<std::string> compiled_in_;
  std::vector<Size> sizes_;
  std::vector<std::string> unvaried_;
};

}  // namespace varitune
