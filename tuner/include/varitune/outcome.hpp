// What trying one variant comes to.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace varitune {

enum class Status { ok, wrong_result, compile_error, launch_error, fault, timeout };

/// By Status.
inline constexpr std::array<std::string_view, 6> status_names{
    "ok", "wrong_result", "compile_error", "launch_error", "fault", "timeout"};

inline std::string_view to_string(Status status) {
  return status_names[static_cast<std::size_t>(status)];
}

/// A time, with the method behind it.
struct Timing {
  double time_us = 0;    // the median sample, for one launch
  double spread_us = 0;  // the samples' interquartile range
  int samples = 0;
  int batch = 1;           // launches in each sample
  bool cold = false;       // whether L2 was flushed before each
  double sustained_s = 0;  // how long the variant had been running without a pause

  /// Whether the two differ by no more than their noise.
  bool ties(const Timing& other) const;
  /// "median of 15 samples of 200 launches, warm L2".
  std::string method() const;
};

/// Another way to do the same job, such as a library's function, timed beside the finalists.
struct Rival {
  std::string name;
  Timing timing;

  /// "cuBLAS takes 12.0 µs, 1.3× the winner's time".
  std::string against(const Timing& winner) const;
};

/// What a variant takes of a multiprocessor. For a pipeline, each is the worst of its kernels.
struct Resources {
  int registers = 0;               // per thread; 0 on `host`
  std::uint64_t shared_bytes = 0;  // per block, static and dynamic
  std::uint64_t local_bytes = 0;   // per thread: spills, and arrays that left the registers
  int threads = 0;                 // per block
  double occupancy = 0;            // resident threads over the most there can be; 0 on `host`
};

/// Numbers by name, such as hardware counters. Journals, winners and reports carry them all.
using Measurements = std::map<std::string, double, std::less<>>;

/// A way in which an output's check would let a wrong variant through.
struct BlindSpot {
  std::string argument;  // empty for "cases_left_out"
  /// "cases_left_out", "zeros", "constant", "unchanged", "not_a_number" or "nothing_compared".
  std::string passes;

  /// What that means, and what to change.
  std::string describe() const;

  friend bool operator==(const BlindSpot& a, const BlindSpot& b) {
    return a.argument == b.argument && a.passes == b.passes;
  }
};

struct Outcome {
  Status status = Status::ok;
  std::string message;                 // why it failed
  std::optional<Timing> timing;        // where it is ok
  std::optional<Resources> resources;  // where it was loaded
  bool validated = false;              // whether it was checked against a reference
  bool retry = false;  // it failed for want of free memory, so a later run tries it again
  Measurements measurements;
};

}  // namespace varitune
