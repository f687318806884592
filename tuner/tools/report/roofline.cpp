#include <varitune/error.hpp>

#include "tools/report/facts.hpp"

namespace varitune::report {
namespace {

double counter_of(const Row& row, std::string_view name) {
  if (!row.measurements) return 0;
  const auto found = row.measurements->find(name);
  return found == row.measurements->end() ? 0 : found->second;
}

/// `a` over `b`, in thousands: with microseconds for `b`, that is billions a second.
double giga(double a, double b) { return b > 0 ? a / b / 1e3 : 0; }

}  // namespace

double stated_work(const Study& study, const ProblemFacts& facts, const Row& row,
                   const std::optional<Expression>& work) {
  if (!work) return 0;
  try {
    const Scope scope =
        study.stored->space.scope(facts.problem, study.device, study.table.configuration(row));
    return work->evaluate(scope).as_double();
  } catch (const InputError&) {
    return 0;  // it reads a data file, or a name that this problem predates
  }
}

std::optional<Roofline> find_roofline(const Study& study, const ProblemFacts& facts) {
  if (facts.result == nullptr || facts.winner == nullptr || study.device.is_host())
    return std::nullopt;
  const Space& space = study.stored->space;
  if (!space.bytes && !space.flops) return std::nullopt;

  const Row& winner = *facts.winner;
  Roofline roofline{space.flops ? "FLOP" : "instruction", facts.result->copy_gb_per_s};
  if (!space.bytes)
    roofline.gb_per_s = giga(counter_of(winner, "dram_bytes"), counter_of(winner, "dram_us"));
  // A multiprocessor issues for 128 threads a cycle. From sm_86 on, all can be fused multiply-adds.
  const double per_cycle = space.flops && study.device.arch > 80 ? 256 : 128;
  roofline.peak_giga_per_s = study.device.sm_count * per_cycle *
                             giga(counter_of(winner, "cycles"), counter_of(winner, "duration_us"));

  for (const Row* row : {facts.winner, facts.baseline == facts.winner ? nullptr : facts.baseline}) {
    if (row == nullptr) continue;
    const double work = space.flops ? stated_work(study, facts, *row, space.flops)
                                    : counter_of(*row, "lane_instructions");
    const double bytes =
        space.bytes ? stated_work(study, facts, *row, space.bytes) : counter_of(*row, "dram_bytes");
    if (work <= 0 || bytes <= 0 || row->timing.time_us <= 0) continue;
    roofline.marks.push_back(
        {row == &winner ? "winner" : "baseline", work / bytes, giga(work, row->timing.time_us)});
  }
  if (roofline.marks.empty() || roofline.gb_per_s <= 0) return std::nullopt;
  return roofline;
}

}  // namespace varitune::report
