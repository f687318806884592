#include "tools/library/slices.hpp"

#include <algorithm>

#include "measure/trial/tolerance.hpp"
#include "tools/library/resizing.hpp"

namespace varitune {
namespace {

constexpr std::uint64_t slice_bytes = 48 << 20;

class SlicedCheck {
 public:
  SlicedCheck(Runner& runner, const HostData& data, const LentArrays& lent)
      : runner_(runner), data_(data), lent_(lent) {}

  /// False also where it cannot be sliced.
  bool passes_in_slices(const std::function<void()>& meanwhile) const {
    for (const auto& [name, value] : whole_.problem()) {
      if (!value.is_integer() || value < 2) continue;
      const std::optional<std::uint64_t> rows = rows_of_slice(name);
      if (!rows) continue;
      const Instance slice = at(name, *rows);
      try {
        for (std::uint64_t first = 0, all = value.as_uint(); first < all; first += *rows) {
          meanwhile();
          if (!passes(slice, std::min(first, all - *rows), all)) return false;
        }
        return true;
      } catch (const DeviceFault&) {
        throw;
      } catch (const Error&) {
        return false;
      }
    }
    return false;
  }

  /// For the slice that starts at that row of so many. A buffer that it does not cut is passed
  /// whole.
  bool passes(const Instance& slice, std::uint64_t first_row, std::uint64_t rows) const {
    const std::vector<Argument> cut = slice.shared_arguments();
    const auto offset_in = [&](std::size_t position) -> std::uint64_t {
      const arg::Buffer& buffer = arguments_[position].buffer();
      return buffer == cut[position].buffer() ? 0 : buffer.bytes() / rows * first_row;
    };
    HostData::Inputs copied;
    std::map<std::string, std::uint64_t> firsts;
    for (const std::size_t position : buffers_.positions()) {
      const Argument& each = cut[position];
      if (lent_.contains(each.name)) {
        firsts[each.name] = offset_in(position) / each.buffer().type.scalar_bytes;
      } else if (!each.has_role(Role::out)) {
        copied[each.name] = read(position, offset_in(position), each.buffer().bytes());
      }
    }
    for (const auto& [name, right] : data_.reference_in_place(slice, copied, firsts)) {
      const std::size_t position = whole_.space().find_argument(name).value();
      const arg::Buffer& buffer = cut[position].buffer();
      const View got{buffers_.memory(position).address + offset_in(position), buffer.type,
                     buffer.shape};
      std::unique_ptr<Memory> uploaded;
      if (right.is_on_host) {
        uploaded = runner_.device().allocate(got.bytes());
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it was one
        runner_.device().upload(uploaded->address,
                                {reinterpret_cast<const std::byte*>(right.address), got.bytes()});
      }
      const Address address = uploaded ? uploaded->address : right.address;
      if (find_mismatch(runner_.kernels(), got, expect_of_part(runner_, position, got, address)))
        return false;
    }
    return true;
  }

 private:
  Instance at(const std::string& name, std::uint64_t value) const {
    Problem problem = whole_.problem();
    problem.set(name, static_cast<std::int64_t>(value));
    return {whole_.shared_bundle(), std::move(problem), whole_.device()};
  }

  std::shared_ptr<const Bytes> read(std::size_t position, std::uint64_t offset,
                                    std::uint64_t bytes) const {
    const auto content = std::make_shared<Bytes>(bytes);
    runner_.device().download(*content, buffers_.original(position) + offset);
    return content;
  }

  /// Nothing unless the size counts the rows of every output, and no index could miss a slice.
  std::optional<std::uint64_t> rows_of_slice(const std::string& name) const {
    const std::uint64_t all = whole_.problem().at(name).as_uint();
    try {
      const std::vector<Argument> fewer = at(name, all - 1).shared_arguments();
      std::uint64_t row_bytes = 0;
      for (const std::size_t position : buffers_.positions()) {
        if (!fewer[position].present) return std::nullopt;
        const arg::Buffer &before = arguments_[position].buffer(),
                          &after = fewer[position].buffer();
        if (before == after && before.role == Role::in) continue;
        if (before.shape.empty() || before.shape.front() % all != 0) return std::nullopt;
        Shape expected = before.shape;
        expected.front() -= expected.front() / all;
        if (after.shape != expected) return std::nullopt;
        row_bytes += before.bytes() / all;
      }
      const std::uint64_t rows =
          std::clamp<std::uint64_t>(slice_bytes / std::max<std::uint64_t>(row_bytes, 1), 1, all);
      return rows < all && keeps_indices_in_bounds(at(name, rows)) ? std::optional(rows)
                                                                   : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;  // such as a shape that is not whole
    }
  }

  /// A failed assertion in the reference would end the caller's context.
  bool keeps_indices_in_bounds(const Instance& slice) const {
    return std::ranges::all_of(buffers_.positions(), [&](std::size_t position) {
      const arg::Buffer& buffer = arguments_[position].buffer();
      if (buffer.role == Role::out || !buffer.type.may_be_index()) return true;
      if (buffer.bytes() > slice_bytes) return false;
      const std::shared_ptr<const Bytes> content = read(position, 0, buffer.bytes());
      return with_indices_in_bounds(content, buffer.type.scalar(), arguments_,
                                    slice.shared_arguments()) == content;
    });
  }

  Runner& runner_;
  const HostData& data_;
  const LentArrays& lent_;
  const Buffers& buffers_ = runner_.buffers();
  const Instance& whole_ = runner_.instance();
  const std::vector<Argument> arguments_ = whole_.shared_arguments();
};

}  // namespace

Address original_of_part(const Buffers& buffers, std::size_t position, const View& part) {
  if (!buffers.argument(position).has_role(Role::inout)) return 0;
  return buffers.original(position) + (part.address - buffers.memory(position).address);
}

Expectation expect_of_part(Runner& runner, std::size_t position, const View& part, Address right) {
  const Tolerance fixed = runner.instance().tolerance(position);
  if (!runner.instance().has_scaled_tolerance(position))
    return {right, part.shape, Allowance{fixed.abs, fixed.rel}};
  const Address before = original_of_part(runner.buffers(), position, part);
  const View values{right, part.type, part.shape};
  return {right, part.shape,
          scaled_tolerance(runner.kernels(), {&values, 1}, before, part.shape, fixed)};
}

bool matches_reference(Runner& runner, const HostData& data, const LentArrays& lent,
                       const std::function<void()>& meanwhile) {
  const SlicedCheck check(runner, data, lent);
  return check.passes_in_slices(meanwhile) || check.passes(runner.instance(), 0, 1);
}

}  // namespace varitune
