#include "tune/explain/rules/telling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/support/text.hpp"

namespace varitune::explaining {
namespace {

constexpr std::array<const char*, 17> cause_names{"bank_conflicts",
                                                  "uncoalesced",
                                                  "more_traffic",
                                                  "few_bytes_in_flight",
                                                  "too_few_blocks",
                                                  "low_occupancy",
                                                  "local_memory",
                                                  "atomic_contention",
                                                  "divergence",
                                                  "barriers",
                                                  "texture_rate",
                                                  "slow_arithmetic",
                                                  "more_instructions",
                                                  "more_launches",
                                                  "work_removed",
                                                  "no_difference",
                                                  "unknown"};

/// By enough to show in the printed figures.
bool is_worse(const Account& account, const Comparison& step) {
  double high = account.ground.amount(step.slower), low = account.ground.amount(step.faster);
  if (step.alone) return high > 0;
  if (account.worse == Worse::lower) std::swap(high, low);
  return high > 1.02 * low + (std::string_view(account.ground.unit) == "share" ? 0.01 : 0);
}

/// The same waste on more accesses is more traffic, and so on.
Cause more_general(Cause cause) {
  switch (cause) {
    case Cause::bank_conflicts:
    case Cause::uncoalesced: return Cause::more_traffic;
    case Cause::too_few_blocks: return Cause::low_occupancy;
    case Cause::divergence:
    case Cause::slow_arithmetic: return Cause::more_instructions;
    default: return Cause::unknown;
  }
}

void tell_unknown(Telling& t) {
  if (t.slow.device.is_host()) {
    t.say("These are CPU times, whose causes say nothing of a GPU.");
    return t.advise("Ask again on a GPU.");
  }
  if (has_counters(t.slow)) {
    const Unit& unit = t.slow.busiest_unit();
    const auto share = [&](const Work& work) {
      return std::min(share_of(work.busy_us(unit), work.span_us()), 1.0);
    };
    t.show({fmt::format("{} busy", unit.name).c_str(), share, "share"});
    t.show({"instructions issued", counter("instructions")});
    t.show({"achieved occupancy", &Work::achieved_occupancy, "share"});
    t.say("The counters show no cause for this time.");
    t.advise(t.alone ? "Look at it in Nsight Compute."
                     : "Compare variants that differ in less, or look at both in Nsight Compute.");
  } else {
    t.show({"instructions in the code", in_lines("code")});
    t.show({"possible occupancy", &Work::allowed_occupancy, "share"});
    t.show({"local memory for each thread", counter("local_bytes"), "bytes"});
    t.say("The code and the launch prove no cause.");
    t.advise("Ask again with hardware counters.");
  }
  t.advise("", {{.pad = 4}, {.swap = 1}, {.constants = 1}, {.restricted = 1, .coarsen_x = 4}});
}

}  // namespace

Amount counter(const char* name, double factor) {
  return [=](const Work& work) { return factor * work[name]; };
}

Amount in_lines(const char* name) {
  return [=](const Work& work) { return work.in_lines(name); };
}

Amount busy(UnitKind kind) {
  return [=](const Work& work) { return work.busy_share(kind); };
}

bool has_counters(const Work& work) { return work.sums.contains("duration_us"); }

std::string counted(double number) { return format_count(std::llround(number)); }

double Telling::show(const Measure& measure) {
  const double slower = measure.amount(slow), faster = alone ? 0 : measure.amount(fast);
  if (slower != 0 || faster != 0)
    finding_.told.evidence.push_back({measure.name, slower, faster, measure.unit});
  return slower;
}

std::string Telling::times(const char* words) const {
  const Explanation::Evidence& ground = finding_.told.evidence.front();
  const double ratio = share_of(ground.slower, ground.faster);
  return ratio > 1 && ratio < 1000 ? fmt::format("{} {}", format_ratio(ratio), words) : "more";
}

Finding describe_cause(Cause cause, const Comparison& step) {
  Finding finding{cause,
                  {.cause = cause_names[static_cast<std::size_t>(cause)], .step = step.step}};
  Telling telling(step, finding);
  if (cause == Cause::unknown) tell_unknown(telling);
  if (cause == Cause::unknown || cause == Cause::no_difference) return finding;
  for (const std::span<const Account> accounts : {memory_accounts(), execution_accounts()}) {
    for (const Account& account : accounts) {
      if (account.cause != cause || !is_worse(account, step) || !account.applies(telling)) continue;
      telling.show(account.ground);
      account.tell(telling);
      return finding;
    }
  }
  return describe_cause(more_general(cause), step);
}

}  // namespace varitune::explaining
