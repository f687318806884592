// Learning which variant serves each size of a range. A model of every configuration's speed is
// fitted to the samples, a few variants are picked that together are nearly the best everywhere,
// and a small tree is fitted to the model's choices among them. Only that tree is stored, so a
// lookup needs no model.
#pragma once

#include "core/store/winners.hpp"
#include "tune/ranges/samples.hpp"

namespace varitune {

inline constexpr std::size_t most_rule_variants = 64;

/// The rule's result has its problem, its variants' parameters and what was barred. Nothing where
/// no configuration worked.
std::optional<Rule> learn_rule(const Space& space, const DeviceInfo& device,
                               const ProblemRange& range, const RangeSamples& samples,
                               std::size_t most_variants);

/// The sizes of a range in an order that covers it evenly at any length, on the scale of
/// logarithms. Real sizes are often round, so every third is made a multiple of a power of two, as
/// large as its size and `roundest` allow.
std::vector<std::int64_t> spread_sizes(const ProblemRange& range, std::uint64_t number,
                                       std::uint64_t seed, std::uint64_t roundest = UINT64_MAX);

}  // namespace varitune
