#include "tools/injection/library/duel.hpp"

namespace varitune::injection {

void LaunchTimer::start(CUstream stream) {
  for (auto& event : events_)
    cuda::check(cuda::driver().cuEventCreate(event.put(), 0), "timing a launch");
  stream_ = stream;
  cuda::driver().cuEventRecord(events_[0].get(), stream_);
}

void LaunchTimer::stop() { cuda::driver().cuEventRecord(events_[1].get(), stream_); }

std::optional<float> LaunchTimer::milliseconds() const {
  const AllowDuringCapture allow;
  float elapsed = 0;
  if (cuda::driver().cuEventElapsedTime(&elapsed, events_[0].get(), events_[1].get()) !=
      CUDA_SUCCESS)
    return std::nullopt;
  return elapsed;
}

Duel::Turn Duel::next(const LaunchCall& call) {
  if (++launches_ < next_duel_) return {is_lost_};
  if (timed_ == timers_.size()) {
    judge();
  } else if (!call.is_in_graph()) {
    const std::size_t turn = timed_++;
    return {turn % 2 == 1, &timers_[turn]};
  }
  return {is_lost_};
}

void Duel::judge() {
  constexpr float clearly = 1.05F;
  std::array<float, 4> times{};
  for (std::size_t i = times.size(); i-- > 0;) {
    const std::optional<float> time = timers_[i].milliseconds();
    if (!time) return;
    times[i] = *time;
  }
  is_lost_ = times[0] > clearly * times[1] && times[2] > clearly * times[3];
  timed_ = 0;
  next_duel_ = 8 * launches_;
}

}  // namespace varitune::injection
