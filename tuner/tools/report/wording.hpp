// The phrases that several formats share.
#pragma once

#include "tools/report/facts.hpp"

namespace varitune::report {

/// "+6.2%".
std::string format_change(double ratio);
/// "2.08 µs ± 0.6%".
std::string format_timing(const Timing& timing);

/// "width=320, height=240".
std::string describe(const Problem& problem);
/// "sm_90", "driver for CUDA 13.0", "NVRTC 13.0" and so on.
std::vector<std::string> describe(const DeviceFacts& device);
/// "200 of 5,120 (3.9%)".
std::string describe_search(const ProblemFacts& facts);
/// What to know before trusting the winner: "CPU", "stale", "unvalidated", "blind", "provisional".
std::vector<std::string> marks(const Study& study, const ProblemFacts& facts);

/// What follows a time, or a ratio, that comes from screening and not from the final round.
std::string_view screening_mark(bool retimed);

std::string_view to_string(Change::Kind kind);

}  // namespace varitune::report
