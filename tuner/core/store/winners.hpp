// <cache>/<device>/<name>.json: the best configurations of one space on one model of device.
//
// Format 1. One object with `format` and the fields of Winners; `results` is sorted by problem.
// A finalist is one line: `parameters`, then the fields of Timing and Resources as a journal has
// them, and `needs` where those were probed. A rule has the keys of a result beside its own.
// `space` is a space file of its own, with its problems spelt out and without fills, the
// reference or absolute paths. Readers pass over keys that they do not know.
#pragma once

#include <functional>
#include <optional>

#include "core/space/space.hpp"
#include "core/store/journal.hpp"
#include "core/store/needs.hpp"
#include "core/store/size_tree.hpp"
#include "core/variant/bundle.hpp"

namespace varitune {

/// A configuration as the final, interleaved round timed it.
struct Finalist {
  Configuration parameters;
  Timing timing;
  Resources resources;
  Measurements measurements;
  Needs needs;
  Problem timed_at;  // in a rule, whose variants need not all be valid at one size
};

/// How much the check of a result's finalists covered. The numbers are stored.
enum class CheckLevel {
  own_problem = 0,  // two ordinary sets of inputs, and no record of the sizes that were probed
  hard_inputs = 1,
  hazards = 2,  // races and stray reads as well
};

struct Result {
  Problem problem;
  std::string context;      // of its trials
  std::string fingerprint;  // of its source
  std::string compiler;     // "NVRTC 13.0"
  bool validated = false;
  std::vector<Finalist> ranking;     // the winner, then its runners-up; empty where nothing was ok
  std::optional<Finalist> baseline;  // where it was ok
  /// Failed configurations that a lookup could otherwise fall back on.
  std::vector<Configuration> failed;
  /// Those that gave a wrong result or faulted, which no untried problem should get either.
  std::vector<Configuration> incorrect;
  std::uint64_t trials = 0;
  double space_size = 0;     // valid configurations, estimated where there are too many to count
  double copy_gb_per_s = 0;  // a large copy in the same round, reads and writes both; 0: not run
  std::vector<std::string> warnings;  // what may have disturbed the round
  std::int64_t finished = 0;          // milliseconds since 1970
  std::string check;  // see check_fingerprint; empty where an earlier release checked it
  std::vector<BlindSpot> blind;
  bool sanitized = false;  // whether compute-sanitizer found the winner clean
  std::vector<Rival> rivals;
  /// Where a program drafted the space and gave the reference: a hash of both, without the sizes.
  std::string origin;
  CheckLevel check_level = CheckLevel::own_problem;
  bool trusted = false;  // it was imported, and the user vouches for it

  bool is_imported() const { return compiler.empty() && !validated; }
  /// Why none of its variants may be served in a space, if so.
  std::optional<std::string_view> why_withheld(const Space& space) const;

  bool ranks(const Configuration& parameters) const;
  bool lists_as_incorrect(const Configuration& parameters) const;
  /// Takes a configuration that has failed out of the ranking, and records it for lookups.
  void strike(const Configuration& parameters, bool is_incorrect);
};

/// Which of a few variants serves each size of a range.
struct Rule {
  /// Its problem is the range's middle. Its ranking is the variants, in no order.
  Result result;
  std::vector<Extent> extents;
  std::vector<std::string> computed;  // the problem values that follow from the ranged ones
  SizeTree tree;
  /// The mean of (best time / its choice's time) on sizes that it was not fitted to. 0: unknown.
  double expected_share = 0;
  std::uint64_t sizes = 0;  // that were measured
  /// All that it was asked to be: the budget, the most variants and the parameters' values.
  std::string request;
  std::string choices;  // a hash of the variants that it could choose from, and how many

  bool is_for(const Problem& middle, std::span<const Extent> range) const;
};

struct Winners {
  DeviceInfo device;
  Space space;  // as last tuned, without its fills and reference, and with no sources at hand
  std::string fingerprint;  // of the source as last tuned; a result with another is stale
  std::vector<Result> results;
  /// The space's file, relative to the folder that holds the cache; its bare name if elsewhere.
  std::string space_file;
  std::int64_t tuned = 0;  // when `fingerprint` was last tuned, in milliseconds since 1970
  std::vector<Rule> rules;
  std::string space_folder;  // a hash of its path, where `space_file` cannot say where it lies

  const Result* find(const Problem& problem) const;
  /// Takes in a trial that failed, at once and with no final round. Returns the other
  /// problems whose winner it was.
  std::vector<Problem> strike(const Trial& trial);
};

/// Where the winners of other spaces of the same name, or of other cards of the same name, are
/// kept.
Path namesakes_folder(const Path& winners_file);
std::vector<Path> namesake_files(const Path& winners_file);
/// Whether two files of one name are about different spaces or cards. Only their heads are read.
bool are_namesakes(const Winners& a, const Winners& b);
Path place_among_namesakes(const Path& winners_file, const Winners& winners);
Path winners_path(const Path& cache, const DeviceInfo& device, std::string_view name);
Path journal_path(const Path& cache, const DeviceInfo& device, std::string_view name);

/// Nothing where the file is missing. A newer format is an InputError. A damaged file gives a
/// warning and nothing.
std::optional<Winners> read_winners(const Path& path, const Warn& warn);

/// The space and its sources as they are now, where they can be found from `cache` or among the
/// bundled spaces.
std::optional<Bundle> bundle_at_hand(const Winners& winners, const Path& cache);
/// Their source_fingerprint.
std::optional<std::string> fingerprint_at_hand(const Winners& winners, const Path& cache);

/// By name and value, so that width=320 comes before width=1920.
bool sorts_before(const Values& a, const Values& b);

}  // namespace varitune
