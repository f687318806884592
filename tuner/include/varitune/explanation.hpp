#pragma once

// Why one variant is slower than another, or what holds one back. docs/explain.md describes each
// field.

#include <string>
#include <vector>

#include <varitune/outcome.hpp>
#include <varitune/value.hpp>

namespace varitune {

struct SourcePlace {
  std::string file;
  int line = 0;
};

/// All that was measured of one variant.
struct Profile {
  struct Line {
    std::string file;
    int line = 0;
    Measurements measurements;
    std::vector<SourcePlace> callers;  // of inlined code, from the kernel's own line inwards
  };
  struct Launch {
    std::string entry;
    Measurements measurements;
    std::vector<Line> lines;
  };

  Configuration parameters;
  Timing timing;
  bool validated = false;
  Measurements measurements;     // of all its launches together
  std::vector<Launch> launches;  // not stored
};

struct Explanation {
  struct Evidence {
    std::string name;
    double slower = 0, faster = 0;
    std::string unit;  // "share", "bytes", "us", or empty for a plain number
  };
  struct Line {
    std::string file;
    int line = 0;
    double share = 0;  // of the cause; 0 where it is only known that the line has such code
    std::string text, before, after;  // the line, and its neighbours
    std::vector<SourcePlace> chain;   // the calls through it, from the kernel's own line inwards
  };
  /// A variant that differs from one of the two in one parameter, or by one rewrite.
  struct Experiment {
    Configuration change;
    double time_us = 0;
    double share = 0;  // of the gap
    std::string text;
  };
  struct Cause {
    std::string cause;  // such as "bank_conflicts"
    std::string text;
    std::string advice;              // empty where a rewrite has refuted it
    std::string step;                // the kernel, in a pipeline
    double time_us = 0;              // of the gap, by estimate; 0 without counters
    std::vector<Evidence> evidence;  // the cause rests on the first
    std::vector<Line> lines;
    std::vector<Experiment> tried;  // rewrites that followed the advice
  };
  struct Step {
    std::string entry;
    double slower_us = 0, faster_us = 0;
  };

  std::string device;
  Problem problem;
  Profile slower, faster;
  double ratio = 1;
  bool counters = false;
  std::vector<Cause> causes;  // the weightiest first; there is at least one
  std::vector<Experiment> experiments;
  std::vector<Step> steps;  // of a pipeline, where there are counters
  std::string limit;        // what bounds the faster one, and how near it is
  double floor_us = 0;      // the time that this bound allows; 0 where none is known
  /// Whether it is about `slower` alone. Then `faster` is empty, and the gap is all of the time.
  bool alone = false;

  /// As `tune explain` prints it.
  std::string text() const;
};

}  // namespace varitune
