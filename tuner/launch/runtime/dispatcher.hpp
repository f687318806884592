#pragma once

#include <shared_mutex>

#include "core/lookup/offers.hpp"
#include "launch/runtime/resizer.hpp"

namespace varitune {

/// The quick way to a launch in one context: it takes the same offers as a lookup, and serves the
/// first valid one by resizing a plan that it has been given. It keeps nothing for each size.
/// Any thread may call it.
class Dispatcher {
 public:
  /// What it does on meeting a valid offer for which it has no plan.
  enum class IfUnplanned { stop, pass_over };

  struct Found {
    std::shared_ptr<const Resizer> resizer;  // null where a plan has to be made
    const Needs* needs = nullptr;            // see Offer::needs_of_launch
    bool has_challenger = false;  // it is the baseline, and a faster variant lacks only a check
  };

  /// The catalog must outlive it.
  Dispatcher(const Catalog& catalog, const DeviceInfo& device);

  Found find(const Problem& problem, bool aligned, IfUnplanned unplanned, Sizing& sizing) const;
  /// False also where no variant cares, or where no plan has yet shown which arguments are
  /// pointers.
  bool has_misaligned_pointer(std::span<const KernelArgument> given) const;

  void add(const std::shared_ptr<const Plan>& plan);
  /// For a variant that can serve no size here.
  void rule_out(const Configuration& parameters);

 private:
  struct Served {
    std::unique_ptr<const SizeConditions> conditions;  // null where it is ruled out
    std::vector<std::shared_ptr<const Resizer>> resizers;
  };

  bool read_problem(const Problem& problem, std::span<const Value*> view) const;
  std::optional<std::shared_ptr<const Resizer>> try_variant(const Served& served,
                                                            ProblemView problem, ProblemView asked,
                                                            Sizing& sizing) const;
  std::unique_ptr<const SizeConditions> conditions_of(const Configuration& parameters) const;

  const Space& space_;
  const ResultIndex& index_;
  const DeviceInfo device_;
  const DeviceView view_;
  const std::vector<const Value*> defaults_;
  std::vector<bool> spelt_one_way_;  // by problem value: whether it is always whole, or never

  mutable std::shared_mutex mutex_;
  std::vector<Served> variants_;  // by id
  Served baseline_;
  std::optional<ResultIndex::VariantId> baseline_id_;
  std::optional<Signature> signature_;
};

}  // namespace varitune
