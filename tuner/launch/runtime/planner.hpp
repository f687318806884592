// varitune::Kernel. In each context a Planner turns a lookup's answer into a Route, whose Plans
// are compiled and loaded variants. The Dispatcher then serves other sizes from the same plans.
#pragma once

#include <future>
#include <set>

#include "launch/runtime/dispatcher.hpp"
#include "launch/runtime/route.hpp"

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

    /// The scalars within the symbols that some variant needs to keep their values.
    Values symbol_scalars() const;
    void note_symbol(std::string_view name, const Bytes& content);

    // Launches must not wait for `building`, so these have a lock of their own.
    mutable std::mutex noting;
    Values noted_scalars;
    std::atomic<bool> has_noted_scalars = false;
    /// While it is set, no new route gets a challenger.
    std::atomic<bool> compiles_in_background = false;
  };

  /// `shared` must outlive it.
  Planner(Shared& shared, const ContextRef& context);

  ContextState& state() const { return *state_; }

  /// With `may_challenge` false, a new route gets no challenger.
  std::shared_ptr<const Route> route(const Problem& problem, LaunchFacts facts,
                                     bool may_challenge = true);
  /// One that resizes a loaded plan, and makes no live check. Null where it takes a new plan.
  std::shared_ptr<const Route> resized_route(const Problem& problem, bool aligned) const;
  /// Through `usual` where the arguments suit it, and otherwise through a route of their own.
  void launch(const Route& usual, CUstream stream, std::span<const KernelArgument> given,
              const Workspace* workspace, bool may_challenge = true);
  /// With `wait` false, a variant that is loaded stands in while a better one is made ready.
  void launch(const Problem& problem, CUstream stream, std::span<const KernelArgument> given,
              bool wait);
  void warm_up();
  /// See Route. It may take a compile.
  bool keeps_to_its_buffers(const Route& route, CUstream stream,
                            std::span<const KernelArgument> given);

 private:
  std::string key_of(const Problem& problem, const LaunchFacts& facts) const;
  std::shared_ptr<const Route> find(const std::string& key);
  std::shared_ptr<const Route> make_route(const Problem& problem, const LaunchFacts& facts,
                                          bool may_challenge);
  std::shared_ptr<Plan> build(const Instance& instance, const Choice& choice, const Problem& asked);
  std::shared_ptr<const Plan> build_fenced(const Plan& plan);
  void plan_in_background(const Problem& problem, bool aligned);
  void reserve_scratch_for_ranges();

  Shared& shared_;
  const std::shared_ptr<ContextState> state_;
  Dispatcher dispatcher_;

  // Launches take only this, so a compile does not hold them up.
  std::shared_mutex plans_mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Route>> routes_;
  /// A live check waits for the stream, and even looking for a challenger takes a plan. So a
  /// program with ever new sizes gets only so many of each.
  std::atomic<int> challenges_left_ = 64, detours_left_ = 64;

  std::mutex background_mutex_;
  std::future<void> background_;  // last, so that it is waited for first
};

}  // namespace varitune
