// Timing the caller's own functions as the finalists were timed. They are the caller's code, so
// unlike variants they run in the caller's process.
#pragma once

#include "launch/device/device.hpp"
#include "measure/workers/cards.hpp"

namespace varitune {

struct RivalCall {
  std::string name;
  ForeignCall call;  // its stream is null on `host`
};

/// One that queues nothing on the GPU is timed by the clock. `meanwhile` is called between samples.
std::vector<Rival> time_rivals(const std::vector<RivalCall>& calls, const Card& card, bool cold,
                               const std::function<void()>& meanwhile);

}  // namespace varitune
