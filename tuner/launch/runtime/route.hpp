#pragma once

#include "core/lookup/choose.hpp"
#include "launch/runtime/live_check.hpp"
#include "launch/runtime/plan.hpp"

namespace varitune {

/// What stands behind a Prepared: the plan that serves one problem on one kind of arguments. Where
/// that is the baseline for want of a check, a challenger may take its place once it has passed a
/// live check on a launch's own data. Any thread may use it.
class Route {
 public:
  /// A plan, and what its launches are held to. The needs lie in the catalog, and may be null.
  struct Leg {
    std::shared_ptr<const Plan> plan;
    const Needs* needs = nullptr;
    std::shared_ptr<const Plan> fenced;  // a challenger's, for its rehearsal
  };

  /// `challenger` may be empty.
  Route(Problem asked, Leg safe, Leg challenger);
  /// With a plan that was made for another size, and still has the choice and the variant of that.
  Route(Problem asked, Leg resized, Sizing sizing);

  /// Whether a live check can tell if a plan is right: all that it writes can be copied.
  static bool can_be_checked_live(const Plan& plan, const Problem& asked, const LaunchFacts& facts);

  const Problem& asked() const { return asked_; }
  /// The one that the next launch gets.
  const Plan& plan() const { return *(challenge_.is_won() ? challenger_ : safe_).plan; }
  /// Whether any plan that it may come to run uses an argument.
  bool uses(std::size_t argument) const;
  std::size_t scratch_bytes() const;

  /// Whether a launch's scalars and overlaps are within what it was checked for.
  bool suits(std::span<const KernelArgument> given, const Values& in_symbols) const;
  LaunchFacts facts(std::span<const KernelArgument> given) const;
  void launch(CUstream stream, std::span<const KernelArgument> given,
              const Workspace* workspace) const;
  /// Rehearses a launch through `fenced`, on copies of what it writes. Throws LaunchError.
  bool keeps_to_its_buffers(const Plan& fenced, CUstream stream,
                            std::span<const KernelArgument> given) const;

  /// Keeps it to its present plan, whose own symbol the application is about to change. Throws
  /// InputError where that plan was checked with only one value of the symbol.
  const Plan& pin(const std::string& symbol) const;
  bool is_pinned() const { return is_pinned_; }

 private:
  class CallerBuffers;

  LiveVerdict compare(CUstream stream, std::span<const KernelArgument> given,
                      const Workspace* workspace) const;

  const Problem asked_;
  const Leg safe_, challenger_;
  const std::optional<Sizing> resized_;
  const bool knows_sizes_;
  std::vector<std::size_t> buffer_bytes_;  // by argument, of either plan
  mutable Challenge challenge_;
  mutable std::atomic<bool> is_pinned_ = false;
};

}  // namespace varitune
