#include "measure/workers/device_worker.hpp"

#include <fmt/format.h>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

constexpr int found_errors = 77;

/// The tool counts its own troubles, such as a lack of memory, among the errors that it found.
bool is_own_failure(std::string_view log) {
  return log.find("not supported") != log.npos || log.find("Internal Sanitizer Error") != log.npos;
}

/// The first lines of a log, without their margin of equals signs.
std::string excerpt(std::string_view log) {
  std::vector<std::string> lines;
  for (std::string_view line : split(log, '\n')) {
    line = trim(line.substr(std::min(line.find_first_not_of('='), line.size())));
    if (!line.empty() && line != "COMPUTE-SANITIZER" && lines.size() < 6) lines.emplace_back(line);
  }
  return join(lines, "\n");
}

}  // namespace

SanitizerVerdict sanitize(DeviceWorker& worker, const DeviceInfo& device,
                          const CompiledVariant& variant) {
  using enum SanitizerVerdict::Kind;
  if (device.is_host()) return {did_not_run, "compute-sanitizer did not run: it needs a GPU"};
  const std::optional<Path> program = find_toolkit_program("compute-sanitizer");
  if (!program) return {did_not_run, "compute-sanitizer did not run: it is not installed"};

  for (const char* tool : {"memcheck", "racecheck"}) {
    const MemoryFile log;
    std::vector<std::string> command{*program,
                                     "--tool",
                                     tool,
                                     "--log-file",
                                     log.path(),
                                     "--error-exitcode",
                                     std::to_string(found_errors),
                                     "--print-limit",
                                     "4",
                                     "--show-backtrace",
                                     "no",
                                     "--report-api-errors",
                                     "no"};
    for (const auto& [name, lowered] : variant.binary->lowered) {
      command.insert(command.end(), {"--kernel-name", "kne=" + lowered});
    }
    std::string trouble;
    try {
      const int status = worker.run_under(command, variant);
      if (status == 0) continue;
      const std::string text = read_file(log.path());
      const std::string findings = excerpt(text);
      if (status == found_errors && !is_own_failure(text)) {
        return {faulty, fmt::format("compute-sanitizer's {} found:\n{}", tool, findings)};
      }
      trouble = findings;
    } catch (const Error& error) {
      trouble = fmt::format("{}\n{}", error.what(), excerpt(read_file(log.path())));
    }
    return {did_not_run,
            fmt::format("compute-sanitizer's {} could not run: {}", tool, trim(trouble))};
  }
  return {clean, "the winner is clean under compute-sanitizer's memcheck and racecheck"};
}

}  // namespace varitune
