#include "launch/runtime/plan.hpp"

#include <alloca.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/lookup/catalog.hpp"
#include "core/support/match.hpp"

namespace varitune {

Plan::Plan(std::shared_ptr<ContextState> state, Instance instance, Choice choice, Variant variant,
           const SymbolValues& symbols)
    : state_(std::move(state)),
      instance_(std::move(instance)),
      choice_(std::move(choice)),
      variant_(std::move(variant)),
      signature_(instance_.space(), variant_),
      program_(state_->load(variant_, symbols)),
      frame_(variant_, signature_) {
  for (const Argument& argument : variant_.arguments) {
    sizing_.constants.insert(sizing_.constants.end(), argument.value.begin(), argument.value.end());
    sizing_.buffer_bytes.push_back(
        argument.present && argument.as<arg::Buffer>() ? argument.buffer().bytes() : 0);
  }
  const auto add_clear = [&](const LaunchPlan::Clear& clear) {
    steps_.emplace_back(Clear{clear.buffer});
  };
  const auto add_call = [&](const LaunchPlan::Call& planned) {
    Call call{
        cuda::ReadyLaunch(planned.launch), {}, variant_.file + ": launching " + planned.entry};
    for (const std::size_t index : planned.arguments) call.offsets.push_back(frame_.offset(index));
    most_arguments_ = std::max(most_arguments_, call.offsets.size());
    steps_.emplace_back(std::move(call));
    const Launch& launch = launches_.emplace_back(planned.launch);
    sizing_.calls.push_back({launch.grid, launch.block, launch.shared_bytes});
  };
  const LaunchPlan plan(variant_, program_.module(), state_->device());
  for (const auto& step : plan.steps) match(step, add_clear, add_call);
  for (const LaunchPlan::Symbol& symbol : plan.symbols) add_symbol(symbol);
}

void Plan::add_symbol(const LaunchPlan::Symbol& symbol) {
  const Argument& argument = variant_.arguments[symbol.argument];
  needed_symbols_.push_back({&argument, program_.find(argument.name), symbol.size});
  for (const auto [offset, target] : argument.pointers) {
    if (!is_provided(variant_, target)) continue;
    symbol_fields_.push_back({symbol.address + offset, frame_.offset(symbol.argument) + offset});
  }
}

void Plan::capture_next_launch(Path folder) {
  capture_folder_ = std::move(folder);
  capture_pending_ = true;
}

bool Plan::has_all_steps() const {
  std::size_t count = 0;
  for (const Step& step : variant_.steps) count += std::max<std::size_t>(step.clear.size(), 1);
  return count == steps_.size();
}

void Plan::launch(CUstream stream, std::span<const KernelArgument> given,
                  const Workspace* workspace) const {
  if (const auto name = choice_.alignment > 0 ? signature_.misaligned(given) : std::nullopt) {
    throw InputError(
        fmt::format("{}: the prepared variant needs {}-byte pointers, and '{}' is not one. Give "
                    "`prepare` the alignment",
                    variant_.file, choice_.alignment, *name));
  }
  launch(stream, given, workspace, sizing_);
}

void Plan::launch(CUstream stream, std::span<const KernelArgument> given,
                  const Workspace* workspace, const Sizing& sizing) const {
  signature_.check(given);
  check_symbols_are_set();
  const UseContext use(state_->context());
  if (capture_pending_.load(std::memory_order_relaxed)) capture(stream, given);
  const std::size_t needed = frame_.scratch_bytes(sizing);
  if (needed == 0) return enqueue(stream, given, 0, sizing);
  if (workspace != nullptr)
    return enqueue(stream, given, checked_address(*workspace, needed), sizing);
  const ScratchPool::Lease lease = state_->scratch().lease(stream, needed);
  enqueue(stream, given, lease.address, sizing);
}

std::map<Address, std::size_t> Plan::pointer_lists(CUstream stream,
                                                   std::span<const KernelArgument> given,
                                                   Address scratch) const {
  Bytes filled(sizing_.constants.size());
  frame_.fill(filled.data(), sizing_, given, scratch, state_->scratch(), stream);
  return frame_.lists_in(filled.data());
}

void Plan::check_symbols_are_set() const {
  for (const auto& [argument, symbol, size] : needed_symbols_) {
    if (symbol->bytes_set >= size) continue;
    throw InputError(fmt::format("{}: the symbol {} takes {} bytes, and set_symbol has given it {}",
                                 variant_.file, argument->name, size, symbol->bytes_set.load()));
  }
}

Address Plan::checked_address(const Workspace& workspace, std::size_t needed) const {
  const auto address = reinterpret_cast<Address>(workspace.address);
  if (workspace.size < needed) {
    throw InputError(fmt::format("{}: the workspace has {} bytes, and the launch needs {}",
                                 variant_.file, workspace.size, needed));
  }
  if (address == 0 || address % scratch_alignment != 0) {
    throw InputError(fmt::format("{}: the workspace is null or not aligned to {} bytes",
                                 variant_.file, scratch_alignment));
  }
  return address;
}

void Plan::capture(CUstream stream, std::span<const KernelArgument> given) const {
  if (is_capturing(stream)) {
    return warn_application(variant_.file +
                            ": VARITUNE_CAPTURE cannot save a launch inside a graph");
  }
  if (capture_pending_.exchange(false)) capture_launch(*this, stream, given, capture_folder_);
}

// A memset carries its value with it, so unlike a copy from the frame it can be part of a graph.
void Plan::write_symbol_fields(CUstream stream, const std::byte* frame) const {
  for (const auto [address, offset] : symbol_fields_) {
    for (const std::size_t half : {0, 4}) {
      std::uint32_t word = 0;
      std::memcpy(&word, frame + offset + half, sizeof word);
      cuda::check(cuda::driver().cuMemsetD32Async(address + half, word, 1, stream),
                  "setting a symbol");
    }
  }
}

void Plan::enqueue(CUstream stream, std::span<const KernelArgument> given, Address scratch,
                   const Sizing& sizing) const {
  // On the stack, so that threads share nothing and the heap is left alone. CUDA bounds a kernel's
  // parameters at 32 KiB, and the driver copies them before it returns.
  auto* frame = static_cast<std::byte*>(alloca(sizing.constants.size() + 1));
  auto** pointers = static_cast<void**>(alloca((most_arguments_ + 1) * sizeof(void*)));
  frame_.fill(frame, sizing, given, scratch, state_->scratch(), stream);
  std::unique_lock<std::mutex> turn;
  if (!symbol_fields_.empty()) {
    turn = program_.take_turn(stream);
    write_symbol_fields(stream, frame);
  }
  auto next_extents = sizing.calls.begin();
  for (const auto& step : steps_) {
    if (const Call* call = std::get_if<Call>(&step)) {
      const cuda::ReadyLaunch::Extents& extents = *next_extents++;
      if (volume(extents.grid) == 0) continue;
      for (std::size_t i = 0; i < call->offsets.size(); ++i) pointers[i] = frame + call->offsets[i];
      cuda::check(call->launch(stream, pointers, extents), call->action);
      continue;
    }
    const std::size_t buffer = std::get<Clear>(step).buffer;
    if (sizing.buffer_bytes[buffer] == 0) continue;
    Address address = 0;
    std::memcpy(&address, frame + frame_.offset(buffer), sizeof address);
    cuda::check(cuda::driver().cuMemsetD8Async(address, 0, sizing.buffer_bytes[buffer], stream),
                "clearing a buffer");
  }
}

}  // namespace varitune
