// All that a report says. It is worked out once, and each format only lays it out.
// Pointers lead into a Study's table, and so last as long as the Facts that hold it.
#pragma once

#include <memory>

#include <varitune/explanation.hpp>
#include "core/store/cache.hpp"
#include "core/store/explanations.hpp"
#include "core/store/winners.hpp"
#include "tools/report/report.hpp"
#include "tools/report/trial_table.hpp"

namespace varitune::report {

/// The best that one value of a parameter reached.
struct Contender {
  Value value;
  std::size_t trials = 0;
  const Row* best = nullptr;  // null where every trial failed
  double ratio = 0;           // its time over the leader's
  bool ties = false;          // with the leader, which ties with itself
};

struct Contest {
  Values within;                      // what they share; empty: whatever the others are
  std::vector<Contender> contenders;  // the leader first
  std::vector<std::string> sentences;
};

/// How the values of one parameter compare.
struct Verdict {
  std::string parameter;
  std::string summary;
  std::vector<Contest> contests;
};

struct Influence {
  Index column = 0;
  double share = 0;        // of the variance of log time that it explains, beyond those before it
  Value best, worst;       // on average, with those before it accounted for
  double worst_ratio = 1;  // between the two
};

struct HeatMap {
  struct Cell {
    std::size_t trials = 0;
    const Row* best = nullptr;
  };
  std::string x, y;
  std::vector<Value> x_values, y_values;
  std::vector<Cell> cells;  // row by row
};

/// Bins of equal width in log time.
struct Histogram {
  double from_us = 0, to_us = 0;
  std::vector<std::size_t> counts;
};

struct Point {
  double x = 0, time_us = 0;
  bool retimed = false;
};

struct Failure {
  std::string cause;
  std::size_t trials = 0;
  const Row* example = nullptr;
  std::string command;
};

/// The rate of work against the work for each byte, with the two limits on it.
struct Roofline {
  struct Mark {
    std::string name;
    double per_byte = 0, giga_per_s = 0;
  };
  std::string unit;  // "FLOP", or "instruction" where the space counts none
  double gb_per_s = 0;
  double peak_giga_per_s = 0;  // 0 where it is not known
  std::vector<Mark> marks;
};

struct ProblemFacts {
  Problem problem;
  const Result* result = nullptr;  // null where its run did not get as far as storing one
  Rows rows;                       // those that can be compared with each other
  std::string fingerprint;
  bool stale = false;
  const Row* winner = nullptr;
  const Row* baseline = nullptr;
  Configuration in_effect;  // the winner's parameters, without those whose `when` is false
  std::size_t ties = 0;     // runners-up within the winner's noise
  std::uint64_t trials = 0;
  double space_size = 0;  // here and in the next line, 0 stands for unknown
  double speedup = 0, gb_per_s = 0, bandwidth_share = 0, gflop_per_s = 0;
  std::string command;  // tunes this problem

  std::vector<std::string> rewrites;  // what was done to the winner, and what each part gains
  std::vector<Verdict> verdicts;
  std::vector<Explanation> explanations;  // in the order of `pairs_worth_explaining`
  std::optional<Roofline> roofline;
  std::vector<Influence> influences;  // each the greatest of those left
  std::optional<HeatMap> heat_map;
  Histogram histogram;
  std::vector<Point> progress;  // each trial that improved on all before it
  std::vector<Failure> failures;

  /// Whether the winner is only the best screening time of an unfinished run.
  bool provisional() const { return winner != nullptr && !winner->wins; }
};

/// Best times against one problem value while the others stay the same.
struct Sweep {
  struct Series {
    std::string name;
    std::vector<Point> points;
  };
  std::string over;
  Values fixed;
  std::string by;  // the parameter whose values the series are, if any
  std::vector<Series> series;
};

/// Which of a rule's variants serves where: grids over one or two of its sizes.
struct RuleMap {
  struct Panel {
    Values fixed;
    std::vector<std::uint8_t> cells;  // row by row
  };
  const Rule* rule;
  std::vector<std::int64_t> xs, ys;  // the sizes of its first two extents
  std::vector<Panel> panels;
  std::vector<double> served;  // by variant: its share of the cells
};

/// One space on one device.
struct Study {
  std::string name;
  DeviceInfo device;
  std::optional<Winners> stored;
  TrialTable table;
  std::vector<ProblemFacts> problems;
  std::vector<Sweep> sweeps;
  std::vector<RuleMap> rules;
  std::vector<std::string> notes;

  const ProblemFacts* find(const Problem& problem) const;
};

struct DeviceFacts {
  DeviceInfo info;
  bool described = false;  // false: only journals are there, so `info` has just a name
  std::vector<std::string> compilers;
  double copy_gb_per_s = 0;
  std::vector<std::unique_ptr<Study>> studies;
};

/// One problem on several devices.
struct Crossing {
  struct Side {
    const Study* study;
    const ProblemFacts* facts;
    /// Each side's winner as it ran on this device; null where it was not tried here.
    std::vector<const Row*> guests;
  };
  std::vector<Side> sides;
};

/// A winner of the older cache, and what stands in its place now.
struct Change {
  enum class Kind { same, faster, slower, disturbed, lost, missing, stale, incomparable } kind{};
  std::string device, space;
  Problem problem;
  Timing before;
  std::optional<Timing> after;
  bool provisional = false;  // `after` is a screening time

  bool is_regression() const { return kind == Kind::slower || kind == Kind::lost; }
};

struct Facts {
  std::vector<DeviceFacts> devices;
  std::vector<Crossing> crossings;
  std::vector<Change> changes;  // where there is a cache to compare with
  double threshold = 0;
};

/// Throws InputError where the caches hold nothing that was asked for.
Facts gather_facts(const ReportRequest& request, const Warn& warn);

// The steps from a cache to its Facts.

/// Null where the entry holds nothing.
std::unique_ptr<Study> make_study(const CacheEntry& entry, const Warn& warn);

/// The columns that hold strings, with any that offers shared memory first.
std::vector<Index> string_columns(const TrialTable& table);
std::vector<Verdict> find_verdicts(const Study& study, const ProblemFacts& facts);

/// The stored ones whose two variants are both among the problem's valid rows.
std::vector<Explanation> find_explanations(const Study& study, const ProblemFacts& facts,
                                           std::span<const StoredExplanation> stored);
/// The winner with the baseline, and then each verdict's leader with its slower rivals.
std::vector<VariantPair> pairs_worth_explaining(const Study& study, const ProblemFacts& facts);
void sort_explanations(const Study& study, ProblemFacts& facts);
/// One of the space's `metrics` for a row. 0 where it has none.
double stated_work(const Study& study, const ProblemFacts& facts, const Row& row,
                   const std::optional<Expression>& work);
std::optional<Roofline> find_roofline(const Study& study, const ProblemFacts& facts);

std::vector<Influence> find_influences(const TrialTable& table, const Rows& rows);
HeatMap make_heat_map(const TrialTable& table, const Rows& rows, Index x, Index y);
Histogram make_histogram(const Rows& rows);
std::vector<Point> find_progress(const Rows& rows);
RuleMap map_rule(const Rule& rule);
std::vector<Sweep> find_sweeps(const Study& study);

std::string tune_command(const Study& study, const Problem& problem);
std::vector<Failure> group_failures(const TrialTable& table, const ProblemFacts& facts);

std::vector<Crossing> cross_devices(const std::vector<DeviceFacts>& devices);
/// What became of each winner in `old`.
std::vector<Change> find_changes(const Winners& old, const Facts& now);

}  // namespace varitune::report
