#include "launch/runtime/route.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "launch/runtime/rehearsal.hpp"

namespace varitune {

/// Some of a launch's buffers, and its arguments with copies in their place.
class Route::CallerBuffers {
 public:
  CallerBuffers(const Route& route, std::span<const KernelArgument> given,
                const std::function<bool(const LiveBuffer&)>& is_copied)
      : moved_(given.begin(), given.end()), values_(given.size()) {
    const Plan& safe = *route.safe_.plan;
    safe.signature().check(given);
    for (std::size_t i = 0; i < given.size(); ++i) {
      const auto* first = static_cast<const std::byte*>(given[i].data);
      values_[i].assign(first, first + given[i].size);
      moved_[i].data = values_[i].data();
    }
    for (const Signature::BufferPlace& place : safe.signature().buffers()) {
      const std::size_t index = place.argument, bytes = route.buffer_bytes_[index];
      if (bytes == 0 || place.address_in(given) == 0) continue;
      const Argument& own = safe.variant().arguments[index];
      const arg::Buffer& buffer =
          (own.present ? own : route.challenger_.plan->variant().arguments[index]).buffer();
      const LiveBuffer live =
          live_buffer(safe.instance(), index, buffer, place.address_in(given), bytes);
      if (!is_copied(live)) continue;
      places_.push_back(&values_[place.position][place.offset]);
      buffers_.push_back(live);
    }
  }

  std::span<const LiveBuffer> buffers() const { return buffers_; }
  /// They last until the next call.
  std::span<const KernelArgument> arguments_on(std::span<const CUdeviceptr> copies) {
    for (std::size_t i = 0; i < places_.size(); ++i)
      std::memcpy(places_[i], &copies[i], sizeof copies[i]);
    return moved_;
  }

 private:
  std::vector<KernelArgument> moved_;
  std::vector<Bytes> values_;
  std::vector<std::byte*> places_;  // of the buffers' addresses, in `values_`
  std::vector<LiveBuffer> buffers_;
};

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

Route::Route(Problem asked, Leg resized, Sizing sizing)
    : asked_(std::move(asked)),
      safe_(std::move(resized)),
      resized_(std::move(sizing)),
      knows_sizes_(safe_.plan->signature().knows_sizes(asked_)),
      buffer_bytes_(resized_->buffer_bytes),
      challenge_(false) {}

bool Route::can_be_checked_live(const Plan& plan, const Problem& asked, const LaunchFacts& facts) {
  return plan.signature().knows_sizes(asked) && can_run_on_copies(plan.variant(), facts);
}

bool Route::uses(std::size_t argument) const {
  return safe_.plan->variant().reaches(argument) ||
         (challenger_.plan && challenger_.plan->variant().reaches(argument));
}

std::size_t Route::scratch_bytes() const {
  if (resized_) return safe_.plan->frame().scratch_bytes(*resized_);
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
  if (resized_) return safe_.plan->launch(stream, given, workspace, *resized_);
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

const Plan& Route::pin(const std::string& symbol) const {
  challenge_.close();
  const auto& [pinned, needs, unused] = challenge_.is_won() ? challenger_ : safe_;
  const Space& space = pinned->instance().space();
  for (const FreeScalar& scalar : free_scalars(space, pinned->variant())) {
    const Value* fixed = needs != nullptr ? needs->scalars.find(scalar.name) : nullptr;
    if (fixed == nullptr || space.arguments[scalar.argument].name != symbol) continue;
    throw InputError(
        fmt::format("{}: {} was checked only where '{}' is {}, and a write to its address would go "
                    "unseen. Use `set_symbol`",
                    space.file, pinned->choice().parameters.text(), scalar.name, fixed->text()));
  }
  is_pinned_ = true;
  return *pinned;
}

LiveVerdict Route::compare(CUstream stream, std::span<const KernelArgument> given,
                           const Workspace* workspace) const {
  // The fence keeps the challenger from writing an input, so those need no copies.
  const CallerBuffers written(*this, given,
                              [](const LiveBuffer& each) { return each.role != Role::in; });
  CallerBuffers caller(*this, given, [&](const LiveBuffer& each) {
    return std::ranges::any_of(written.buffers(), std::bind_front(&LiveBuffer::overlaps, each));
  });
  const auto launch_of = [&](const Plan& plan) {
    return [&](std::span<const CUdeviceptr> copies) {
      plan.launch(stream, caller.arguments_on(copies), workspace);
    };
  };
  return check_live(stream, caller.buffers(), launch_of(*safe_.plan), launch_of(*challenger_.plan),
                    [&](std::span<const CUdeviceptr> copies) {
                      return rehearse(*challenger_.fenced, stream, caller.arguments_on(copies));
                    });
}

bool Route::keeps_to_its_buffers(const Plan& fenced, CUstream stream,
                                 std::span<const KernelArgument> given) const {
  const AllowDuringCapture allow;
  cuda::Owned<CUstream, &cuda::Driver::cuStreamDestroy> aside;
  const bool in_graph = is_capturing(stream);
  if (in_graph) {
    cuda::check(cuda::driver().cuStreamCreate(aside.put(), CU_STREAM_NON_BLOCKING),
                "making a stream");
    stream = aside.get();
  }
  // While a graph is captured, its earlier nodes have not yet written any indices.
  const auto is_zeroed = [&](const LiveBuffer& each) {
    return in_graph && !each.type.is_floating();
  };
  CallerBuffers caller(*this, given, [&](const LiveBuffer& each) {
    return each.role != Role::in || is_zeroed(each);
  });
  return rehearse_on_copies(stream, caller.buffers(), [&](std::span<const CUdeviceptr> copies) {
    for (std::size_t i = 0; i < copies.size(); ++i) {
      if (!is_zeroed(caller.buffers()[i])) continue;
      cuda::check(cuda::driver().cuMemsetD8Async(copies[i], 0, caller.buffers()[i].bytes, stream),
                  "clearing a buffer");
    }
    return rehearse(fenced, stream, caller.arguments_on(copies));
  });
}

}  // namespace varitune
