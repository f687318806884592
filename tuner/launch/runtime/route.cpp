#include "launch/runtime/route.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "launch/runtime/live_check.hpp"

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
      is_open_(challenger_.plan != nullptr) {
  for (std::size_t i = 0; is_open_ && i < safe_.plan->instance().space().arguments.size(); ++i)
    buffer_bytes_[i] = std::max(buffer_bytes_[i], challenger_.plan->sizing().buffer_bytes[i]);
}

bool Route::can_be_checked_live(const Plan& plan, const Problem& asked, const LaunchFacts& facts) {
  const auto escapes_the_copies = [&](const Argument& argument) {
    if (!argument.present) return false;
    if (argument.symbol) {
      return argument.as<arg::Buffer>() ? !argument.has_role(Role::in) : !argument.pointers.empty();
    }
    // The caller's own textures and surfaces stay on the original memory.
    const auto* view = argument.as<arg::Texture>();
    if (view == nullptr) return false;
    const Argument& source = plan.variant().arguments[view->source];
    return !source.has_role(Role::scratch) &&
           (!source.has_role(Role::in) || !facts.in_place.empty());
  };
  return plan.signature().knows_sizes(asked) &&
         std::ranges::none_of(plan.variant().arguments, escapes_the_copies);
}

bool Route::uses(std::size_t argument) const {
  return safe_.plan->variant().reaches(argument) ||
         (challenger_.plan && challenger_.plan->variant().reaches(argument));
}

std::size_t Route::scratch_bytes() const {
  return std::max(safe_.plan->scratch_bytes(),
                  challenger_.plan ? challenger_.plan->scratch_bytes() : 0);
}

bool Route::suits(std::span<const KernelArgument> given) const {
  const Needs* needs = challenger_.plan ? challenger_.needs : safe_.needs;
  if (needs == nullptr) return true;
  const Signature& signature = safe_.plan->signature();
  signature.check(given);
  return signature.meets(*needs, given, {buffer_bytes_, knows_sizes_});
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
  if (is_open_.load(std::memory_order_relaxed)) challenge(stream, given, workspace);
  now.launch(stream, given, workspace);
}

const Plan& Route::pin() const {
  const std::lock_guard lock(challenging_);
  is_pinned_ = true;
  is_open_ = false;
  return plan();
}

// A program's first launches are often a warm-up on zeros, which proves nothing, so a later launch
// gets another chance.
void Route::challenge(CUstream stream, std::span<const KernelArgument> given,
                      const Workspace* workspace) const {
  constexpr std::array chances{0, 8, 64};
  const UseContext use(safe_.plan->context());
  const std::unique_lock lock(challenging_, std::try_to_lock);
  if (!lock || !is_open_ || is_capturing(stream) || std::ranges::count(chances, launches_++) == 0)
    return;

  const Instance& instance = safe_.plan->instance();
  safe_.plan->signature().check(given);
  std::vector<Signature::BufferPlace> places;
  std::vector<LiveBuffer> buffers;
  for (const Signature::BufferPlace& place : safe_.plan->signature().buffers()) {
    const std::size_t index = place.argument;
    if (buffer_bytes_[index] == 0 || place.address_in(given) == 0) continue;
    const Argument& own = safe_.plan->variant().arguments[index];
    const arg::Buffer& buffer =
        (own.present ? own : challenger_.plan->variant().arguments[index]).buffer();
    const spec::Buffer& stated = instance.space().arguments[index].buffer();
    places.push_back(place);
    buffers.push_back({place.address_in(given), buffer_bytes_[index], buffer.type.scalar(),
                       buffer.role, stated.compared,
                       place.is_written ? instance.tolerance(index) : Tolerance{},
                       !stated.tolerance && buffer.type.is_floating()});
  }
  const auto launch_of = [&](const Plan& plan) {
    return [&](std::span<const CUdeviceptr> copies) {
      launch_moved(plan, stream, given, workspace, places, copies);
    };
  };
  const LiveVerdict verdict =
      check_live(stream, buffers, launch_of(*safe_.plan), launch_of(*challenger_.plan));
  is_promoted_ = verdict == LiveVerdict::agrees;
  is_open_ = verdict == LiveVerdict::unknown && launches_ <= chances.back();
  if (verdict == LiveVerdict::differs) {
    warn_application(fmt::format(
        "{}: {} differs from the baseline at {{{}}}, so the baseline is used",
        instance.space().name, challenger_.plan->choice().parameters.text(), asked_.text()));
  }
}

}  // namespace varitune
