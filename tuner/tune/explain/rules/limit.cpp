// What bounds a variant, and how much that leaves to gain.

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"
#include "tune/explain/rules/causes.hpp"

namespace varitune::explaining {
namespace {

/// Below this share of a variant's time, a floor is not what holds it back.
constexpr double near_floor = 0.6;

std::string describe_room(double floor_us, double time_us) {
  if (floor_us >= 0.98 * time_us) return "nothing is left to gain";
  return fmt::format("at most {} is left to gain", floor_us > 0.5 * time_us
                                                       ? format_share(1 - floor_us / time_us)
                                                       : format_ratio(time_us / floor_us));
}

/// The time of each launch's busiest unit, summed. It names the unit of the longest.
std::pair<double, const Unit*> find_unit_floor(const Profile& profile, const DeviceInfo& device) {
  double floor_us = 0, longest_us = 0;
  const Unit* unit = nullptr;
  for (const Profile::Launch* launch : launches_of(profile)) {
    const Work work({&launch, 1}, device);
    const double busy_us = work.busy_us(work.busiest_unit());
    floor_us += busy_us;
    if (busy_us > longest_us) longest_us = busy_us, unit = &work.busiest_unit();
  }
  return {std::min(floor_us, profile.timing.time_us), unit};
}

}  // namespace

void find_limit(Explanation& explanation, const DeviceInfo& device) {
  const Profile& profile = explanation.alone ? explanation.slower : explanation.faster;
  const char *subject = explanation.alone ? "It" : "The faster one",
             *object = explanation.alone ? "it" : "the faster one";
  const Measurements& known = profile.measurements;
  const double time_us = profile.timing.time_us;
  const double launch_us =
      value_of(known, "empty_launch_us") * static_cast<double>(profile.launches.size());
  const double bytes = value_of(known, "stated_bytes");
  // What fits L2 need not come from DRAM at all.
  const bool is_streamed = profile.timing.cold || bytes > static_cast<double>(device.l2_bytes);
  const double copy_us = is_streamed ? share_of(bytes / 1e3, value_of(known, "copy_gb_per_s")) : 0;
  const auto [unit_us, unit] = find_unit_floor(profile, device);

  // A copy is the truer floor for DRAM, whose peak rate nothing reaches.
  const bool prefers_copy =
      unit != nullptr && unit->kind == UnitKind::dram && copy_us > 0.9 * unit_us;
  const double floor_us =
      prefers_copy ? std::max(launch_us, copy_us) : std::max({launch_us, copy_us, unit_us});
  if (floor_us <= 0 || time_us <= 0) {
    explanation.limit = fmt::format("What bounds {} is not known.", object);
    return;
  }
  const std::string share = format_share(std::min(floor_us / time_us, 1.0));
  const std::string room = describe_room(floor_us, time_us);
  const bool is_near = floor_us >= near_floor * time_us;
  const auto opening = [&](std::string_view bound) {
    if (is_near) return fmt::format("{} is bound by {}.", subject, bound);
    return unit != nullptr ? fmt::format("{} fills no unit, and mostly waits.", subject)
                           : fmt::format("What bounds {} does not show without counters.", object);
  };
  if (floor_us == launch_us) {
    explanation.limit =
        fmt::format("{} Launching nothing takes {}, which is {} of its time, so {}.",
                    opening("the cost of launching"), format_time(floor_us), share, room);
  } else if (floor_us == copy_us) {
    explanation.limit = fmt::format(
        "{} Copying its {} takes {}, which is {} of its time, so {}.", opening("memory"),
        format_bytes(static_cast<std::uint64_t>(bytes)), format_time(floor_us), share, room);
  } else {
    explanation.limit = fmt::format(
        "{} At its peak rate, {} needs {}. That is {} of the time, so for this work {}.",
        opening(unit->name),
        is_near ? "that unit" : fmt::format("the busiest unit ({})", unit->name),
        format_time(floor_us), share, room);
  }
  explanation.floor_us = floor_us;
}

}  // namespace varitune::explaining
