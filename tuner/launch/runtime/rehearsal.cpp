#include "launch/runtime/rehearsal.hpp"

#include <algorithm>

#include "launch/ptx/ptx.hpp"

namespace varitune {

Variant fenced(Variant variant) {
  constexpr std::uint64_t step = 256;  // so that few sizes of a block need a compile of their own
  ptx::Fence fence{.ranges = 1};       // for the scratch memory
  for (const Argument& argument : variant.arguments) {
    if (argument.present && !argument.has_role(Role::scratch) &&
        (argument.as<arg::Buffer>() || argument.as<arg::PointerList>()))
      ++fence.ranges;
  }
  for (const Step& each : variant.steps)
    fence.threads = std::max(fence.threads, (volume(each.block) + step - 1) / step * step);
  variant.program.fence = fence;
  return variant;
}

bool rehearse(const Plan& plan, CUstream stream, std::span<const KernelArgument> given) {
  constexpr std::string_view action = "trying a variant on copies of the application's data";
  const cuda::Driver& driver = cuda::driver();
  const std::lock_guard turn(plan.state().rehearsing);
  cuda::Owned<CUdeviceptr, &cuda::Driver::cuMemFree> scratch;
  if (plan.scratch_bytes() > 0)
    cuda::check(driver.cuMemAlloc(scratch.put(), plan.scratch_bytes()), action);

  std::map<Address, std::size_t> allowed = plan.pointer_lists(stream, given, scratch.get());
  allowed[scratch.get()] = plan.scratch_bytes();
  for (const Signature::BufferPlace& place : plan.signature().buffers()) {
    const Address address = place.address_in(given);
    const std::size_t bytes = plan.sizing().buffer_bytes[place.argument];
    if (address == 0 || bytes == 0) continue;
    std::size_t& size = allowed[address - address % wide_alignment];  // wide loads start there
    size = std::max(size, bytes + address % wide_alignment);
  }
  std::vector<std::uint64_t> ranges;
  for (const auto& [start, size] : allowed) ranges.insert(ranges.end(), {start, size});

  const Module::Symbol table = plan.program().module().symbol(ptx::fence_ranges);
  const Address flag = plan.program().module().symbol(ptx::fence_flag).address;
  ranges.resize(table.size / sizeof ranges[0]);
  std::uint32_t has_strayed = 0;
  cuda::check(driver.cuMemcpyHtoDAsync(table.address, ranges.data(), table.size, stream), action);
  cuda::check(driver.cuMemsetD32Async(flag, 0, 1, stream), action);
  const Workspace workspace{reinterpret_cast<void*>(scratch.get()), plan.scratch_bytes()};
  plan.launch(stream, given, &workspace);
  cuda::check(driver.cuMemcpyDtoHAsync(&has_strayed, flag, sizeof has_strayed, stream), action);
  cuda::check(driver.cuStreamSynchronize(stream), action);
  return has_strayed == 0;
}

}  // namespace varitune
