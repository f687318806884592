#include "tools/library/slices.hpp"

#include <algorithm>

#include "tools/library/resizing.hpp"

namespace varitune {
namespace {

constexpr std::uint64_t slice_bytes = 48 << 20;

class SlicedCheck {
 public:
  SlicedCheck(Runner& runner, const HostData& data, const LentArrays& lent,
              const FindDifference& find_difference, const std::function<void()>& meanwhile)
      : runner_(runner),
        data_(data),
        lent_(lent),
        find_difference_(find_difference),
        meanwhile_(meanwhile) {}

  void run() {
    if (!passes_in_slices()) {
      telling_ = {};
      require_on_whole();
    }
    telling_.require();
  }

 private:
  using Outputs = std::map<std::size_t, HostData::Returned>;  // by position

  /// False also where it cannot be sliced.
  bool passes_in_slices() {
    for (const auto& [name, value] : whole_.problem()) {
      if (!value.is_integer() || value < 2) continue;
      if (const std::optional<std::uint64_t> rows = rows_of_slice(name))
        return passes_in_slices(at(name, *rows), *rows, value.as_uint());
    }
    return false;
  }

  /// Each finalist has to run again for each piece, so one piece gathers several slices. The last
  /// slice and the last piece reach back, so that the function sees just one size.
  bool passes_in_slices(const Instance& slice, std::uint64_t rows, std::uint64_t all) {
    std::uint64_t bytes = 0;
    for (const std::size_t position : buffers_.positions())
      bytes += arguments_[position].has_role(Role::in) ? 0 : arguments_[position].buffer().bytes();
    const std::uint64_t slices =
        piece_bytes_of(bytes) / std::max<std::uint64_t>(bytes / all * rows, 1);
    const std::uint64_t step = std::clamp(slices * rows, rows, all);
    std::map<std::size_t, std::unique_ptr<Memory>> kept;
    for (std::uint64_t next = 0; next < all; next += step) {
      const std::uint64_t first = std::min(next, all - rows), count = std::min(step, all - first);
      for (std::uint64_t done = 0; done < count; done += rows) {
        const std::uint64_t row = std::min(done, count - rows);
        const std::optional<Outputs> outputs = try_to_call(slice, first + row, all);
        if (!outputs) return false;
        for (const auto& [position, right] : *outputs) {
          const std::uint64_t row_bytes = arguments_[position].buffer().bytes() / all;
          if (!kept[position]) kept[position] = runner_.device().allocate(step * row_bytes);
          copy(kept[position]->address + row * row_bytes, right, rows * row_bytes);
        }
      }
      std::vector<RightPart> piece;
      for (const auto& [position, memory] : kept) {
        const arg::Buffer& buffer = arguments_[position].buffer();
        piece.push_back({position, buffer.bytes() / all * first, buffer.shape, memory->address});
        piece.back().shape.front() = buffer.shape.front() / all * count;
      }
      if (find_difference(piece)) return false;
    }
    return true;
  }

  void require_on_whole() {
    const Outputs outputs = call(whole_, 0, 1);
    std::vector<std::unique_ptr<Memory>> uploaded;
    std::vector<RightPart> piece;
    for (const auto& [position, right] : outputs) {
      const arg::Buffer& buffer = arguments_[position].buffer();
      piece.push_back({position, 0, buffer.shape, right.address});
      if (!right.is_on_host || whole_.device().is_host()) continue;
      piece.back().right =
          uploaded.emplace_back(runner_.device().allocate(buffer.bytes()))->address;
      copy(piece.back().right, right, buffer.bytes());
    }
    if (const auto difference = find_difference(piece)) throw Error(*difference);
  }

  std::optional<std::string> find_difference(std::span<const RightPart> piece) {
    telling_.look_at(runner_, piece);
    return find_difference_(piece);
  }

  /// It waits, so that the function's library may have its memory back.
  void copy(Address to, const HostData::Returned& from, std::uint64_t bytes) const {
    if (from.is_on_host) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it was one
      return runner_.device().upload(to, {reinterpret_cast<const std::byte*>(from.address), bytes});
    }
    runner_.device().enqueue(CopyBytes{to, from.address, bytes});
    runner_.device().finish();
  }

  std::optional<Outputs> try_to_call(const Instance& slice, std::uint64_t first_row,
                                     std::uint64_t rows) const {
    try {
      return call(slice, first_row, rows);
    } catch (const DeviceFault&) {
      throw;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  /// For the slice that starts at that row of so many. A buffer that it does not cut is passed
  /// whole.
  Outputs call(const Instance& slice, std::uint64_t first_row, std::uint64_t rows) const {
    meanwhile_();
    const std::vector<Argument> cut = slice.shared_arguments();
    HostData::Inputs copied;
    std::map<std::string, std::uint64_t> firsts;
    for (const std::size_t position : buffers_.positions()) {
      const Argument& each = cut[position];
      const arg::Buffer& buffer = arguments_[position].buffer();
      const std::uint64_t offset = buffer == each.buffer() ? 0 : buffer.bytes() / rows * first_row;
      if (lent_.contains(each.name)) {
        firsts[each.name] = offset / buffer.type.scalar_bytes;
      } else if (!each.has_role(Role::out)) {
        copied[each.name] = read(position, offset, each.buffer().bytes());
      }
    }
    Outputs outputs;
    for (auto& [name, right] : data_.reference_in_place(slice, copied, firsts))
      outputs[whole_.space().find_argument(name).value()] = std::move(right);
    return outputs;
  }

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
  const FindDifference& find_difference_;
  const std::function<void()>& meanwhile_;
  TellingOutputs telling_;
  const Buffers& buffers_ = runner_.buffers();
  const Instance& whole_ = runner_.instance();
  const std::vector<Argument> arguments_ = whole_.shared_arguments();
};

}  // namespace

void compare_with_function(Runner& runner, const HostData& data, const LentArrays& lent,
                           const FindDifference& find_difference,
                           const std::function<void()>& meanwhile) {
  SlicedCheck(runner, data, lent, find_difference, meanwhile).run();
}

}  // namespace varitune
