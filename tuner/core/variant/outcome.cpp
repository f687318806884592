#include <varitune/outcome.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/support/text.hpp"

namespace varitune {
namespace {

/// Half the width of a 95% interval for the median, as in a notched box plot.
double uncertainty(const Timing& timing) {
  return 1.57 * timing.spread_us / std::sqrt(std::max(timing.samples, 1));
}

}  // namespace

bool Timing::ties(const Timing& other) const {
  // Clocks drift by about this much between runs, however well one run's samples agree.
  constexpr double drift = 0.005;
  const double noise =
      std::max(uncertainty(*this) + uncertainty(other), drift * std::min(time_us, other.time_us));
  return std::abs(time_us - other.time_us) <= noise;
}

std::string Timing::method() const {
  return fmt::format(
      "{}{}{}, {} L2{}", samples > 1 ? "median of " : "", plural(samples, "sample"),
      batch > 1 ? fmt::format(" of {} launches", format_count(batch)) : "", cold ? "cold" : "warm",
      sustained_s > 0 ? ", after running for " + format_time(1e6 * sustained_s) : "");
}

std::string Rival::against(const Timing& winner) const {
  const std::string start = fmt::format("{} takes {}", name, format_time(timing.time_us));
  if (timing.ties(winner) || winner.time_us <= 0) return start + ", and ties with the winner";
  return timing.time_us > winner.time_us
             ? fmt::format("{}, {} the winner's time", start,
                           format_ratio(timing.time_us / winner.time_us))
             : fmt::format("{}, and is {} as fast as the winner", start,
                           format_ratio(winner.time_us / timing.time_us));
}

std::string BlindSpot::describe() const {
  if (argument.empty()) return "the check is blind, since some of its cases could not be run";
  const char* cause = "a wrong result would pass it";
  if (passes == "zeros") {
    cause = "zeros would pass it. Tighten its tolerance, or give inputs that lead to larger values";
  } else if (passes == "constant") {
    cause = "one constant would pass it. Tighten its tolerance, or give inputs that vary more";
  } else if (passes == "unchanged") {
    cause =
        "a kernel that never writes it would pass. Give inputs that change it by more than "
        "its tolerance, or the role \"in\" if it is only read";
  } else if (passes == "not_a_number") {
    cause = "the reference gives NaN throughout. Give fills within the kernel's domain";
  } else if (passes == "nothing_compared") {
    cause = "none of its elements is compared. Give inputs for which the kernel writes some";
  }
  return fmt::format("the check of '{}' is blind: {}", argument, cause);
}

}  // namespace varitune
