#include "tools/arrays/overruns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "launch/device/device.hpp"

namespace varitune {

/// A size that is greater than a table's extent.
struct Excess {
  std::string size, extent;
  double ratio = 0;
  bool is_first = true;  // whether no call that was tried has had it

  /// 0 where another problem has no such excess.
  double ratio_in(const Problem& other) const {
    if (!other.find(size) || !other.find(extent) || !(other.at(extent) < other.at(size))) return 0;
    return other.at(size).as_double() / other.at(extent).as_double();
  }
  /// A size can keep running past the end only along the first extent.
  bool is_covered_by(double passed) const {
    return passed > 0 && (ratio <= 2 * passed || !extent.ends_with("_dim0"));
  }
  std::string key(const std::string& kind) const { return kind + ' ' + size + ' ' + extent; }
};

namespace {

std::vector<Excess> excesses(const DraftedSpace::Draft& draft) {
  std::vector<Excess> found;
  for (const std::string& extent : draft.unnamed_extents) {
    for (const auto& [size, value] : draft.problem) {
      if (!value.is_integer() || draft.unnamed_extents.contains(size)) continue;
      Excess excess{size, extent};
      excess.ratio = excess.ratio_in(draft.problem);
      if (excess.ratio > 0) found.push_back(std::move(excess));
    }
  }
  return found;
}

}  // namespace

bool stays_within_tables(const DraftedSpace::Draft& draft, const Problem& tuned) {
  return std::ranges::all_of(excesses(draft), [&](const Excess& excess) {
    return excess.ratio_in(tuned) > 0 || !tuned.find(excess.size) || !tuned.find(excess.extent);
  });
}

class OverrunGuard::TriedFirst final : public BoundLaunch {
 public:
  TriedFirst(OverrunGuard& guard, std::shared_ptr<const BoundLaunch> bound, std::string title,
             const DraftedSpace::Draft& draft, std::vector<Excess> untried)
      : guard_(guard),
        bound_(std::move(bound)),
        title_(std::move(title)),
        kind_(draft.kind),
        problem_(draft.problem),
        untried_(std::move(untried)) {}

  const Choice& choice() const override { return bound_->choice(); }
  std::size_t workspace_bytes() const override { return bound_->workspace_bytes(); }
  bool keeps_to_its_arrays(const Call& call, Stream stream) const override {
    return bound_->keeps_to_its_arrays(call, stream);
  }

  void launch(const Call& call, Stream stream, const Workspace* workspace) const override {
    if (!has_passed_.load(std::memory_order_relaxed)) try_on_copies(call, stream);
    bound_->launch(call, stream, workspace);
  }

 private:
  void try_on_copies(const Call& call, Stream stream) const {
    try {
      if (!keeps_to_its_arrays(call, stream))
        refuse(
            "on copies the kernel then leaves its arrays or does not end, so it was not launched");
    } catch (const LaunchError& error) {
      if (untried_.front().is_first)
        refuse(
            fmt::format("the call could not be tried on copies: {}. If the array is long enough, "
                        "state its length in `shapes`",
                        error.what()));
    }
    has_passed_ = true;
    const std::lock_guard lock(guard_.mutex_);
    for (const Excess& excess : untried_) {
      // An overrun of a few elements can hide in an array's last wide load.
      const double extent = problem_.at(excess.extent).as_double();
      if (extent == 0 || (excess.ratio - 1) * extent < wide_alignment) continue;
      double& passed = guard_.passed_[excess.key(kind_)];
      passed = std::max(passed, excess.ratio);
    }
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    const Excess& first = untried_.front();
    throw InputError(fmt::format("{}: {} is {}, which is more than {} at {}, and {}", title_,
                                 first.size, problem_.at(first.size).text(), first.extent,
                                 problem_.at(first.extent).text(), cause));
  }

  OverrunGuard& guard_;
  const std::shared_ptr<const BoundLaunch> bound_;
  const std::string title_, kind_;
  const Problem problem_;
  const std::vector<Excess> untried_;
  mutable std::atomic<bool> has_passed_ = false;
};

std::shared_ptr<const BoundLaunch> OverrunGuard::guard(std::shared_ptr<const BoundLaunch> bound,
                                                       const DraftedSpace::Draft& draft,
                                                       const CalledSpace& space) {
  std::vector<Excess> untried;
  const std::lock_guard lock(mutex_);
  for (Excess& excess : excesses(draft)) {
    double passed = passed_[excess.key(draft.kind)];
    for (const ResultIndex::Source& source : space.catalog.index().sources) {
      if (!source.stale) passed = std::max(passed, excess.ratio_in(source.result->problem));
    }
    excess.is_first = passed == 0;
    if (!excess.is_covered_by(passed))
      untried.insert(excess.is_first ? untried.begin() : untried.end(), std::move(excess));
  }
  if (untried.empty()) return bound;
  return std::make_shared<TriedFirst>(*this, std::move(bound), space.form.title, draft,
                                      std::move(untried));
}

}  // namespace varitune
