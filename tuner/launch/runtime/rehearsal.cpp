#include "launch/runtime/rehearsal.hpp"

#include <algorithm>

#include "launch/ptx/ptx.hpp"

namespace varitune {

Variant fenced(Variant variant) {
  constexpr std::uint64_t step = 256;  // so that few sizes of a block need a compile of their own
  ptx::Fence fence{.ranges = 1};       // a table cannot be empty
  for (const Argument& argument : variant.arguments) {
    if (argument.present && (argument.as<arg::Buffer>() || argument.as<arg::PointerList>()))
      ++fence.ranges;
  }
  for (const Step& each : variant.steps)
    fence.threads = std::max(fence.threads, (volume(each.block) + step - 1) / step * step);
  variant.program.fence = fence;
  return variant;
}

void FenceRanges::allow(Address start, std::uint64_t bytes, bool is_written) {
  if (start == 0 || bytes == 0) return;
  const std::uint64_t excess = start % wide_alignment;  // wide loads start before it
  Sizes& sizes = ranges_[start - excess];
  sizes.read = std::max(sizes.read, bytes + excess);
  if (is_written) sizes.written = std::max(sizes.written, bytes + excess);
}

Bytes FenceRanges::table(std::size_t bytes) const {
  std::vector<std::uint64_t> words;
  for (const auto& [start, sizes] : ranges_)
    words.insert(words.end(), {start, sizes.read, sizes.written});
  words.resize(bytes / sizeof words[0]);
  const std::span<const std::byte> all = std::as_bytes(std::span(words));
  return {all.begin(), all.end()};
}

bool rehearse(const Plan& plan, CUstream stream, std::span<const KernelArgument> given) {
  constexpr std::string_view action = "trying a variant on copies of the application's data";
  const cuda::Driver& driver = cuda::driver();
  const std::lock_guard turn(plan.state().rehearsing);
  cuda::Owned<CUdeviceptr, &cuda::Driver::cuMemFree> scratch;
  if (plan.scratch_bytes() > 0)
    cuda::check(driver.cuMemAlloc(scratch.put(), plan.scratch_bytes()), action);

  FenceRanges allowed;
  for (const auto& [start, bytes] : plan.pointer_lists(stream, given, scratch.get()))
    allowed.allow(start, bytes, /*is_written=*/false);
  allowed.allow(scratch.get(), plan.scratch_bytes(), /*is_written=*/true);
  for (const Signature::BufferPlace& place : plan.signature().buffers()) {
    allowed.allow(place.address_in(given), plan.sizing().buffer_bytes[place.argument],
                  place.is_written);
  }

  const Module::Symbol table = plan.program().module().symbol(ptx::fence_ranges);
  const Address flag = plan.program().module().symbol(ptx::fence_flag).address;
  const Bytes ranges = allowed.table(table.size);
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
