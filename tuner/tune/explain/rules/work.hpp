#pragma once

// What some launches of one variant did, summed, and how busy that kept each unit of the GPU.

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <varitune/explanation.hpp>
#include "core/space/device_info.hpp"

namespace varitune::explaining {

/// 0 where it is missing.
double value_of(const Measurements& measurements, std::string_view name);
/// 0 where `whole` is.
inline double share_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

enum class UnitKind { instructions, narrow_pipe, texture, l1, l2, dram };

/// A part of the GPU that can be the bottleneck.
struct Unit {
  UnitKind kind;
  const char* name;
  std::vector<const char*> counters;  // of its stages, of which the busiest counts
  double sustained = 0.95;            // the share of its peak rate that kernels reach

  bool is_in_each_sm() const { return kind < UnitKind::l2; }
};
std::span<const Unit> units();

struct Work {
  using Place = std::pair<std::string, int>;
  using Chain = std::vector<Place>;  // from the kernel's own line through each inlined call

  Work(std::span<const Profile::Launch* const> launches, const DeviceInfo& gpu);

  /// A launch counter's sum. Blocks, registers and the like are those of the longest launch.
  double operator[](std::string_view name) const { return value_of(sums, name); }
  /// A line counter's sum.
  double in_lines(std::string_view name) const { return value_of(line_sums, name); }

  /// How long its multiprocessors had work, without what a profiled launch adds.
  double span_us() const;
  /// The average multiprocessor's active time over the busiest one's.
  double fill() const;
  /// How long a unit was busy: on the busiest multiprocessor, where each has one.
  double busy_us(const Unit& unit) const;
  const Unit& busiest_unit() const;
  /// Of 32.
  double active_lanes() const {
    return share_of((*this)["lane_instructions"], (*this)["instructions"]);
  }
  /// The share of its warps' time that went to these counters of stalls.
  double stalled(std::initializer_list<const char*> reasons) const;

  /// The share of its time for which the busiest unit of a kind is busy.
  double busy_share(UnitKind kind) const;

  // Shares of the warps that the GPU can hold.
  double allowed_occupancy() const;  // by a block's resources
  double grid_occupancy() const;     // by the number of blocks; it may pass 1
  double resident_occupancy() const { return std::min(allowed_occupancy(), grid_occupancy()); }
  double achieved_occupancy() const { return share_of((*this)["warps_us"], (*this)["active_us"]); }

  /// The share of the multiprocessors that are busy, over the turns that the blocks take.
  double block_spread() const;

  // Sectors are the 32 bytes in which global and local memory move.
  double global_requests() const { return (*this)["load_requests"] + (*this)["store_requests"]; }
  double global_sectors() const { return (*this)["load_sectors"] + (*this)["store_sectors"]; }
  /// The share of global sectors beyond what the same bytes would take side by side. A load that
  /// only straddles one more sector wastes none.
  double wasted_sector_share() const;
  double useful_sectors() const { return global_sectors() * (1 - wasted_sector_share()); }
  double local_sectors() const {
    return (*this)["local_load_sectors"] + (*this)["local_store_sectors"];
  }
  double atomic_sectors() const { return (*this)["atomic_sectors"] + (*this)["reduction_sectors"]; }
  /// The time of shared memory that went to replays, other than those of atomics.
  double conflicts_us() const;

  const DeviceInfo& device;
  std::size_t launch_count;
  Measurements sums, line_sums;
  std::map<Place, Measurements> lines;  // by the innermost line
  std::map<Chain, Measurements> chains;
};

/// The same part of two variants. Where one variant is explained alone, `faster` has no launches.
struct Comparison {
  std::string step;  // empty unless they are pipelines
  Work slower, faster;
  bool alone = false;
};

std::vector<const Profile::Launch*> launches_of(const Profile& profile);

/// One for each kernel that both launch, and one for all the others.
std::vector<Comparison> compare_steps(const Profile& slower, const Profile& faster,
                                      const DeviceInfo& device);

}  // namespace varitune::explaining
