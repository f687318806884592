// How much of a gap each cause accounts for.
//
// The ratio of the two times is a product of three factors, and each gets its share of the ratio's
// logarithm:
//
// - Idle multiprocessors.
// - Work. A kernel takes at least as long as its busiest units. What those have gained goes to the
//   kinds of access or instruction that grew.
// - Waiting, which is the rest. A kernel's time is its warps' time over the warps that run at once,
//   so this goes to having fewer warps, and to the kinds of stall that grew.
//
// So a counter that differs gets nothing unless it lengthens a bottleneck or a wait.

#include <algorithm>
#include <cmath>
#include <utility>

#include "tune/explain/rules/causes.hpp"

namespace varitune::explaining {
namespace {

/// How much `a` exceeds `b`, as a logarithm. 0 where it does not.
double log_excess(double a, double b) {
  constexpr double most = 100;  // stands for a `b` of nothing
  return a > b ? std::log(b > 0 ? a / b : most) : 0;
}

double log_share(double part, double whole) { return std::min(share_of(part, whole), 1.0); }

class CostModel {
 public:
  explicit CostModel(const Comparison& step) : slow_(step.slower), fast_(step.faster) {}

  Shares shares() const {
    const double gap = std::max(log_excess(slow_.span_us(), fast_.span_us()), 1e-3);
    const double idle = std::min(idle_factor(), gap);
    const double work = std::min(work_factor(idle), gap - idle);
    Shares all{{Cause::too_few_blocks, idle}};
    add(all, blame_work(idle), work);
    add(all, blame_waiting(), gap - idle - work);
    return normalised(all);
  }

 private:
  // Units work side by side, so the time that they need is nearly that of the busiest, and somewhat
  // more where others come close. A norm of this power says so.
  static constexpr double power = 4;

  double growth(std::string_view counter) const { return slow_[counter] - fast_[counter]; }
  double growth(double (Work::*amount)() const) const {
    return (slow_.*amount)() - (fast_.*amount)();
  }

  double idle_factor() const {
    const bool is_idler = slow_.fill() < 0.93 * fast_.fill();
    return is_idler && !is_held_outside_multiprocessors(slow_)
               ? log_excess(fast_.fill(), slow_.fill())
               : 0;
  }

  /// `idle` is what has been put down to idle multiprocessors already.
  static double load(const Work& work, const Unit& unit, double idle = 0) {
    const double spread = unit.is_in_each_sm() ? std::exp(-idle) : 1;
    return std::pow(work.busy_us(unit) * spread / unit.sustained, power);
  }

  double work_factor(double idle) const {
    double slow = 0, fast = 0;
    for (const Unit& unit : units()) slow += load(slow_, unit, idle), fast += load(fast_, unit);
    slow = std::pow(slow, 1 / power), fast = std::pow(fast, 1 / power);
    // Queues form before a unit is full. Work that the faster one's time had room for costs
    // nothing.
    const double use = share_of(slow, slow_.span_us() * std::exp(-idle));
    const double crowded = std::lerp(1.0, 0.85, std::clamp((use - 0.55) / 0.25, 0.0, 1.0));
    return std::min(log_excess(slow / crowded, fast_.span_us()), 1.5 * log_excess(slow, fast));
  }

  Shares blame_work(double idle) const {
    Shares all;
    for (const Unit& unit : units()) {
      add(all, blame(unit), std::max(load(slow_, unit, idle) - load(fast_, unit), 0.0));
    }
    return normalised(all);
  }

  Shares blame(const Unit& unit) const {
    const double grown = log_excess(slow_.busy_us(unit), fast_.busy_us(unit));
    switch (unit.kind) {
      case UnitKind::instructions: return blame_instructions();
      case UnitKind::narrow_pipe: return after_divergence(grown, {{Cause::slow_arithmetic, 1}});
      case UnitKind::texture: return after_divergence(grown, {{Cause::texture_rate, 1}});
      case UnitKind::l1: return blame_l1(grown);
      case UnitKind::l2:
        return has_hot_atomics() ? Shares{{Cause::atomic_contention, 1}} : blame_sectors();
      case UnitKind::dram: break;
    }
    return blame_sectors();
  }

  /// Half as many active lanes take twice the instructions for the same work.
  Shares after_divergence(double grown, const Shares& rest) const {
    if (slow_.active_lanes() > 0.8 * fast_.active_lanes()) return rest;
    const double fewer = log_excess(fast_.active_lanes(), slow_.active_lanes());
    return mix(log_share(fewer, grown), {{Cause::divergence, 1}}, rest);
  }

  Shares blame_instructions() const {
    const double more = growth("instructions");
    if (more < 0.03 * fast_["instructions"]) {
      const bool is_narrower = growth("alu_us") > 0.2 * slow_["alu_us"] ||
                               growth("multiply_us") > 0.2 * slow_["multiply_us"];
      return {{is_narrower ? Cause::slow_arithmetic : Cause::unknown, 1}};
    }
    const double local = slow_.in_lines("local") - fast_.in_lines("local");
    const double barriers = std::max(slow_.in_lines("barriers") - fast_.in_lines("barriers"), 0.0);
    return after_divergence(
        log_excess(slow_["instructions"], fast_["instructions"]),
        normalised({{Cause::local_memory, 2 * local},
                    {Cause::barriers, 2 * barriers},
                    {Cause::more_instructions, more - 2 * (local + barriers)}}));
  }

  bool has_hot_atomics() const {
    return growth("busiest_l2_atomic_us") > 0.4 * growth("busiest_l2_tag_us") &&
           growth("busiest_l2_atomic_us") > 0.1 * slow_.span_us();
  }

  /// Where no kind of sector has grown, the same ones have missed the caches more often.
  Shares blame_sectors() const {
    const double wasted = growth(&Work::global_sectors) - growth(&Work::useful_sectors);
    const double unnoticed = 0.05 * fast_.global_sectors();
    return normalised({{Cause::uncoalesced, wasted - unnoticed},
                       {Cause::local_memory, growth(&Work::local_sectors) - unnoticed},
                       {Cause::atomic_contention, growth(&Work::atomic_sectors) - unnoticed},
                       {Cause::more_traffic, growth(&Work::useful_sectors)}},
                      Cause::more_traffic);
  }

  Shares l1_growth() const {
    Shares grown = split_l1(slow_);
    add(grown, split_l1(fast_), -1);
    // The same bytes in more requests are not more traffic.
    const bool is_narrower = slow_.global_requests() > 1.5 * fast_.global_requests() &&
                             slow_.useful_sectors() < 1.2 * fast_.useful_sectors();
    if (is_narrower && growth("shared_us") < growth("l1_us") / 2) {
      grown[Cause::few_bytes_in_flight] = std::exchange(grown[Cause::more_traffic], 0);
    }
    return grown;
  }

  Shares blame_l1(double grown) const {
    Shares shares = normalised(l1_growth(), Cause::more_traffic);
    // Lanes that retry an atomic look like divergence, and are none.
    const double traffic = std::exchange(shares[Cause::more_traffic], 0);
    const bool retries = shares[Cause::atomic_contention] > 0.5;
    add(shares,
        retries ? Shares{{Cause::atomic_contention, 1}}
                : after_divergence(grown, {{Cause::more_traffic, 1}}),
        traffic);
    return shares;
  }

  Shares blame_waiting() const {
    const std::optional<Cause> sparse = blame_sparseness();
    const double fewer =
        sparse ? log_excess(fast_.achieved_occupancy(), slow_.achieved_occupancy()) : 0;
    const double longer = log_excess(slow_["warps_us"], fast_["warps_us"]);
    Shares all{{sparse.value_or(Cause::unknown), fewer}};
    add(all, blame_stalls(), longer);
    return normalised(all);
  }

  /// Why fewer warps ran at once, where the launch shows it.
  std::optional<Cause> blame_sparseness() const {
    const double possible = fast_.resident_occupancy();
    const double allowed = slow_.allowed_occupancy(), supplied = slow_.grid_occupancy();
    if (std::min(allowed, supplied) < 0.8 * possible) {
      return supplied < allowed ? Cause::too_few_blocks : Cause::low_occupancy;
    }
    const bool has_tail = supplied < 3 * allowed && supplied < fast_.grid_occupancy();
    return has_tail ? std::optional(Cause::too_few_blocks) : std::nullopt;
  }

  Shares blame_stalls() const {
    Shares all;
    const auto take = [&](std::initializer_list<const char*> reasons, const auto& blame_them) {
      const double slow = slow_.stalled(reasons) * slow_["warps_us"];
      const double fast = fast_.stalled(reasons) * fast_["warps_us"];
      if (slow > fast) add(all, blame_them(log_excess(slow, fast)), slow - fast);
    };
    const auto simply = [](Cause cause) { return [cause](double) { return Shares{{cause, 1}}; }; };
    take({"barrier", "membar"}, simply(Cause::barriers));
    take({"tex_throttle"}, simply(Cause::texture_rate));
    take({"sleeping"}, simply(Cause::unknown));
    take({"long_scoreboard", "lg_throttle", "drain"},
         [&](double grown) { return blame_memory_wait(grown); });
    take({"mio_throttle", "short_scoreboard"}, [&](double) { return blame_short_wait(); });
    take({"wait", "math_pipe_throttle", "branch_resolving", "no_instruction"}, [&](double) {
      const bool is_doubles =
          growth("double_us") > growth("issue_us") / 2 && growth("double_us") > 0;
      return is_doubles ? Shares{{Cause::slow_arithmetic, 1}} : blame_instructions();
    });
    return normalised(all);
  }

  /// What more sectors do not account for is the same bytes with less overlap.
  Shares blame_memory_wait(double grown) const {
    if (has_hot_atomics()) return {{Cause::atomic_contention, 1}};
    if (growth("texture_requests") > slow_["load_requests"] / 2 && growth("texture_requests") > 0 &&
        slow_.busiest_unit().kind == UnitKind::texture) {
      return {{Cause::texture_rate, 1}};
    }
    const auto sectors = [](const Work& work) {
      return work.global_sectors() + work.local_sectors() + work.atomic_sectors();
    };
    const double more =
        std::max(log_excess(sectors(slow_), sectors(fast_)),
                 log_excess(slow_["dram_bytes"], fast_["dram_bytes"] + 32 * 0.05 * sectors(fast_)));
    // A burst of requests that fills the queue is no lack of them.
    const bool awaits_loads =
        slow_.stalled({"long_scoreboard"}) > slow_.stalled({"lg_throttle", "drain"});
    const bool is_narrower = slow_.global_requests() > 1.5 * fast_.global_requests();
    const Cause rest = awaits_loads || is_narrower ? Cause::few_bytes_in_flight : Cause::unknown;
    return mix(std::min(log_share(1.5 * more, grown), most_for_sectors()), blame_sectors(),
               after_divergence(grown, {{rest, 1}}));
  }

  /// Sectors that a cache serves with time to spare delay nothing. So they account for little more
  /// of a gap than the time that they add to some part of memory.
  double most_for_sectors() const {
    double added_us = 0;
    for (const Unit& unit : units()) {
      if (unit.kind == UnitKind::l1 || unit.kind == UnitKind::l2 || unit.kind == UnitKind::dram) {
        added_us = std::max(added_us, slow_.busy_us(unit) - fast_.busy_us(unit));
      }
    }
    return log_share(1.5 * added_us, growth(&Work::span_us));
  }

  /// Shared memory and the special functions answer through one queue.
  Shares blame_short_wait() const {
    Shares grown = l1_growth();
    grown[Cause::slow_arithmetic] = growth("special_us");
    // Loads that left L1 for shared memory add nothing to that unit's work, yet wait in this queue.
    grown[Cause::more_traffic] = growth("shared_us") - growth(&Work::conflicts_us) -
                                 std::max(growth("shared_atomic_us"), 0.0);
    grown.erase(Cause::few_bytes_in_flight);
    std::erase_if(grown, [&](const auto& each) { return each.second < 0.02 * slow_["active_us"]; });
    return grown.empty() ? blame_instructions() : normalised(grown);
  }

  const Work &slow_, &fast_;
};

}  // namespace

Shares estimate_shares(const Comparison& step) { return CostModel(step).shares(); }

}  // namespace varitune::explaining
