#include "launch/runtime/route.hpp"

#include <algorithm>
#include <cstring>

namespace varitune {
namespace {

/// Launches a plan with other addresses for some of the caller's buffers.
void launch_moved(const Plan& plan, CUstream stream, std::span<const KernelArgument> given,
                  const Workspace* workspace, std::span<const Signature::BufferPlace> places,
                  std::span<const CUdeviceptr> addresses) {
  std::vector<KernelArgument> moved(given.begin(), given.end());
  std::vector<Bytes> values(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto* first = static_cast<const std::byte*>(given[i].data);
    values[i].assign(first, first + given[i].size);
    moved[i].data = values[i].data();
  }
  for (std::size_t i = 0; i < places.size(); ++i)
    std::memcpy(&values[places[i].position][places[i].offset], &addresses[i], sizeof addresses[i]);
  plan.launch(stream, moved, workspace);
}

}  // namespace

Route::Route(Problem asked, Leg safe, Leg challenger)
    : asked_(std::move(asked)),
      safe_(std::move(safe)),
      challenger_(std::move(challenger)),
      knows_sizes_(safe_.plan->signature().knows_sizes(asked_)),
      buffer_bytes_(safe_.plan->sizing().buffer_bytes),
      challenge_(challenger_.plan != nullptr) {
  for (std::size_t i = 0; challenger_.plan && i < safe_.plan->instance().space().arguments.size();
       ++i)
    buffer_bytes_[i] = std::max(buffer_bytes_[i], challenger_.plan->sizing().buffer_bytes[i]);
}

bool Route::can_be_checked_live(const Plan& plan, const Problem& asked, const LaunchFacts& facts) {
  return plan.signature().knows_sizes(asked) && can_run_on_copies(plan.variant(), facts);
}

bool Route::uses(std::size_t argument) const {
  return safe_.plan->variant().reaches(argument) ||
         (challenger_.plan && challenger_.plan->variant().reaches(argument));
}

std::size_t Route::scratch_bytes() const {
  return std::max(safe_.plan->scratch_bytes(),
                  challenger_.plan ? challenger_.plan->scratch_bytes() : 0);
}

bool Route::suits(std::span<const KernelArgument> given, const Values& in_symbols) const {
  const Needs* needs = challenger_.plan ? challenger_.needs : safe_.needs;
  if (needs == nullptr) return true;
  const Signature& signature = safe_.plan->signature();
  signature.check(given);
  return needs->allows_scalars(in_symbols) &&
         signature.meets(*needs, given, {buffer_bytes_, knows_sizes_});
}

LaunchFacts Route::facts(std::span<const KernelArgument> given) const {
  return safe_.plan->signature().facts(given, {buffer_bytes_, knows_sizes_});
}

void Route::launch(CUstream stream, std::span<const KernelArgument> given,
                   const Workspace* workspace) const {
  if (!challenger_.plan) return safe_.plan->launch(stream, given, workspace);
  // The baseline's plan may be asked to take pointers that the challenger cannot.
  if (challenger_.plan->choice().alignment > 0 && safe_.plan->signature().misaligned(given))
    return safe_.plan->launch(stream, given, workspace);
  const Plan& now = plan();
  if (challenge_.is_open()) {
    const UseContext use(now.context());
    if (!is_capturing(stream)) {
      challenge_.hold(now.instance(), challenger_.plan->choice().parameters,
                      [&] { return compare(stream, given, workspace); });
    }
  }
  now.launch(stream, given, workspace);
}

const Plan& Route::pin() const {
  is_pinned_ = true;
  challenge_.close();
  return plan();
}

LiveVerdict Route::compare(CUstream stream, std::span<const KernelArgument> given,
                           const Workspace* workspace) const {
  safe_.plan->signature().check(given);
  std::vector<Signature::BufferPlace> places;
  std::vector<LiveBuffer> buffers;
  for (const Signature::BufferPlace& place : safe_.plan->signature().buffers()) {
    const std::size_t index = place.argument;
    if (buffer_bytes_[index] == 0 || place.address_in(given) == 0) continue;
    const Argument& own = safe_.plan->variant().arguments[index];
    const arg::Buffer& buffer =
        (own.present ? own : challenger_.plan->variant().arguments[index]).buffer();
    places.push_back(place);
    buffers.push_back(live_buffer(safe_.plan->instance(), index, buffer, place.address_in(given),
                                  buffer_bytes_[index]));
  }
  const auto launch_of = [&](const Plan& plan) {
    return [&](std::span<const CUdeviceptr> copies) {
      launch_moved(plan, stream, given, workspace, places, copies);
    };
  };
  return check_live(stream, buffers, launch_of(*safe_.plan), launch_of(*challenger_.plan));
}

}  // namespace varitune
