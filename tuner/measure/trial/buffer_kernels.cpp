#include "measure/trial/buffer_kernels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/device/own_kernels.hpp"

namespace varitune {

EmbeddedFiles buffer_kernel_files();

namespace {

using buffer_kernel::Box;
using buffer_kernel::Scalars;
using buffer_kernel::u64;

static_assert(Scalars::e5m2 == static_cast<unsigned>(NumberKind::e5m2));

constexpr std::uint64_t most_samples = 4096;

Scalars scalars_of(const View& view) {
  return {view.address, view.scalars(), static_cast<Scalars::Kind>(view.type.kind),
          view.type.scalar_bytes};
}

Box box_of(const View& view, const Shape& taken) {
  if (view.shape.size() >= Box::max_rank) {
    throw InputError(fmt::format("a buffer that is compared in part has at most {} dimensions",
                                 Box::max_rank - 1));
  }
  Box box{1, {view.type.lanes}, {view.type.lanes}};
  for (std::size_t axis = view.shape.size(); axis-- > 0; ++box.rank) {
    box.extent[box.rank] = view.shape[axis];
    box.taken[box.rank] = taken[axis];
  }
  return box;
}

}  // namespace

std::shared_ptr<const Binary> BufferKernels::compile(Compiler& compiler) {
  return compile_own_kernels(
      compiler, buffer_kernel_files(),
      {"varitune_fill", "varitune_compare", "varitune_check_margins", "varitune_checksum",
       "varitune_sweep", "varitune_sample", "varitune_copy", "varitune_vary", "varitune_add_noise",
       "varitune_count_above"});
}

BufferKernels::BufferKernels(Device& device, const Binary& binary)
    : device_(device),
      module_(device.load(binary)),
      finding_(device.allocate(sizeof(Finding))),
      box_(device.allocate(sizeof(Box))),
      samples_(device.allocate(most_samples * sizeof(Sample))) {
  device_.upload(finding_->address, bytes_of(Finding{}));
}

void BufferKernels::fill(const View& to, const buffer_kernel::Pattern& pattern) {
  launch("varitune_fill", to.scalars(), pack_arguments(scalars_of(to), pattern));
}

void BufferKernels::vary(const View& to, Address usual, const Variation& how) {
  launch("varitune_vary", to.scalars(),
         pack_arguments(scalars_of(to), scalars_of({usual, to.type, to.shape}), how));
}

void BufferKernels::add_noise(const View& got, Address want, Address noise) {
  launch("varitune_add_noise", got.scalars(),
         pack_arguments(scalars_of(got), scalars_of({want, got.type, got.shape}), noise));
}

std::uint64_t BufferKernels::count_above(const View& view, const Shape& box, double ceiling) {
  launch("varitune_count_above", view.scalars(),
         pack_arguments(scalars_of(view), upload_box(view, box), ceiling, finding_->address));
  return collect().count;
}

Finding BufferKernels::compare(const View& got, Address want, const Shape& box,
                               std::optional<Allowance> tolerance) {
  Scalars left = scalars_of(got);
  if (!tolerance) left.kind = Scalars::unsigned_integer;
  Scalars right = left;
  right.address = want;
  launch("varitune_compare", got.bytes() / 16,
         pack_arguments(left, right, upload_box(got, box), tolerance.value_or(Allowance{}),
                        finding_->address));
  return collect();
}

std::vector<Sample> BufferKernels::sample(const View& right, Address before, const Shape& box,
                                          double ceiling) {
  std::vector<Sample> samples(std::min(right.scalars(), most_samples));
  if (samples.empty()) return samples;
  launch("varitune_sample", samples.size(),
         pack_arguments(scalars_of(right), scalars_of({before, right.type, right.shape}),
                        upload_box(right, box), ceiling, u64{samples.size()}, samples_->address));
  device_.download(std::as_writable_bytes(std::span(samples)), samples_->address);
  return samples;
}

Launch BufferKernels::copy(Address to, Address from, std::size_t size) {
  return prepare("varitune_copy", size / 16, pack_arguments(to, from, u64{size}));
}

Address BufferKernels::upload_box(const View& view, const Shape& box) {
  if (box == view.shape) return 0;
  device_.upload(box_->address, bytes_of(box_of(view, box)));
  return box_->address;
}

std::uint64_t BufferKernels::checksum(std::span<const Memory* const> memories) {
  for (const Memory* memory : memories) {
    const u64 size = memory->size;
    launch("varitune_checksum", size / 16,
           pack_arguments(memory->address, size, finding_->address));
  }
  return memories.empty() ? 0 : collect().count;
}

void BufferKernels::poison_margins(const Memory& memory, std::uint8_t poison) {
  device_.enqueue(SetBytes{memory.address - memory.before, memory.before, poison});
  device_.enqueue(SetBytes{memory.address + memory.size, memory.after, poison});
}

Finding BufferKernels::check_margins(const Memory& memory, std::uint8_t poison) {
  launch("varitune_check_margins", memory.before + memory.after,
         pack_arguments(memory.address - memory.before, u64{memory.before}, u64{memory.size},
                        u64{memory.after}, unsigned{poison}, finding_->address));
  return collect();
}

void BufferKernels::flush_cache() {
  if (!ballast_) {
    ballast_ = device_.allocate(2 * device_.info().l2_bytes);
    device_.enqueue(SetBytes{ballast_->address, ballast_->size});
  }
  const u64 words = ballast_->size / 16;
  launch("varitune_sweep", words, pack_arguments(ballast_->address, words));
}

Launch BufferKernels::prepare(const std::string& kernel, std::uint64_t items,
                              std::vector<Bytes> arguments) {
  const DeviceInfo& info = device_.info();
  const std::uint64_t threads = info.is_host() ? 1 : 256;
  const std::uint64_t items_per_block = info.is_host() ? 1 << 16 : threads;
  const std::uint64_t blocks =
      std::min<std::uint64_t>(items / items_per_block + 1, 16 * info.sm_count);
  return {.function = &module_->function(kernel),
          .grid = {blocks, 1, 1},
          .block = {threads, 1, 1},
          .arguments = std::move(arguments)};
}

void BufferKernels::launch(const std::string& kernel, std::uint64_t items,
                           std::vector<Bytes> arguments) {
  device_.enqueue(prepare(kernel, items, std::move(arguments)));
}

Finding BufferKernels::collect() {
  Finding finding;
  device_.download(std::as_writable_bytes(std::span(&finding, 1)), finding_->address);
  if (finding.count != 0) device_.upload(finding_->address, bytes_of(Finding{}));
  return finding;
}

}  // namespace varitune
