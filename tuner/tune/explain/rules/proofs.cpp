// What can be said from the code and the launch alone. Each rule asks for a difference so large
// that it is nearly sure to cost time, and for a gap that it could account for.

#include <algorithm>
#include <cmath>

#include "tune/explain/rules/causes.hpp"

namespace varitune::explaining {
namespace {

/// Whether `factor` is large, and accounts for most of `ratio`.
bool accounts_for(double factor, double ratio) {
  return factor >= 1.5 && std::log(factor) >= 0.75 * std::log(ratio);
}

}  // namespace

std::vector<Cause> find_proven_causes(const Comparison& whole, double ratio) {
  const Work &slow = whole.slower, &fast = whole.faster;
  std::vector<Cause> causes;
  // Sines and cosines keep up to 40 bytes there, for arguments that hardly ever come.
  constexpr double harmless_local_bytes = 40;
  if (slow["local_bytes"] > fast["local_bytes"] + harmless_local_bytes) {
    causes.push_back(Cause::local_memory);
  }

  // Of a pipeline, only the times of its steps could say which launch matters.
  if (whole.alone && slow.launch_count == 1 && slow.block_spread() < 0.6) {
    causes.push_back(Cause::too_few_blocks);
  } else if (slow.launch_count == 1 && fast.launch_count == 1) {
    constexpr double starved = 0.3;
    const double resident = slow.resident_occupancy();
    const double possible = fast.resident_occupancy();
    const bool is_starved =
        resident <= starved && accounts_for(share_of(possible, resident), ratio);
    if (accounts_for(share_of(fast.block_spread(), slow.block_spread()), ratio) ||
        (is_starved && slow.grid_occupancy() < slow.allowed_occupancy())) {
      causes.push_back(Cause::too_few_blocks);
    } else if (is_starved) {
      causes.push_back(Cause::low_occupancy);
    }
  }

  if (!fast.lines.empty() && fast.in_lines("code_doubles") == 0 &&
      slow.in_lines("code_doubles") >= 0.15 * slow.in_lines("code") && slow.in_lines("code") > 0) {
    causes.push_back(Cause::slow_arithmetic);
  }
  return causes;
}

bool has_dropped_work(const Comparison& whole, bool validated) {
  const Work &slow = whole.slower, &fast = whole.faster;
  if (fast.lines.empty()) return false;  // a rewritten kernel has no table of its code
  const char* amount = slow.in_lines("instructions") > 0 && fast.in_lines("instructions") > 0
                           ? "instructions"
                           : "code";
  const auto only_in = [&](const Work& one, const Work& other) {
    double sum = 0;
    for (const auto& [place, counts] : one.lines) {
      if (!other.lines.contains(place)) sum += value_of(counts, amount);
    }
    return sum;
  };
  const double extra = slow.in_lines(amount) - fast.in_lines(amount);
  if (extra <= 0 || only_in(fast, slow) > 0.1 * extra) return false;

  const auto reads = [](const Work& work) {
    return work.in_lines("code_loads") + work.in_lines("code_textures");
  };
  if (reads(fast) == 0 && reads(slow) > 0) {
    return !validated || fast.in_lines(amount) < 0.25 * slow.in_lines(amount);
  }
  // Where both give the right output, the faster one lacks nothing that counts.
  return !validated && only_in(slow, fast) > std::max(0.5 * extra, 0.3 * slow.in_lines(amount));
}

}  // namespace varitune::explaining
