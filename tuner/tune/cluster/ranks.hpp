#pragma once

#include "tune/cluster/link.hpp"

namespace varitune {

/// A rank that has sent nothing for this long is lost. Each sends something far more often.
inline constexpr std::chrono::seconds silence_limit{120}, heartbeat_interval{5};

/// The ranks that have one model of device, as rank 0 sees them.
class Ranks final : public Executor {
 public:
  /// `own` is rank 0's executor, which serves where rank 0 is added.
  Ranks(Link& link, Executor& own) : link_(link), own_(own) {}

  /// Throws Error where its compiler is not that of the others.
  void add(int rank, const Capability& capability);

  const Capability& capability() const override { return capability_; }
  void submit(Order order) override;
  std::optional<Event> wait(std::chrono::microseconds patience) override;

 private:
  using Clock = std::chrono::steady_clock;

  struct Member {
    std::size_t width = 1, load = 0;
    Clock::time_point heard;
  };

  void deliver(int rank, Order order);
  std::optional<Event> next_event();
  Event credit(int rank, Event event);

  Link& link_;
  Executor& own_;
  Capability capability_;
  std::map<int, Member> members_;
  std::uint64_t task_ = 0;  // tells this problem's results from the late ones of the last
};

}  // namespace varitune
