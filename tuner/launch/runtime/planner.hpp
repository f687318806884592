#pragma once

#include <future>
#include <set>

#include "launch/runtime/dispatcher.hpp"

namespace varitune {

/// One Kernel in one context: it makes plans, which may take a compile, and hands them to the
/// dispatcher, which serves most launches without coming back here. Any thread may call it, with
/// the context current.
class Planner {
 public:
  /// What all the contexts of a Kernel have in common.
  struct Shared {
    const Catalog catalog;
    const std::optional<std::string> capture_folder;
    std::mutex building;  // guards the rest, and each context's code
    SymbolValues symbols;
    std::set<std::string> captured;
    std::atomic<bool> warned_of_unchecked = false;
  };

  /// `shared` must outlive it.
  Planner(Shared& shared, const ContextRef& context);

  ContextState& state() const { return *state_; }

  std::shared_ptr<const Plan> plan(const Problem& problem, bool aligned);
  /// With `wait` false, a variant that is loaded stands in while a better one is made ready.
  void launch(const Problem& problem, CUstream stream, std::span<const KernelArgument> given,
              bool wait);
  void warm_up();

 private:
  std::shared_ptr<const Plan> find(const std::string& key);
  std::shared_ptr<Plan> make_plan(const Problem& problem, bool aligned);
  std::shared_ptr<Plan> build(const Instance& instance, const Choice& choice, const Problem& asked);
  void plan_in_background(const Problem& problem, bool aligned);
  void reserve_scratch_for_ranges();
  void warn_of_unchecked(const Problem& problem) const;

  Shared& shared_;
  const std::shared_ptr<ContextState> state_;
  Dispatcher dispatcher_;

  // Launches take only this, so a compile does not hold them up.
  std::shared_mutex plans_mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Plan>> plans_;

  std::mutex background_mutex_;
  std::future<void> background_;  // last, so that it is waited for first
};

}  // namespace varitune
