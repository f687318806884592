// What one variant's time goes to, where there is no other to compare it with.
//
// Idle multiprocessors take their part first. The rest is work where some unit is nearly full, and
// goes to what that unit does. Where none is, it is waiting, and goes to having few warps and to
// what those warps stall on.

#include <algorithm>
#include <cmath>
#include <utility>

#include "tune/explain/rules/causes.hpp"

namespace varitune::explaining {
namespace {

class AloneModel {
 public:
  explicit AloneModel(const Work& work) : work_(work) {}

  Shares shares() const {
    Shares working;
    double fullest = 0;
    for (const Unit& unit : units()) {
      const double use = share_of(work_.busy_us(unit) / unit.sustained, work_.span_us());
      add(working, blame(unit), std::pow(use, 4));
      fullest = std::max(fullest, use);
    }
    const double bound = std::clamp((fullest - 0.5) / 0.35, 0.0, 1.0);
    const bool is_idle = work_.fill() < 0.85 && !is_held_outside_multiprocessors(work_);
    return normalised(mix(is_idle ? 1 - work_.fill() : 0, {{Cause::too_few_blocks, 1}},
                          mix(bound, normalised(working), blame_waiting())));
  }

 private:
  Shares blame(const Unit& unit) const {
    switch (unit.kind) {
      case UnitKind::instructions: return blame_instructions();
      case UnitKind::narrow_pipe: return after_divergence({{Cause::slow_arithmetic, 1}});
      case UnitKind::texture: return after_divergence({{Cause::texture_rate, 1}});
      case UnitKind::l1: return blame_l1();
      case UnitKind::l2:
        return has_hot_atomics() ? Shares{{Cause::atomic_contention, 1}} : blame_sectors();
      case UnitKind::dram: break;
    }
    return blame_sectors();
  }

  /// Predicated instructions idle a few lanes of any kernel.
  Shares after_divergence(const Shares& rest) const {
    const double lanes = work_.active_lanes();
    return mix(lanes > 0 && lanes < 23 ? 1 - lanes / 32 : 0, {{Cause::divergence, 1}}, rest);
  }

  Shares blame_instructions() const {
    const double local = 2 * work_.in_lines("local"), barriers = 2 * work_.in_lines("barriers");
    return after_divergence(
        normalised({{Cause::local_memory, local},
                    {Cause::barriers, barriers},
                    {Cause::more_instructions, work_["instructions"] - local - barriers}}));
  }

  Shares blame_l1() const {
    Shares shares = normalised(split_l1(work_), Cause::more_traffic);
    // Lanes that retry an atomic look like divergence, and are none.
    if (shares[Cause::atomic_contention] > 0.5) return shares;
    const double traffic = std::exchange(shares[Cause::more_traffic], 0);
    add(shares, after_divergence({{Cause::more_traffic, 1}}), traffic);
    return shares;
  }

  bool has_hot_atomics() const {
    return work_["busiest_l2_atomic_us"] >
           std::max(0.4 * work_["busiest_l2_tag_us"], 0.1 * work_.span_us());
  }

  Shares blame_sectors() const {
    return normalised({{Cause::uncoalesced, work_.global_sectors() - work_.useful_sectors()},
                       {Cause::local_memory, work_.local_sectors()},
                       {Cause::atomic_contention, work_.atomic_sectors()},
                       {Cause::more_traffic, work_.useful_sectors()}},
                      Cause::more_traffic);
  }

  /// Sectors delay a warp only as far as they keep a cache busy. The rest of its wait is the plain
  /// delay of memory, which more loads at once would cover.
  Shares blame_memory_wait() const {
    if (has_hot_atomics()) return {{Cause::atomic_contention, 1}};
    const double queued = std::min(
        1.8 * std::max(work_.busy_share(UnitKind::l1), work_.busy_share(UnitKind::l2)), 1.0);
    Shares shares = mix(queued, blame_sectors(), {{Cause::few_bytes_in_flight, 1}});
    if (work_.stalled({"long_scoreboard"}) > work_.stalled({"lg_throttle", "drain"}))
      shares[Cause::few_bytes_in_flight] += std::exchange(shares[Cause::more_traffic], 0);
    return shares;
  }

  Shares blame_waiting() const {
    Shares stalls;
    add(stalls, {{Cause::barriers, 1}}, work_.stalled({"barrier", "membar"}));
    add(stalls, {{Cause::texture_rate, 1}}, work_.stalled({"tex_throttle"}));
    add(stalls, {{Cause::unknown, 1}}, work_.stalled({"sleeping"}));
    add(stalls, blame_memory_wait(), work_.stalled({"long_scoreboard", "lg_throttle", "drain"}));
    // Shared memory and the special functions answer through one queue.
    add(stalls,
        work_["special_us"] > work_["shared_us"] ? Shares{{Cause::slow_arithmetic, 1}} : blame_l1(),
        work_.stalled({"mio_throttle", "short_scoreboard"}));
    add(stalls,
        work_["double_us"] > work_["issue_us"] / 2 ? Shares{{Cause::slow_arithmetic, 1}}
                                                   : blame_instructions(),
        work_.stalled({"wait", "math_pipe_throttle", "branch_resolving", "no_instruction"}));

    const double resident = work_.resident_occupancy();
    const Cause sparse = work_.grid_occupancy() < work_.allowed_occupancy() ? Cause::too_few_blocks
                                                                            : Cause::low_occupancy;
    return mix(resident <= 0.5 ? 1 - resident : 0, {{sparse, 1}}, normalised(stalls));
  }

  const Work& work_;
};

}  // namespace

Shares estimate_shares_alone(const Work& work) { return AloneModel(work).shares(); }

}  // namespace varitune::explaining
