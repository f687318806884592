#include "trial/rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <future>
#include <list>

#include "support/random.hpp"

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

/// Rows in order of their values, with each one's keys side by side.
class SortedRows {
 public:
  explicit SortedRows(const Rows& rows) : width_(rows.width()), order_(rows.size()) {
    for (std::size_t row = 0; row < rows.size(); ++row) order_[row].second = row;
    sort_from(rows, order_, 0);
    keys_.reserve(rows.size() * width_);
    for (const auto& [key, row] : order_) {
      for (std::size_t column = 0; column < width_; ++column)
        keys_.push_back(rows.key(row, column));
    }
  }

  std::span<const std::uint64_t> operator[](std::size_t place) const {
    return {&keys_[place * width_], width_};
  }
  std::size_t row_at(std::size_t place) const { return order_[place].second; }

 private:
  using Entry = std::pair<std::uint64_t, std::size_t>;

  /// A column at a time, so that a comparison reads no row.
  void sort_from(const Rows& rows, std::span<Entry> entries, std::size_t column) const {
    for (; column < width_; ++column) {
      for (auto& [key, row] : entries) key = rows.key(row, column);
      std::ranges::sort(entries, {}, &Entry::first);
      if (entries.front().first != entries.back().first) break;
    }
    for (std::size_t start = 0, end = 1; column + 1 < width_ && start < entries.size();
         start = end++) {
      while (end < entries.size() && entries[end].first == entries[start].first) ++end;
      if (end - start > 1) sort_from(rows, entries.subspan(start, end - start), column + 1);
    }
  }

  std::size_t width_;
  std::vector<Entry> order_;
  std::vector<std::uint64_t> keys_;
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
  auto sorting = std::async(std::launch::async, [&] { return SortedRows(want); });
  const SortedRows ours(got), theirs = sorting.get();
  const auto passes = [&](std::uint64_t a, std::uint64_t b) {
    if (a == b) return true;
    const long double g = value_of_key(a, got.type()), w = value_of_key(b, got.type());
    return std::isfinite(g) && std::isfinite(w) && std::abs(g - w) <= abs + rel * std::abs(w);
  };
  const auto match = [&](std::size_t a, std::size_t b) {
    return std::ranges::equal(ours[a], theirs[b], passes);
  };

  // Walk both in sorted order, setting aside the rows that find no partner.
  std::vector<std::size_t> extra;
  std::list<std::size_t> missing;
  for (std::size_t a = 0, b = 0, count = got.size(); a < count || b < count;) {
    const bool both = a < count && b < count;
    if (both && match(a, b)) {
      ++a, ++b;
    } else if (both ? std::ranges::lexicographical_compare(ours[a], theirs[b]) : a < count) {
      extra.push_back(a++);
    } else {
      missing.push_back(b++);
    }
  }
  // Rounding can swap rows whose leading values nearly tie, so those get a search of their own.
  // A row with no partner at all settles the verdict, which keeps a wrong buffer cheap.
  constexpr int most_hopeless = 16;
  int hopeless = 0;
  UnpairedRows unpaired;
  for (const std::size_t a : extra) {
    const auto partner =
        hopeless == most_hopeless
            ? missing.end()
            : std::ranges::find_if(missing, [&](std::size_t b) { return match(a, b); });
    if (partner != missing.end()) {
      missing.erase(partner);
      continue;
    }
    hopeless = std::min(hopeless + 1, most_hopeless);
    unpaired.extra.push_back(ours.row_at(a));
  }
  for (const std::size_t b : missing) unpaired.missing.push_back(theirs.row_at(b));
  return unpaired;
}

}  // namespace varitune
