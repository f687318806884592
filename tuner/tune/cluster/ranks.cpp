#include "tune/cluster/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "measure/workers/messages.hpp"

namespace varitune {

void Ranks::add(int rank, const Capability& capability) {
  if (members_.empty()) capability_ = {capability.device, capability.compiler, 0};
  if (capability.compiler != capability_.compiler) {
    throw Error(fmt::format("rank {} has {} and rank {} has {}, so their results would not compare",
                            members_.begin()->first, capability_.compiler, rank,
                            capability.compiler));
  }
  members_[rank].width = capability.width;
  capability_.width += capability.width;
}

void Ranks::submit(Order order) {
  if (std::holds_alternative<Task>(order)) {
    ++task_;
    for (auto& [rank, member] : members_) {
      member = {member.width, 0, Clock::now()};
      deliver(rank, order);
    }
  } else if (!std::holds_alternative<Screening>(order)) {
    deliver(members_.begin()->first, std::move(order));
  } else {
    const auto idlest = std::min_element(members_.begin(), members_.end(), [](auto& a, auto& b) {
      return a.second.load * b.second.width < b.second.load * a.second.width;
    });
    ++idlest->second.load;
    deliver(idlest->first, std::move(order));
  }
}

void Ranks::deliver(int rank, Order order) {
  if (rank == 0) return own_.submit(std::move(order));
  link_.send(rank, {{"task", task_}, {"order", to_wire(order)}});
}

std::optional<Event> Ranks::wait(std::chrono::microseconds patience) {
  const Clock::time_point deadline = Clock::now() + patience;
  do {
    if (std::optional<Event> event = next_event()) return event;
    if (!members_.contains(0)) {
      std::this_thread::sleep_for(poll_interval);
    } else if (std::optional<Event> event = own_.wait(poll_interval)) {
      return credit(0, std::move(*event));
    }
  } while (Clock::now() < deadline);
  return std::nullopt;
}

std::optional<Event> Ranks::next_event() {
  if (members_.contains(0)) {
    if (std::optional<Event> event = own_.wait({})) return credit(0, std::move(*event));
  }
  Json message;
  while (const std::optional<int> rank = link_.poll(message)) {
    if (!members_.contains(*rank)) continue;
    members_[*rank].heard = Clock::now();
    if (message.at("task") != task_) continue;
    throw_if_error(message);
    if (message.contains("event")) return credit(*rank, from_wire<Event>(message["event"]));
  }
  for (const auto& [rank, member] : members_) {
    if (rank == 0 || Clock::now() - member.heard < silence_limit) continue;
    link_.give_up();
    throw Error(fmt::format(
        "rank {} has been silent for {} s. The same command goes on from the stored trials", rank,
        silence_limit.count()));
  }
  return std::nullopt;
}

Event Ranks::credit(int rank, Event event) {
  if (std::holds_alternative<Screened>(event)) --members_[rank].load;
  return event;
}

}  // namespace varitune
