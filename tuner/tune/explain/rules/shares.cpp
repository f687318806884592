// What the models for a pair and for one variant have in common.

#include <algorithm>

#include "tune/explain/rules/causes.hpp"

namespace varitune::explaining {

Shares normalised(Shares weights, Cause otherwise) {
  std::erase_if(weights, [](const auto& each) { return !(each.second > 0); });
  double sum = 0;
  for (const auto& [cause, weight] : weights) sum += weight;
  for (auto& [cause, weight] : weights) weight /= sum;
  return weights.empty() ? Shares{{otherwise, 1}} : weights;
}

void add(Shares& to, const Shares& shares, double weight) {
  for (const auto& [cause, share] : shares) to[cause] += share * weight;
}

Shares mix(double share, const Shares& first, const Shares& second) {
  Shares both;
  add(both, first, share);
  add(both, second, 1 - share);
  return both;
}

Shares split_l1(const Work& work) {
  const double atomics =
      std::min(work["shared_atomic_us"], work["shared_us"] - work.conflicts_us());
  const double cached = std::max(work["l1_us"] - work["shared_us"], 0.0);
  const double for_sector =
      share_of(cached, work.global_sectors() + work.local_sectors() + work.atomic_sectors());
  return {{Cause::bank_conflicts, work.conflicts_us()},
          {Cause::atomic_contention, atomics + for_sector * work.atomic_sectors()},
          {Cause::local_memory, for_sector * work.local_sectors()},
          {Cause::uncoalesced, for_sector * (work.global_sectors() - work.useful_sectors())},
          {Cause::more_traffic,
           work["shared_us"] - work.conflicts_us() - atomics + for_sector * work.useful_sectors()}};
}

bool is_held_outside_multiprocessors(const Work& work) {
  const Unit& busiest = work.busiest_unit();
  return !busiest.is_in_each_sm() &&
         work.busy_us(busiest) > 0.7 * busiest.sustained * work.span_us();
}

}  // namespace varitune::explaining
