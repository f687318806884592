// The order in which stored variants are offered for a launch, and the rule that all interfaces
// share: a variant is served only where it was checked. It goes by what is stored alone. Whether an
// offer is valid in the space is its taker's question.
#pragma once

#include <array>
#include <atomic>

#include <varitune/lookup.hpp>

#include "core/lookup/result_index.hpp"
#include "core/space/limits.hpp"

namespace varitune {

/// A catalog as one device sees it. Any thread may use it.
class DeviceView {
 public:
  DeviceView(const ResultIndex& index, const DeviceInfo& device);

  const ResultIndex& index() const { return index_; }
  /// The sources that may serve and are of the most similar device.
  std::vector<const ResultIndex::Source*> nearest_sources() const;

 private:
  friend class Offers;
  /// Less is more alike: first the generation, then the architecture, then the size.
  using Unlikeness = std::tuple<bool, int, double>;
  struct File {
    bool comparable, same_model, same_arch;
    Unlikeness unlikeness;
  };

  const ResultIndex& index_;
  std::vector<File> files_;
  /// Each a problem's hash and its first source, so that a known problem costs the same however
  /// many results there are. One that is wrong by chance is only a worse place to start.
  mutable std::array<std::atomic<std::uint64_t>, 1024> first_sources_{};
};

struct Offer {
  enum class Cover {
    checked,
    vouched,    // the user's word stands for the check: `"reference": "none"`, or a trusted import
    unchecked,  // nothing speaks against it here, but it is not served until a live check passes
  };

  const ResultIndex::Source* source;
  const Finalist* finalist;
  ResultIndex::VariantId variant;
  Match match;
  Cover cover;

  bool is_baseline() const { return variant == source->baseline; }
  /// What each launch's arguments are to be held to. Null where anything goes.
  const Needs* needs_of_launch() const {
    return cover == Cover::vouched || is_baseline() ? nullptr : &finalist->needs;
  }
};

/// The offers for one problem, in the order of their expected speed. Sources take turns from the
/// nearest on, and a variant that a source found slow waits for those within its handicap. The fast
/// offers of the first source take no allocation.
class Offers {
 public:
  /// `defaults` has the values of the space's first problem. The arguments must outlive it.
  Offers(const DeviceView& view, ProblemView asked, ProblemView defaults,
         const LaunchFacts& launch);

  std::optional<Offer> next();
  /// The problem that was asked about, with any values that it leaves out from the last offer's.
  ProblemView problem() const { return {completed_.data(), asked_.size()}; }
  /// Has no further source offer a variant.
  void refuse(ResultIndex::VariantId variant);

  /// After the last offer: why a configuration that no result offers cannot stand in, if so.
  std::optional<std::string> objection_to(std::optional<ResultIndex::VariantId> variant) const;
  /// The first source that was passed over whole, as stale or withheld, if any.
  const ResultIndex::Source* passed_over() const { return passed_over_; }
  bool is_within_range(const ResultIndex::Source& source) const;

 private:
  using Source = ResultIndex::Source;
  struct Ranked {
    int tier;
    DeviceView::Unlikeness device;
    double distance;
    bool stale;
    double distance_from_defaults;  // decides among problems that differ only in values left out
    const Source* source;

    auto operator<=>(const Ranked&) const = default;
  };

  struct Waiting {
    double distance;  // with its handicap
    Offer offer;
  };

  std::optional<double> distance_to(const Source& source) const;
  Match match_of(const Source& source) const;
  bool is_own_problem(const Source& source) const;
  std::optional<Ranked> rank(const Source& source) const;
  const Source* first_source() const;
  const Source* next_source();
  bool enter_next_source();
  void complete_from(const Source* source);
  double handicap_of(ResultIndex::VariantId variant) const;
  std::optional<Offer> take_waiting();
  std::optional<Offer> offer_at(std::size_t place);
  bool is_suspect(ResultIndex::VariantId variant, const Source* origin) const;
  const Needs* unmet_elsewhere(ResultIndex::VariantId variant, const Source* origin) const;
  std::optional<std::int64_t> size_of(const std::string& name) const;
  bool allows_sizes(const Needs& needs) const;
  bool were_sizes_checked(const Needs& needs) const;
  bool counts_against_baseline(ResultIndex::VariantId variant, const Source& source) const;

  const DeviceView& view_;
  const ResultIndex& index_;
  const ProblemView asked_, defaults_;
  const LaunchFacts& launch_;
  std::array<double, limits::problem_values> logs_;
  std::array<const Value*, limits::problem_values> completed_;

  const Source *first_ = nullptr, *source_ = nullptr, *passed_over_ = nullptr;
  std::optional<std::vector<Ranked>> later_;  // the last first
  const std::vector<std::uint8_t>* order_ = nullptr;
  std::size_t place_ = 0;
  double distance_ = 0;  // of `source_`
  bool has_ended_ = false, has_completed_from_other_ = false;
  ResultIndex::Handicaps handicaps_;  // from the sources before `source_`
  std::vector<Waiting> waiting_;
  std::vector<ResultIndex::VariantId> refused_;
  std::vector<ResultIndex::VariantId> out_of_bounds_;
};

}  // namespace varitune
