// A final round on a program's own arrays, in its own process, for finalists that have passed the
// whole check on an excerpt. It takes memory for one copy of the outputs, and for a piece of them.
#pragma once

#include "core/store/winners.hpp"
#include "measure/workers/compile_pool.hpp"
#include "tools/library/excerpt.hpp"
#include "tools/library/host_data.hpp"

namespace varitune {

class LentRound {
 public:
  /// Takes the excerpt's finalists whose needs the whole meets, and starts to compile them. Throws
  /// Error where the baseline is not among them.
  LentRound(Instance whole, Result on_excerpt, const WorkerSettings& settings);

  /// Runs each finalist behind a fence, compares it with the reference, and times it. Where the
  /// reference is a function, the baseline stands in for it, and the winner is compared with both.
  /// Throws Error where any finalist fails, or the arrays prove nothing. `meanwhile` is called now
  /// and then, and may throw.
  Result hold(Device& device, const Card& card, const HostData& data, const LentArrays& lent,
              const std::function<void()>& meanwhile) &&;

 private:
  const Instance whole_;
  Result result_;
  CompilePool pool_;
  /// Each finalist's, and then the trusted one. On a GPU, they all follow again with a fence.
  std::vector<Variant> variants_;
  std::vector<std::future<Compilation>> compiling_;
};

}  // namespace varitune
