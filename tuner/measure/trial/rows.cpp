#include "measure/trial/rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/support/random.hpp"

namespace varitune {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

std::uint64_t key_of_real(double value) {
  if (std::isnan(value)) return UINT64_MAX;
  const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);  // -0 becomes 0
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

/// A long double holds every 64-bit integer.
long double value_of_key(std::uint64_t key, ElementType type) {
  if (type.is_floating())
    return std::bit_cast<double>((key & sign_bit) != 0 ? key ^ sign_bit : ~key);
  if (type.kind == NumberKind::signed_integer) return static_cast<std::int64_t>(key ^ sign_bit);
  return key;
}

/// The same for the same rows in any order.
std::uint64_t sum_of_row_hashes(const Rows& rows) {
  std::uint64_t sum = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::uint64_t hash = 0x9E3779B97F4A7C15;
    for (std::size_t column = 0; column < rows.width(); ++column)
      hash = scramble(hash + rows.key(row, column));
    sum += hash;
  }
  return sum;
}

/// Sorts the rows of both sides together by one column, and cuts wherever neighbours are too far
/// apart for any pair to lie across. Rows that a column cannot tell apart go on to the next.
class RowPairer {
 public:
  RowPairer(const Rows& got, const Rows& want, double abs, double rel)
      : got_(got), want_(want), abs_(abs), rel_(rel) {}

  UnpairedRows run() && {
    std::vector<Entry> all(got_.size() + want_.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i].row = i;
    for (groups_ = {{all, 0}}; !groups_.empty();) {
      const auto [entries, column] = groups_.back();
      groups_.pop_back();
      divide(entries, column);
    }
    std::ranges::sort(unpaired_.extra);
    std::ranges::sort(unpaired_.missing);
    return std::move(unpaired_);
  }

 private:
  struct Entry {
    std::uint64_t key;
    std::size_t row;  // those of `want` come after those of `got`
  };
  static constexpr std::size_t few = 16;

  bool is_got(const Entry& entry) const { return entry.row < got_.size(); }
  std::uint64_t key(const Entry& entry, std::size_t column) const {
    return is_got(entry) ? got_.key(entry.row, column) : want_.key(entry.row - got_.size(), column);
  }

  bool is_within(double tolerances, std::uint64_t got, std::uint64_t want) const {
    if (got == want) return true;
    const long double g = value_of_key(got, got_.type()), w = value_of_key(want, got_.type());
    return std::isfinite(g) && std::isfinite(w) &&
           std::abs(g - w) <= tolerances * (abs_ + rel_ * std::abs(w));
  }
  bool are_near(double tolerances, const Entry& a, const Entry& b) const {
    return is_within(tolerances, a.key, b.key) || is_within(tolerances, b.key, a.key);
  }
  bool match(const Entry& got, const Entry& want) const {
    for (std::size_t column = 0; column < got_.width(); ++column) {
      if (!is_within(1, key(got, column), key(want, column))) return false;
    }
    return true;
  }

  void divide(std::span<Entry> entries, std::size_t column) {
    for (Entry& entry : entries) entry.key = key(entry, column);
    std::ranges::sort(entries, {}, &Entry::key);
    for (std::size_t start = 0, end = 1; start < entries.size(); start = end++) {
      while (end < entries.size() && are_near(2, entries[end - 1], entries[end])) ++end;
      const std::span<Entry> run = entries.subspan(start, end - start);
      if (run.size() > few && column + 1 < got_.width() && are_near(8, run.front(), run.back())) {
        groups_.emplace_back(run, column + 1);
      } else {
        if (run.size() > few) order_ties(run);
        sweep(run);
      }
    }
  }

  void order_ties(std::span<Entry> run) const {
    const auto sorts_before = [&](const Entry& a, const Entry& b) {
      for (std::size_t column = 0; column < got_.width(); ++column) {
        if (key(a, column) != key(b, column)) return key(a, column) < key(b, column);
      }
      return false;
    };
    for (auto first = run.begin(), last = first; first != run.end(); first = last) {
      while (last != run.end() && last->key == first->key) ++last;
      std::sort(first, last, sorts_before);
    }
  }

  /// Each row takes the first partner that is left, which small errors keep near the front. Once
  /// the verdict is beyond doubt, searches are cut short, so that a wrong buffer is cheap.
  void sweep(std::span<const Entry> run) {
    waiting_.clear();
    std::ranges::copy_if(run, std::back_inserter(waiting_), [&](auto& e) { return !is_got(e); });
    auto first = waiting_.begin();
    const auto give_up_first = [&] { unpaired_.missing.push_back(first++->row - got_.size()); };
    for (const Entry& got : run) {
      if (!is_got(got)) continue;
      while (first != waiting_.end() && first->key < got.key && !are_near(2, *first, got))
        give_up_first();
      const bool is_settled = unpaired_.extra.size() > 1000;
      const auto last = is_settled ? first + std::min<std::ptrdiff_t>(few, waiting_.end() - first)
                                   : waiting_.end();
      auto want = first;
      const auto is_in_reach = [&] {
        return want != last && (want->key <= got.key || are_near(2, *want, got));
      };
      while (is_in_reach() && !match(got, *want)) ++want;
      if (is_in_reach()) {
        std::move_backward(first++, want, want + 1);
      } else {
        unpaired_.extra.push_back(got.row);
      }
    }
    while (first != waiting_.end()) give_up_first();
  }

  const Rows &got_, &want_;
  const double abs_, rel_;
  std::vector<std::pair<std::span<Entry>, std::size_t>> groups_;  // each with its next column
  std::vector<Entry> waiting_;
  UnpairedRows unpaired_;
};

}  // namespace

Rows::Rows(Bytes content, ElementType type, const Shape& shape, const Shape& box)
    : type_(type), count_(box.front()) {
  if (std::equal(shape.begin() + 1, shape.end(), box.begin() + 1)) {
    bytes_ = std::move(content);
  } else {
    copy_box(content.data(), shape, box, 0, content.size() / count_);
  }
  row_bytes_ = bytes_.size() / count_;
}

void Rows::copy_box(const std::byte* from, const Shape& shape, const Shape& box, std::size_t axis,
                    std::size_t stride) {
  if (axis + 1 == shape.size()) {
    bytes_.insert(bytes_.end(), from, from + box[axis] * stride);
    return;
  }
  for (std::size_t i = 0; i < box[axis]; ++i)
    copy_box(from + i * stride, shape, box, axis + 1, stride / shape[axis + 1]);
}

Bytes Rows::bits(std::size_t row) const {
  return {&bytes_[row * row_bytes_], &bytes_[row * row_bytes_] + row_bytes_};
}

std::uint64_t Rows::key(std::size_t row, std::size_t column) const {
  const std::byte* at = &bytes_[row * row_bytes_ + column * type_.scalar_bytes];
  const auto read = [&](auto bits) {
    return std::memcpy(&bits, at, sizeof bits), std::uint64_t{bits};
  };
  const std::uint32_t size = type_.scalar_bytes;
  const std::uint64_t bits = size == 4   ? read(std::uint32_t{})
                             : size == 8 ? read(std::uint64_t{})
                             : size == 2 ? read(std::uint16_t{})
                                         : read(std::uint8_t{});
  if (type_.kind == NumberKind::signed_integer) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << (64 - 8 * size)) >>
                                      (64 - 8 * size)) ^
           sign_bit;
  }
  if (!type_.is_floating()) return bits;  // booleans too, so that the poison is not `true`
  if (size == 4) return key_of_real(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  return key_of_real(type_.decode(at).as_double());
}

UnpairedRows find_unpaired_rows(const Rows& got, const Rows& want, double abs, double rel) {
  if (sum_of_row_hashes(got) == sum_of_row_hashes(want)) return {};
  return RowPairer(got, want, abs, rel).run();
}

}  // namespace varitune
