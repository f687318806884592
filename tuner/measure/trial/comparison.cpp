#include "measure/trial/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"
#include "measure/trial/rows.hpp"

namespace varitune {
namespace {

Bytes download(Device& device, Address from, std::size_t size) {
  Bytes bytes(size);
  device.download(bytes, from);
  return bytes;
}

/// The scalars in `bits`: "2.5", or "(1, 2, 3)".
std::string show(ElementType type, const Bytes& bits) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; at < bits.size() && parts.size() < 16; at += type.scalar_bytes) {
    const Value value = type.decode(&bits[at]);
    const bool narrow = type.is_floating() && type.scalar_bytes < 8;
    parts.push_back(narrow ? fmt::format("{}", static_cast<float>(value.as_double()))
                           : value.text());
  }
  if (parts.size() * type.scalar_bytes < bits.size()) parts.emplace_back("...");
  return parts.size() == 1 ? parts.front() : "(" + join(parts, ", ") + ")";
}

std::string show_index(const View& view, std::uint64_t scalar) {
  std::string text = view.type.lanes > 1 ? fmt::format(".{}", scalar % view.type.lanes) : "";
  std::uint64_t element = scalar / view.type.lanes;
  for (auto extent = view.shape.rbegin(); extent != view.shape.rend(); element /= *extent++) {
    text.insert(0, fmt::format("[{}]", element % *extent));
  }
  return text;
}

std::optional<Mismatch> compare_in_order(BufferKernels& kernels, const View& got,
                                         const Expectation& expected) {
  const Finding finding = kernels.compare(got, expected.want, expected.box, expected.tolerance);
  if (finding.count == 0) return std::nullopt;
  const std::size_t size = got.type.scalar_bytes;
  Mismatch mismatch{finding.count, element_count(expected.box) * got.type.lanes, "element"};
  mismatch.worst = finding.worst;
  mismatch.first = finding.first;
  mismatch.index = show_index(got, finding.first);
  mismatch.got_bits = download(kernels.device(), got.address + finding.first * size, size);
  mismatch.want_bits = download(kernels.device(), expected.want + finding.first * size, size);
  return mismatch;
}

std::optional<Mismatch> compare_in_any_order(Device& device, const View& view,
                                             const Expectation& expected) {
  if (element_count(expected.box) == 0) return std::nullopt;
  const auto rows_at = [&](Address address) {
    const std::size_t stride = view.bytes() / view.shape.front();
    return Rows(download(device, address, expected.box.front() * stride), view.type, view.shape,
                expected.box);
  };
  const Rows got = rows_at(view.address), want = rows_at(expected.want);
  const Allowance tolerance = expected.tolerance.value_or(Allowance{});
  const auto [extra, missing] = find_unpaired_rows(got, want, tolerance.abs, tolerance.rel);
  if (extra.empty()) return std::nullopt;
  const std::size_t first = std::ranges::min(extra);
  Mismatch mismatch{extra.size(), got.size(), "row", fmt::format("[{}]", first)};
  mismatch.got_bits = got.bits(first);
  mismatch.want_bits = want.bits(missing.front());
  return mismatch;
}

}  // namespace

std::string Mismatch::describe(std::string_view verb, bool with_values) const {
  if (!with_values) {
    return fmt::format("{} of {} {}; the first is at {}", format_count(count), plural(total, unit),
                       verb, index);
  }
  return fmt::format("{} of {} {}; the first, at {}, is {} {} {}", format_count(count),
                     plural(total, unit), verb, index, got,
                     unit == "row" ? "and one that is missing is" : "and should be", want);
}

std::optional<Mismatch> find_mismatch(BufferKernels& kernels, const View& got,
                                      const Expectation& expected) {
  std::optional<Mismatch> mismatch = expected.any_order && !got.shape.empty()
                                         ? compare_in_any_order(kernels.device(), got, expected)
                                         : compare_in_order(kernels, got, expected);
  if (mismatch) {
    mismatch->got = show(got.type, mismatch->got_bits);
    mismatch->want = show(got.type, mismatch->want_bits);
  }
  return mismatch;
}

bool is_poison(const Bytes& bits, std::uint8_t poison) {
  return std::all_of(bits.begin(), bits.end(), [&](std::byte b) { return b == std::byte{poison}; });
}

}  // namespace varitune
