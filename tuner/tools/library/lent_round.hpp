// A final round on a program's own arrays, for finalists that have passed the whole check on an
// excerpt. On a GPU it runs in the program's process, where it takes memory for one copy of the
// outputs and for a piece of them. The CPU has no fence, so there a worker runs it on copies.
#pragma once

#include "core/store/winners.hpp"
#include "measure/workers/cards.hpp"
#include "tools/library/excerpt.hpp"
#include "tools/library/host_data.hpp"

namespace varitune {

struct LentCall {
  Device& device;
  const Card& card;
  const Instance& whole;
  const HostData& data;
  const LentArrays& lent;
  /// It is called now and then, and may throw.
  std::function<void()> meanwhile;
};

/// Takes the excerpt's finalists whose needs the whole meets, compares each with the reference, and
/// times it. Throws Error where one fails, the baseline is not among them, or the arrays prove
/// nothing.
Result hold_lent_round(const LentCall& call, Result on_excerpt, const WorkerSettings& settings);

}  // namespace varitune
