// <cache>/<device>/<name>.trials.jsonl: every trial, one JSON object a line, appended as it ends.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <varitune/outcome.hpp>
#include <varitune/value.hpp>

#include "support/files.hpp"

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
};

/// Receives what is worth a warning but stops nothing.
using Warn = std::function<void(const std::string&)>;

/// Calls `take` with each line's trial, oldest first. A missing file has none, and a torn or
/// damaged line is passed over with a warning. A newer format is an InputError.
void scan_journal(const Path& path, const Warn& warn, const std::function<void(Trial&&)>& take);

/// The latest trial of each key, in the order in which the keys first appear.
std::vector<Trial> read_journal(const Path& path, const Warn& warn);

/// Appends trials. Several processes may do so at once.
class JournalWriter {
 public:
  /// Makes the file and its folder, or throws Error.
  explicit JournalWriter(Path path);

  /// When it returns, the trial outlives this process. Throws Error, with the earlier lines whole.
  void append(const Trial& trial);

 private:
  Path path_;
};

}  // namespace varitune
