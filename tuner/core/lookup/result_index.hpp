#pragma once

#include <unordered_map>

#include "core/space/formulas.hpp"
#include "core/store/winners.hpp"

namespace varitune {

/// A space's stored results and rules, arranged so that a lookup compares numbers and not names.
struct ResultIndex {
  /// A configuration, by its place in `variants`.
  using VariantId = std::uint32_t;

  /// Slowness as a distance, on the scale on which problems are apart.
  using Handicaps = std::vector<std::pair<VariantId, double>>;

  struct Source {
    std::size_t file;  // in `winners`
    const Result* result;
    const Rule* rule;  // null for the result of one problem
    bool stale;
    bool withheld;  // see Result::why_withheld
    bool launches_nothing;
    std::vector<const Value*> values;  // its problem, as a ProblemView
    /// For each value, the logarithms between which it counts as no distance away.
    std::vector<std::pair<double, double>> bounds;
    std::vector<std::size_t> ranged;  // the positions of a rule's extents
    std::vector<VariantId> ranking, failed;
    std::optional<VariantId> baseline;
    Handicaps handicaps;  // of the variants that were far slower than its winner
  };

  /// What one result found of a variant, which holds beyond that result.
  struct Finding {
    const Source* source;
    const Needs* needs;
  };

  struct Variant {
    Configuration parameters;
    bool assumes_separate = false;  // so no live check could let it serve buffers that overlap
    std::vector<const Source*> incorrect_in;
    std::vector<Finding> needs;   // of multiples and of alignment, each once
    std::vector<Finding> bounds;  // needs of a least or a greatest size
    bool passes_now = false;      // whether the present source has it among some finalists
  };

  /// `fingerprint` is that of the sources, where they are at hand.
  ResultIndex(const Space& space, std::vector<Winners> files,
              const std::optional<std::string>& fingerprint);
  ResultIndex(const ResultIndex&) = delete;

  std::optional<VariantId> find(const Configuration& parameters) const;
  std::optional<std::size_t> position_of(std::string_view name) const;
  /// Equal for launches that get the same offers.
  std::string key_of(const LaunchFacts& facts) const;

  const std::vector<Winners> winners;
  std::vector<std::string> names;  // of the problem's values
  std::vector<Source> sources;
  std::vector<Variant> variants;
  bool any_needs_alignment = false;
  std::vector<Values::Entry> fixed_scalars;  // each value that some finalist needs a scalar to have

 private:
  VariantId add(const Configuration& parameters);
  void add(const Space& space, std::size_t file, const Result& result, const Rule* rule,
           bool stale);
  void note_needs(const Source& source, const Needs& needs, Variant& variant);

  std::unordered_map<std::string, VariantId> ids_;
};

/// The scale on which sizes are near or far.
double log_size(const Value& value);

}  // namespace varitune
