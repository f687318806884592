#include "tools/arrays/part_of_call.hpp"

#include <algorithm>

#include "launch/runtime/live_check.hpp"
#include "tune/needs/probe_sizes.hpp"

namespace varitune {
namespace {

/// Half of either is still beyond the device's caches, as the whole call is.
constexpr std::uint64_t most_part_bytes = 192 << 20, most_part_bytes_on_host = 96 << 20;
constexpr std::uint64_t most_table_bytes = 4 << 20;
/// A size keeps its remainder by this, and so takes the same paths through a kernel.
constexpr std::int64_t kept_remainder = 1024;

class Cutter {
 public:
  explicit Cutter(const Instance& whole) : whole_(whole), part_(whole.problem()) {}

  /// Indices reach only as many rows of a table as there are indices, so the others cost no time.
  void cut_table(const std::string& name, const DraftedSpace::Names& tables) {
    const std::int64_t rows = size(name);
    std::int64_t least = count_indices();
    if (least == 0 || !may_cut(name)) return;
    for (const auto& [other, value] : part_) {
      if (value.is_integer() && !tables.contains(other) && size(other) <= rows)
        least = std::max(least, size(other));
    }
    const std::optional<std::uint64_t> cut = bytes_with(name, 2 * least);
    if (cut && *cut + most_table_bytes < bytes_ && *cut < bytes_ / 4) set(name, 2 * least, *cut);
  }

  /// Halves the size that saves most, for as long as any saves much.
  void cut_rows() {
    while (bytes_ > (whole_.device().is_host() ? most_part_bytes_on_host : most_part_bytes)) {
      std::string best;
      std::uint64_t least_bytes = bytes_ - bytes_ / 8;
      for (const ProbeSizes::Size& each : sizes_.all()) {
        if (!may_cut(each.name) || size(each.name) < 2 * kept_remainder) continue;
        const std::optional<std::uint64_t> cut = bytes_with(each.name, half_of(each.name));
        if (cut && *cut < least_bytes) best = each.name, least_bytes = *cut;
      }
      if (best.empty()) return;
      set(best, half_of(best), least_bytes);
    }
  }

  std::optional<Problem> result() const {
    return bytes_ <= whole_.buffer_bytes() / 2 ? std::optional(part_) : std::nullopt;
  }

 private:
  std::int64_t size(const std::string& name) const {
    return static_cast<std::int64_t>(part_.at(name).as_double());
  }
  std::int64_t half_of(const std::string& name) const {
    return size(name) / (2 * kept_remainder) * kept_remainder + size(name) % kept_remainder;
  }
  bool may_cut(const std::string& name) const {
    return part_.at(name).is_integer() && !sizes_.is_compiled_in(name);
  }
  void set(const std::string& name, std::int64_t value, std::uint64_t bytes) {
    part_.set(name, value);
    bytes_ = bytes;
  }

  std::int64_t count_indices() const {
    std::uint64_t count = 0;
    for (const Argument& each : arguments_) {
      if (each.present && each.has_role(Role::in) && each.buffer().type.may_be_index())
        count += element_count(each.buffer().shape);
    }
    return static_cast<std::int64_t>(count);
  }

  /// Nothing where that changes more of some buffer than its first extent.
  std::optional<std::uint64_t> bytes_with(const std::string& name, std::int64_t value) const {
    Problem problem = part_;
    problem.set(name, value);
    try {
      const Instance instance(whole_.shared_bundle(), problem, whole_.device());
      const std::vector<Argument> cut = instance.shared_arguments();
      for (std::size_t i = 0; i < cut.size(); ++i) {
        if (cut[i].present != arguments_[i].present) return std::nullopt;
        if (!cut[i].present) continue;
        const Shape &before = arguments_[i].buffer().shape, &after = cut[i].buffer().shape;
        if (after[0] > before[0] || (cut[i].symbol && after != before) ||
            !std::ranges::equal(std::span(before).subspan(1), std::span(after).subspan(1)))
          return std::nullopt;
      }
      return instance.buffer_bytes();
    } catch (const InputError&) {
      return std::nullopt;  // such as a shape that is not whole
    }
  }

  const Instance& whole_;
  const std::vector<Argument> arguments_ = whole_.shared_arguments();
  const ProbeSizes sizes_{whole_, {whole_.baseline()}};
  Problem part_;
  std::uint64_t bytes_ = whole_.buffer_bytes();
};

bool can_be_checked_live(const Instance& whole) {
  std::uint64_t written = 0;
  for (const Argument& each : whole.shared_arguments()) {
    if (!each.present) continue;
    if (each.buffer().bytes() >= most_live_bytes) return false;
    if (!each.has_role(Role::in)) written += each.buffer().bytes();
  }
  return written < most_live_bytes - most_part_bytes &&
         can_run_on_copies(whole.variant(whole.baseline()), {});
}

}  // namespace

std::optional<Problem> part_of(const Instance& whole, const DraftedSpace::Names& tables) {
  if (whole.buffer_bytes() <= most_table_bytes || !can_be_checked_live(whole)) return std::nullopt;
  Cutter cutter(whole);
  for (const std::string& name : tables) cutter.cut_table(name, tables);
  cutter.cut_rows();
  return cutter.result();
}

}  // namespace varitune
