#include "tools/speedup/plan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>

namespace varitune::speedup {
namespace {

using injection::TracedCall;

/// Calls are told apart only by the power of two in their time, so that each run chooses the same.
const TracedCall* typical_of(const std::vector<const TracedCall*>& calls) {
  struct Alike {
    std::uint64_t nanoseconds = 0;
    std::vector<const TracedCall*> calls;
  };
  std::map<int, Alike> by_time;
  for (const TracedCall* call : calls) {
    Alike& alike = by_time[static_cast<int>(std::bit_width(call->nanoseconds / call->count))];
    alike.nanoseconds += call->nanoseconds;
    alike.calls.push_back(call);
  }
  const Alike& most = std::ranges::max_element(by_time, {}, [](const auto& each) {
                        return each.second.nanoseconds;
                      })->second;
  return most.calls[most.calls.size() / 2];
}

void add_call(LaunchGroup& group, const TracedCall& call) {
  const ptx::Extent grid = call.launch.grid;
  if (group.calls.empty()) group.least = group.most = grid;
  for (const auto axis : {&ptx::Extent::x, &ptx::Extent::y, &ptx::Extent::z}) {
    group.least.*axis = std::min(group.least.*axis, grid.*axis);
    group.most.*axis = std::max(group.most.*axis, grid.*axis);
  }
  group.calls.push_back(&call);
  group.nanoseconds += call.nanoseconds;
}

}  // namespace

bool LaunchGroup::varies(const ptx::Field& field) const {
  if (field.parameter >= sample->arguments.size()) return false;
  return std::ranges::any_of(calls, [&](const TracedCall* call) {
    return std::memcmp(&call->arguments[field.parameter][field.offset],
                       &sample->arguments[field.parameter][field.offset], field.bytes) != 0;
  });
}

std::vector<LaunchGroup> choose_launches(const injection::TracedKernel& kernel) {
  constexpr std::size_t most_groups = 3;
  const double enough = 0.15 * static_cast<double>(kernel.nanoseconds());
  using Key = std::array<std::uint32_t, 6>;
  const auto key_of = [](ptx::Extent block, ptx::Extent grid) {
    return Key{block.x, block.y, block.z, grid.x, grid.y, grid.z};
  };
  std::map<Key, double> by_shape;
  for (const TracedCall& call : kernel.calls)
    by_shape[key_of(call.launch.block, call.launch.grid)] += static_cast<double>(call.nanoseconds);

  std::map<Key, LaunchGroup> groups;
  for (const TracedCall& call : kernel.calls) {
    if (call.nanoseconds == 0 || !call.can_be_replaced) continue;
    const Key shape = key_of(call.launch.block, call.launch.grid);
    add_call(groups[by_shape[shape] >= enough ? shape : key_of(call.launch.block, {0, 0, 0})],
             call);
  }
  std::vector<LaunchGroup> chosen;
  for (auto& [key, group] : groups) {
    group.sample = typical_of(group.calls);
    if (static_cast<double>(group.nanoseconds) >= enough) chosen.push_back(std::move(group));
  }
  std::ranges::stable_sort(chosen, std::greater(), &LaunchGroup::nanoseconds);
  chosen.resize(std::min(chosen.size(), most_groups));
  return chosen;
}

std::optional<std::string> why_not_worth_tuning(const injection::Trace& trace, std::size_t place) {
  constexpr std::size_t most_kernels = 12;
  const injection::TracedKernel& kernel = trace[place];
  if (1e-3 * static_cast<double>(kernel.nanoseconds()) < 0.01 * total_us(trace))
    return "it takes under 1% of the time";
  if (place >= most_kernels) return "twelve other kernels take more of the time";
  if (!choose_launches(kernel).empty()) return std::nullopt;
  return std::ranges::all_of(kernel.calls, &TracedCall::can_be_replaced)
             ? "its time is spread over too many sizes of block"
             : "its launches have clusters, or overlap others";
}

double Budget::take(std::uint64_t nanoseconds) {
  constexpr double fewest = 1, most = 15, for_checking = 5;
  const double share = static_cast<double>(nanoseconds) / static_cast<double>(nanoseconds_);
  nanoseconds_ -= nanoseconds;
  const double left = std::min(seconds_, most_left() - for_checking);
  return taken_ = std::clamp(left, 0.0, std::clamp(share * seconds_, fewest, most));
}

void Budget::settle(double seconds) {
  seconds_ -= std::min(seconds, taken_);
  overrun_ += std::max(seconds - taken_, 0.0);
}

double Budget::most_left() const {
  constexpr double grace = 13;
  return seconds_ + grace - overrun_;
}

double cost_of_watching_us(const injection::Trace& trace) {
  constexpr std::uint64_t launch_ns = 4000;  // a longer kernel hides the host's work
  constexpr double watching_us = 1;
  double cost = 0;
  for (const injection::TracedKernel& kernel : trace) {
    if (kernel.nanoseconds() < launch_ns * kernel.count())
      cost += watching_us * static_cast<double>(kernel.launches);
  }
  return cost;
}

double total_us(const injection::Trace& trace) {
  double total = 0;
  for (const injection::TracedKernel& kernel : trace)
    total += 1e-3 * static_cast<double>(kernel.nanoseconds());
  return total;
}

}  // namespace varitune::speedup
