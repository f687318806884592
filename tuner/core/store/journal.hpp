// <cache>/<device>/<name>.trials.jsonl: every trial, one JSON object a line, appended as it ends.
//
// Format 1. A line stands alone, so journals can be joined, cut and searched with any tool:
//
//   {"format":1,"problem":{"n":512},"parameters":{"TILE":32},"status":"ok","time_us":2.0813,
//    "spread_us":0.012,"samples":7,"batch":200,"validated":true,"registers":32,"threads":256,
//    "occupancy":1.0,"seconds":0.031,"finished":1767225600000,"context":"…","fingerprint":"…"}
//
// The keys are the fields of Trial, Outcome, Timing and Resources, side by side. `format`,
// `parameters` and `status` are required, and `time_us` where the status is ok. Any other is left
// out where it has its default. Times keep five digits and a message at most 4 KiB. Readers pass
// over keys that they do not know, so adding one needs no new format.
//
// A later line with the same `context` and `parameters` supersedes an earlier one, unless that one
// is incorrect. Writers hold flock on the journal, which also guards the winners file
// beside it. Readers take no lock.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <varitune/outcome.hpp>
#include <varitune/value.hpp>

#include "core/support/files.hpp"

namespace varitune {

struct Trial {
  std::string context;      // with `parameters`, its key: see Instance::trial_context
  std::string fingerprint;  // of the source that it measured
  Problem problem;
  Configuration parameters;
  Outcome outcome;
  double seconds = 0;         // its share of the run's wall time, which counts towards a budget
  double timeout_s = 0;       // where it timed out: the limit that it passed
  std::int64_t finished = 0;  // milliseconds since 1970
  std::string check;          // where it is incorrect: see check_fingerprint
};

/// The date that stored files hold: milliseconds since 1970.
std::int64_t milliseconds_now();

/// Whether a failure shows a mistake in the kernel, rather than a limit or a trouble of the
/// machine.
bool is_incorrect(const Outcome& outcome);
/// Whether a trial takes the place of an earlier one of the same key.
inline bool supersedes(const Outcome& later, bool earlier_is_incorrect) {
  return !earlier_is_incorrect || is_incorrect(later);
}
/// Whether equal values are also spelt alike. As macros, 2 and 2.0 give different code.
bool spelt_alike(const Values& a, const Values& b);

/// What a trial shares with those that it supersedes.
std::string trial_key(std::string_view context, const Configuration& parameters);

/// Receives what is worth a warning but stops nothing.
using Warn = std::function<void(const std::string&)>;

/// Calls `take` with each line's trial, oldest first. A missing file has none, and a torn or
/// damaged line is passed over with a warning. A newer format is an InputError.
void scan_journal(const Path& path, const Warn& warn, const std::function<void(Trial&&)>& take);
/// The same for a journal that is in memory. `path` is for messages.
void scan_journal(std::string_view text, const Path& path, const Warn& warn,
                  const std::function<void(Trial&&)>& take);

/// The latest trial of each key, in the order in which the keys first appear.
std::vector<Trial> read_journal(const Path& path, const Warn& warn);

/// Appends trials. Several processes may do so at once.
class JournalWriter {
 public:
  /// Makes the file and its folder, or throws Error.
  explicit JournalWriter(Path path);

  /// When it returns, the trial outlives this process. Throws Error, with the earlier lines whole.
  void append(const Trial& trial);
  void append(std::span<const Trial> trials);

 private:
  Path path_;
};

}  // namespace varitune
