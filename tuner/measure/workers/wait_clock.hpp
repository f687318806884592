#pragma once

#include <chrono>
#include <mutex>
#include <optional>

namespace varitune {

/// Adds up waits that are too long to be a worker's own start. Any thread may read it.
class WaitClock {
 public:
  void start() {
    const std::lock_guard lock(mutex_);
    since_ = Clock::now();
  }
  void stop() {
    const std::lock_guard lock(mutex_);
    ended_ += present();
    since_.reset();
  }
  double seconds() const {
    const std::lock_guard lock(mutex_);
    return ended_ + present();
  }

 private:
  using Clock = std::chrono::steady_clock;

  double present() const {
    const double seconds =
        since_ ? std::chrono::duration<double>(Clock::now() - *since_).count() : 0;
    return seconds > 0.25 ? seconds : 0;
  }

  mutable std::mutex mutex_;
  std::optional<Clock::time_point> since_;
  double ended_ = 0;
};

}  // namespace varitune
