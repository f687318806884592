// Filling and comparing buffers where they are, so that no large buffer crosses the bus.
#pragma once

#include "core/variant/instance.hpp"
#include "launch/device/device.hpp"
#include "measure/trial/buffer_kernel_types.h"

namespace varitune {

using buffer_kernel::Allowance;
using buffer_kernel::Finding;
using buffer_kernel::Sample;
using buffer_kernel::Variation;

/// Elements of one type in device memory.
struct View {
  Address address;
  ElementType type;
  Shape shape;

  std::uint64_t scalars() const { return element_count(shape) * type.lanes; }
  std::uint64_t bytes() const { return element_count(shape) * type.size(); }
};

class BufferKernels {
 public:
  static std::shared_ptr<const Binary> compile(Compiler& compiler);

  BufferKernels(Device& device, const Binary& binary);

  Device& device() const { return device_; }

  void fill(const View& to, const buffer_kernel::Pattern& pattern);
  /// Writes a variation of the scalars at `usual`.
  void vary(const View& to, Address usual, const Variation& how);
  /// Raises the floats at `noise` to twice the distance of `got` from the scalars at `want`.
  void add_noise(const View& got, Address want, Address noise);
  /// How many scalars of the leading `box` are NaN, or of a magnitude above `ceiling`.
  std::uint64_t count_above(const View& view, const Shape& box, double ceiling);
  /// The scalars within the leading `box` of `got` that are further from those at `want` than the
  /// tolerance allows. Without a tolerance, those whose bits differ.
  Finding compare(const View& got, Address want, const Shape& box,
                  std::optional<Allowance> tolerance);

  /// Up to a few thousand scalars from all over the leading `box` of `right`, which differ from
  /// those at `before` by less than `ceiling`. Where `before` is 0, it stands for zeros. A
  /// `ceiling` of 0 takes scalars whatever their difference.
  std::vector<Sample> sample(const View& right, Address before, const Shape& box, double ceiling);

  /// A copy that runs as a kernel.
  Launch copy(Address to, Address from, std::size_t size);

  /// A hash of all but the last few bytes of each.
  std::uint64_t checksum(std::span<const Memory* const> memories);

  void poison_margins(const Memory& memory, std::uint8_t poison);
  /// The bytes that are no longer poison. Indices count through both margins.
  Finding check_margins(const Memory& memory, std::uint8_t poison);

  /// Pushes everything else out of L2.
  void flush_cache();

 private:
  Launch prepare(const std::string& kernel, std::uint64_t items, std::vector<Bytes> arguments);
  void launch(const std::string& kernel, std::uint64_t items, std::vector<Bytes> arguments);
  Address upload_box(const View& view, const Shape& box);
  Finding collect();

  Device& device_;
  std::unique_ptr<Module> module_;
  std::unique_ptr<Memory> finding_, box_, samples_, ballast_;
};

/// Carries out any fill but a kernel's.
void apply_fill(BufferKernels& kernels, const View& to, const Fill& fill);

}  // namespace varitune
