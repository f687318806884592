// A variant that won on one run's data may lose on another's. So now and then two of the program's
// launches go to the original and two to the variant, between events, and nothing waits for those.
#pragma once

#include <array>

#include "launch/runtime/context.hpp"
#include "tools/injection/library/launch_call.hpp"

namespace varitune::injection {

/// Times one launch.
class LaunchTimer {
 public:
  void start(CUstream stream);
  void stop();
  /// Nothing until the launch has ended.
  std::optional<float> milliseconds() const;

 private:
  std::array<cuda::Owned<CUevent, &cuda::Driver::cuEventDestroy>, 2> events_;
  CUstream stream_ = nullptr;
};

/// One variant's, on one thread at a time.
class Duel {
 public:
  struct Turn {
    bool is_originals = false;
    LaunchTimer* timer = nullptr;  // to put around the launch, if any
  };

  /// Counts a launch that the variant could serve.
  Turn next(const LaunchCall& call);

 private:
  void judge();

  std::array<LaunchTimer, 4> timers_;  // the variant's and the original's in turn
  std::size_t timed_ = 0;
  std::uint64_t launches_ = 0, next_duel_ = 32;
  bool is_lost_ = false;
};

}  // namespace varitune::injection
