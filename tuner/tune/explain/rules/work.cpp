#include "tune/explain/rules/work.hpp"

#include <algorithm>
#include <cmath>

#include "core/source/kernel_name.hpp"
#include "core/support/text.hpp"

namespace varitune::explaining {
namespace {

double warps_of_block(const Work& work) { return std::ceil(work["threads"] / 32); }

}  // namespace

double value_of(const Measurements& measurements, std::string_view name) {
  const auto found = measurements.find(name);
  return found == measurements.end() ? 0 : found->second;
}

std::span<const Unit> units() {
  static const std::vector<Unit> all{
      {UnitKind::instructions,
       "instruction issue and arithmetic",
       {"issue_us", "alu_us", "fma_us", "multiply_us"}},
      {UnitKind::instructions, "the tensor cores", {"tensor_us"}},
      {UnitKind::instructions, "the path for constants and indices", {"constant_us", "adu_us"}},
      {UnitKind::narrow_pipe, "the pipe for doubles", {"double_us"}},
      {UnitKind::narrow_pipe, "the pipe for conversions and special functions", {"special_us"}},
      {UnitKind::texture, "the texture unit", {"texture_request_us", "texture_filter_us"}},
      {UnitKind::l1, "L1 and shared memory", {"l1_us", "lsu_us", "l1_return_us"}},
      {UnitKind::l2,
       "the L2 cache",
       {"busiest_l2_tag_us", "busiest_l2_atomic_us", "to_l2_us", "from_l2_us"},
       0.8},
      {UnitKind::dram, "DRAM", {"dram_us"}, 0.9}};
  return all;
}

Work::Work(std::span<const Profile::Launch* const> launches, const DeviceInfo& gpu)
    : device(gpu), launch_count(launches.size()) {
  const auto weight = [](const Profile::Launch* launch) {
    const Measurements& own = launch->measurements;
    return std::pair(value_of(own, "duration_us"),
                     value_of(own, "blocks") * value_of(own, "threads"));
  };
  const auto longest = std::ranges::max_element(launches, {}, weight);
  for (const Profile::Launch* launch : launches) {
    for (const auto& [name, value] : launch->measurements) {
      const bool is_shape =
          is_among(name, "blocks threads registers shared_bytes local_bytes blocks_per_sm");
      if (!is_shape || launch == *longest) sums[name] += value;
    }
    for (const Profile::Line& line : launch->lines) {
      Chain chain;
      for (const SourcePlace& caller : line.callers) chain.emplace_back(caller.file, caller.line);
      chain.emplace_back(line.file, line.line);
      for (const auto& [name, value] : line.measurements) {
        line_sums[name] += value;
        if (line.line > 0) lines[chain.back()][name] += value, chains[chain][name] += value;
      }
    }
  }
}

double Work::span_us() const {
  constexpr double profiled_launch_us = 2.5;
  return std::max((*this)["busiest_sm_us"],
                  (*this)["duration_us"] - profiled_launch_us * static_cast<double>(launch_count));
}

double Work::fill() const {
  const double share = share_of((*this)["active_us"], (*this)["busiest_sm_us"]);
  return share > 0 ? std::min(share, 1.0) : 1;
}

double Work::busy_us(const Unit& unit) const {
  double most = 0;
  for (const char* counter : unit.counters) most = std::max(most, (*this)[counter]);
  return unit.is_in_each_sm() ? most / fill() : most;
}

const Unit& Work::busiest_unit() const {
  const std::span<const Unit> all = units();
  return *std::ranges::max_element(all, {}, [&](const Unit& unit) { return busy_us(unit); });
}

double Work::busy_share(UnitKind kind) const {
  double most = 0;
  for (const Unit& unit : units()) most = std::max(most, unit.kind == kind ? busy_us(unit) : 0);
  return std::min(share_of(most, span_us()), 1.0);
}

double Work::block_spread() const {
  const double turns = (*this)["blocks"] / device.sm_count;
  return share_of(turns, std::ceil(turns));
}

double Work::stalled(std::initializer_list<const char*> reasons) const {
  double cycles = 0;
  for (const char* reason : reasons) cycles += (*this)[std::string("stall_") + reason];
  return std::min(share_of(cycles, (*this)["warp_cycles"]), 1.0);
}

double Work::allowed_occupancy() const {
  return (*this)["blocks_per_sm"] * warps_of_block(*this) * 32 / device.max_threads_per_sm;
}

double Work::grid_occupancy() const {
  return (*this)["blocks"] * warps_of_block(*this) * 32 / device.max_threads_per_sm /
         device.sm_count;
}

double Work::wasted_sector_share() const {
  if (in_lines("sectors") > 0) {
    const auto wasted = [](const Measurements& counts) {
      return std::max(value_of(counts, "sectors") - value_of(counts, "ideal_sectors") -
                          value_of(counts, "loads"),
                      0.0);
    };
    double in_each = 0;
    for (const auto& [chain, counts] : chains) in_each += wasted(counts);
    return std::max(in_each, wasted(line_sums)) / in_lines("sectors");
  }
  // Without the widths, only what passes the widest request is known to be waste.
  constexpr double widest_request = 16;
  return std::max(share_of(global_sectors() - widest_request * global_requests(), global_sectors()),
                  0.0);
}

double Work::conflicts_us() const {
  if (in_lines("instructions") == 0 || lines.empty())
    return (*this)["shared_atomics"] > 0 ? 0 : (*this)["conflicts_us"];
  double replays = 0;
  for (const auto& [place, counts] : lines) {
    if (counts.contains("atomics")) continue;
    replays += value_of(counts, "wavefronts") - value_of(counts, "ideal_wavefronts");
  }
  return (*this)["shared_us"] * std::max(share_of(replays, in_lines("wavefronts")), 0.0);
}

std::vector<const Profile::Launch*> launches_of(const Profile& profile) {
  std::vector<const Profile::Launch*> all;
  all.reserve(profile.launches.size());
  for (const Profile::Launch& launch : profile.launches) all.push_back(&launch);
  return all;
}

std::vector<Comparison> compare_steps(const Profile& slower, const Profile& faster,
                                      const DeviceInfo& device) {
  using Launches = std::vector<const Profile::Launch*>;
  const auto take = [](Launches& from, const std::string& name) {
    const auto rest = std::ranges::stable_partition(
        from, [&](const Profile::Launch* launch) { return kernel_name(launch->entry) != name; });
    Launches taken(rest.begin(), rest.end());
    from.erase(rest.begin(), rest.end());
    return taken;
  };
  std::vector<Comparison> steps;
  Launches slow = launches_of(slower), fast = launches_of(faster);
  for (const Profile::Launch* launch : launches_of(slower)) {
    const std::string name = kernel_name(launch->entry);
    if (const Launches same = take(fast, name); !same.empty()) {
      steps.push_back({name, {take(slow, name), device}, {same, device}});
    }
  }
  if (!slow.empty() || !fast.empty()) {
    std::vector<std::string> names;
    for (const Profile::Launch* launch : slow.empty() ? fast : slow) {
      if (std::ranges::count(names, kernel_name(launch->entry)) == 0)
        names.push_back(kernel_name(launch->entry));
    }
    steps.push_back({join(names, " + "), {slow, device}, {fast, device}});
  }
  if (steps.size() == 1) steps.front().step.clear();
  return steps;
}

}  // namespace varitune::explaining
