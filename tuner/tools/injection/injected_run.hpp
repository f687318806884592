// Running a program with the library in it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/support/files.hpp"

namespace varitune::injection {

/// Variables of protocol.hpp, with their values.
using Settings = std::map<std::string, std::string>;

/// Adds what loads the library. A run that only replaces launches may name its command as `hooked`,
/// and then does without CUPTI where it can. Throws NoDeviceError where something is missing.
Settings with_library(Settings settings, const std::vector<std::string>& hooked = {});
/// Whether it can, which spares it CUPTI's start.
bool can_be_hooked(const std::vector<std::string>& command);

/// The file that a command runs.
Path program_of(const std::vector<std::string>& command);

struct ProgramRun {
  std::vector<std::string> command;
  Settings settings;
  std::optional<Path> input, output, errors;  // files in the place of its streams
};

struct Ending {
  int status = 0;       // as `waitpid` gives it
  std::string failure;  // how it ended, unless that was with status 0
  double seconds = 0;

  bool was_interrupted() const;
};

/// Waits for it. Ctrl-C goes to the program alone, and it is killed where this process is. Throws
/// InputError where it cannot be started.
Ending run_program(const ProgramRun& run);

/// Has the program take this process's place, with its streams, signals and exit status. Returns
/// only by an InputError.
[[noreturn]] void become_program(const std::vector<std::string>& command, const Settings& settings);

}  // namespace varitune::injection
