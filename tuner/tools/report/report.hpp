// report/ shows what a cache holds, and needs no GPU. The stored trials are read into one table,
// `facts` works out all that is said of them, and each format only lays that out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/store/explanations.hpp"
#include "core/store/journal.hpp"

namespace varitune {

struct ReportRequest {
  std::vector<Path> caches;          // where several hold a space on a device, the first counts
  std::vector<std::string> devices;  // names, or parts of them; none: all
  std::vector<std::string> spaces;   // by name; none: all
  std::optional<Path> against;       // an older cache to compare the winners with
  double threshold = 0.05;           // a smaller slow-down than this is no regression
};

/// Throws InputError unless `file` ends in .html, .md, .csv or .json. Worth calling before a run.
void check_report_file(const Path& file);

/// Writes `file` in the format that its extension names. Where the caches hold nothing that was
/// asked for, the InputError says what to run.
void write_report(const ReportRequest& request, const Path& file, const Warn& warn);

/// What a report would explain of the current results on GPUs, and is not stored.
std::vector<Unexplained> find_unexplained(const ReportRequest& request);

}  // namespace varitune
