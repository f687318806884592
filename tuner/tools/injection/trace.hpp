// What the injected library has seen of a program's launches. Each process leaves a file when it
// exits, and beside it `<image>.image` for the code of each kernel.
#pragma once

#include <string>
#include <vector>

#include "core/data/element_type.hpp"
#include "core/support/files.hpp"
#include "core/variant/rewrite_options.hpp"

namespace varitune::injection {

/// All the launches of a kernel that had the same shape and the same arguments.
struct TracedCall {
  ptx::Launch launch;
  std::uint32_t shared_bytes = 0;
  std::vector<Bytes> arguments;
  bool in_graph = false;
  bool can_be_replaced = true;  // it has no cluster, nor any attribute that is not understood
  std::uint64_t count = 0, nanoseconds = 0;
  /// One of the longest of them, counted among the kernel's launches outside graphs.
  std::uint64_t ordinal = 0;
};

struct TracedKernel {
  std::string name;   // mangled
  std::string image;  // a hash of the code that it was loaded from; empty where that was not seen
  int device = 0;
  std::vector<TracedCall> calls;
  std::uint64_t launches = 0, replaced = 0;  // as the program asked for them, so a graph's once
  std::uint64_t agreed = 0, differed = 0;    // comparisons with the original

  std::uint64_t nanoseconds() const;
  /// How often it ran.
  std::uint64_t count() const;
};

using Trace = std::vector<TracedKernel>;

void write_trace(const Path& folder, const Trace& trace);
/// Those of all processes as one, with the kernel that took longest first.
Trace read_traces(const Path& folder);
inline Path image_path(const Path& folder, const std::string& image) {
  return folder / (image + ".image");
}

/// A launch to record, into the folder of its number. Its memory is saved as it was before it.
struct WantedLaunch {
  std::string name, image;
  TracedCall call;
  std::vector<std::string> variables;  // their addresses are recorded as further arguments
};

void write_wanted(const Path& folder, const std::vector<WantedLaunch>& wanted);
/// None where the file is not there.
std::vector<WantedLaunch> read_wanted(const Path& folder);

/// Makes the JSON file of `tune run --stats`, with no counts.
void start_stats(const Path& file);
/// Adds a process's counts to it.
void add_stats(const Path& file, const Trace& trace);

}  // namespace varitune::injection
