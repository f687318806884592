#include "tools/report/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/support/text.hpp"

namespace varitune::report {

std::string format_change(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

std::string format_timing(const Timing& timing) {
  std::string time = format_time(timing.time_us);
  if (timing.spread_us <= 0 || timing.time_us <= 0) return time;
  return time + " ± " + format_share(std::max(timing.spread_us / timing.time_us, 0.001));
}

std::string describe(const Problem& problem) {
  return problem.empty() ? "default" : problem.text(", ");
}

std::vector<std::string> describe(const DeviceFacts& device) {
  const DeviceInfo& info = device.info;
  std::vector<std::string> parts;
  if (!info.description.empty()) parts.push_back(info.description);
  if (device.described && !info.is_host()) {
    parts.push_back(fmt::format("sm_{}", info.arch));
    parts.push_back(plural(info.sm_count, "SM"));
    if (info.memory_bytes > 0) parts.push_back(format_bytes(info.memory_bytes));
  }
  if (!info.driver.empty()) parts.push_back("driver for CUDA " + info.driver);
  parts.insert(parts.end(), device.compilers.begin(), device.compilers.end());
  if (device.copy_gb_per_s > 0) {
    parts.push_back(format_count(std::llround(device.copy_gb_per_s)) + " GB/s measured copy");
  }
  return parts;
}

std::string describe_search(const ProblemFacts& facts) {
  const std::string trials = format_count(facts.trials);
  const double size = facts.space_size;
  if (size <= 0) return plural(facts.trials, "trial");
  if (static_cast<double>(facts.trials) >= size) return "all " + trials;
  return fmt::format("{} of {} ({})", trials,
                     size < 1e9 ? format_count(std::llround(size)) : fmt::format("{:.1e}", size),
                     format_share(static_cast<double>(facts.trials) / size));
}

std::vector<std::string> marks(const Study& study, const ProblemFacts& facts) {
  std::vector<std::string> all;
  if (study.device.is_host()) all.emplace_back("CPU");
  if (facts.stale) all.emplace_back("stale");
  if (facts.winner && !facts.winner->validated) all.emplace_back("unvalidated");
  if (facts.winner && facts.result && !facts.result->blind.empty()) all.emplace_back("blind");
  if (facts.provisional()) all.emplace_back("provisional");
  return all;
}

std::string_view screening_mark(bool retimed) { return retimed ? "" : "†"; }

std::string_view to_string(Change::Kind kind) {
  constexpr std::array<std::string_view, 8> names{"same", "faster",  "slower", "disturbed",
                                                  "lost", "missing", "stale",  "incomparable"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace varitune::report
