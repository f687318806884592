// `tune capture`: from a program that is already built to a space for each of its kernels.
// The program runs with the library of injection/, which leaves a Recording of each launch.
// A SourceFinder finds the kernel's source, and `recorded_space` writes and tries the space.
#pragma once

#include "measure/workers/cards.hpp"
#include "tools/capture/recorded_space.hpp"

namespace varitune::capture {

struct Request {
  std::vector<std::string> command;
  std::string kernel_pattern;  // an extended regular expression; empty: all
  std::vector<Path> sources;   // empty: they are looked for
  SourceSettings settings;
  Path folder;
  std::uint64_t limit_bytes = 0;
};

struct Captured {
  std::string program_failure;        // how it ended, unless that was with status 0
  std::vector<WrittenSpace> spaces;   // the one that took most time first
  std::vector<std::string> left_out;  // "<kernel>: <reason>"
};

/// Throws NoDeviceError, in the name of that command of `tune`.
std::vector<Card> require_gpus(std::string_view command);

/// Runs the program to its end. Throws NoDeviceError, without running it, where there is no GPU or
/// no CUPTI.
Captured capture_program(Request request);

}  // namespace varitune::capture
