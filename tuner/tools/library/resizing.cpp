#include "tools/library/resizing.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/support/random.hpp"

namespace varitune {
namespace {

/// What is added to an array must not just repeat the rest, or a variant that reads the wrong row
/// would pass. So it takes values from anywhere in the array, which keeps to their domain.
class Resizing {
 public:
  Resizing(const Bytes& from, ElementType type) : from_(from), type_(type.scalar()) {}

  Bytes run(const arg::Buffer& buffer, const arg::Buffer& wanted) && {
    to_.reserve(wanted.bytes());
    add(from_.data(), buffer.shape, wanted.shape, from_.size(), wanted.bytes());
    return std::move(to_);
  }

 private:
  void add(const std::byte* from, std::span<const std::uint64_t> shape,
           std::span<const std::uint64_t> wanted, std::size_t bytes, std::size_t wanted_bytes) {
    const std::size_t end = to_.size() + wanted_bytes, stride = bytes / shape.front();
    const std::uint64_t kept = wanted_bytes == 0 ? 0 : std::min(shape.front(), wanted.front());
    if (shape.size() == 1) to_.insert(to_.end(), from, from + kept * stride);
    for (std::uint64_t i = 0; shape.size() > 1 && i < kept; ++i)
      add(from + i * stride, shape.subspan(1), wanted.subspan(1), stride,
          wanted_bytes / wanted.front());
    while (to_.size() < end) add_run(end - to_.size());
  }

  /// A large array gives several scalars at once, since each draw from it misses the CPU's cache.
  void add_run(std::size_t most_bytes) {
    const std::size_t width = type_.size(), scalars = from_.size() / width;
    const std::size_t run = std::min({scalars / 65536 + 1, std::size_t{64}, most_bytes / width});
    const std::byte* drawn = &from_[random_.below(scalars - run + 1) * width];
    to_.insert(to_.end(), drawn, drawn + run * width);
    // A few reals, or a single one, would still repeat.
    constexpr std::size_t few = 64;
    if (type_.is_floating() && from_.size() <= few * width)
      type_.encode(type_.decode(drawn).as_double() * (1 - random_.unit() / 2),
                   &to_[to_.size() - width]);
  }

  const Bytes& from_;
  const ElementType type_;
  Random random_{from_.size()};
  Bytes to_;
};

/// Indices that name each place at most once go on doing so, since a scatter would race otherwise.
/// A repeat takes the first place that is free.
void keep_distinct(const Bytes& original, Bytes& made, ElementType type) {
  std::unordered_set<double> taken, seen;
  double free = HUGE_VAL;
  for (std::size_t at = 0; at < original.size(); at += type.size()) {
    const double index = type.decode(&original[at]).as_double();
    if (index < 0) continue;
    if (!taken.insert(index).second || index > 0x1p52) return;
    free = std::min(free, index);
  }
  for (std::size_t at = 0; at < made.size(); at += type.size()) {
    const double index = type.decode(&made[at]).as_double();
    if (index < 0 || seen.insert(index).second) continue;
    while (!taken.insert(free).second) ++free;
    type.encode(static_cast<std::int64_t>(free), &made[at]);
  }
}

/// Nothing says which array whole numbers are indices of. This is the least extent at the wanted
/// size among all that could hold `largest` at the tuned one, if any of those shrinks.
std::optional<std::uint64_t> room_for_index(std::uint64_t largest, const std::vector<Argument>& own,
                                            const std::vector<Argument>& wanted) {
  std::optional<std::uint64_t> room;
  const auto note = [&](std::uint64_t before, std::uint64_t after) {
    if (largest <= before && after < before) room = std::min(after, room.value_or(after));
  };
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (!own[i].present || !wanted[i].present) continue;
    const Shape &before = own[i].buffer().shape, &after = wanted[i].buffer().shape;
    note(element_count(before), element_count(after));
    for (std::size_t axis = 0; axis < std::min(before.size(), after.size()); ++axis)
      note(before[axis], after[axis]);
  }
  return room;
}

}  // namespace

std::shared_ptr<const Bytes> resized(const std::shared_ptr<const Bytes>& content,
                                     const arg::Buffer& buffer, const arg::Buffer& wanted) {
  if (wanted == buffer) return content;
  if (content->empty() || wanted.type != buffer.type ||
      wanted.shape.size() != buffer.shape.size()) {
    throw Error("the given data has no form at this size");
  }
  Bytes made = Resizing(*content, buffer.type).run(buffer, wanted);
  if (buffer.type.may_be_index()) keep_distinct(*content, made, buffer.type.scalar());
  return std::make_shared<const Bytes>(std::move(made));
}

std::shared_ptr<const Bytes> with_indices_in_bounds(std::shared_ptr<const Bytes> content,
                                                    ElementType type,
                                                    const std::vector<Argument>& own,
                                                    const std::vector<Argument>& wanted) {
  const auto index_at = [&](std::size_t at) { return type.decode(&(*content)[at]).as_double(); };
  double largest = -1;
  for (std::size_t at = 0; at < content->size(); at += type.size())
    largest = std::max(largest, index_at(at));
  const auto room = largest < 0 || largest > 0x1p53
                        ? std::nullopt
                        : room_for_index(static_cast<std::uint64_t>(largest), own, wanted);
  if (!room || largest < static_cast<double>(*room)) return content;

  std::vector<double> sorted;
  for (std::size_t at = 0; at < content->size(); at += type.size()) {
    if (index_at(at) >= 0) sorted.push_back(index_at(at));
  }
  std::ranges::sort(sorted);
  const bool are_distinct = std::ranges::adjacent_find(sorted) == sorted.end();
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  if (*room == 0 || (are_distinct && sorted.size() > *room))
    throw Error("the given data may hold indices that do not fit this size");
  Bytes moved = *content;
  for (std::size_t at = 0; at < moved.size(); at += type.size()) {
    if (index_at(at) < 0) continue;
    const std::uint64_t rank = std::ranges::lower_bound(sorted, index_at(at)) - sorted.begin();
    type.encode(rank * *room / sorted.size(), &moved[at]);
  }
  return std::make_shared<const Bytes>(std::move(moved));
}

}  // namespace varitune
