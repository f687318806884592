#include "tools/library/excerpt.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>

#include "core/lookup/choose.hpp"
#include "tools/library/resizing.hpp"
#include "tune/loop/problem_run.hpp"
#include "tune/needs/probe_sizes.hpp"

namespace varitune {
namespace {

/// An excerpt has to outgrow L2 as the whole does, or other variants would win there.
std::uint64_t most_bytes_of_excerpt(const DeviceInfo& device) {
  return std::max<std::uint64_t>(device.l2_bytes, 48 << 20);
}

/// The innermost axis that is cut. All that lies within it is one run of memory.
std::size_t last_cut_axis(const Shape& whole, const Shape& cut) {
  std::size_t axis = whole.size();
  while (axis > 1 && whole[axis - 1] == cut[axis - 1]) --axis;
  return std::max<std::size_t>(axis, 1) - 1;
}

/// A size in the top quarter up to `most`, which likely tiles divide if and only if they divide
/// `size`. Those are powers of two, times 3 or 5.
std::int64_t with_remainder_of(std::int64_t size, std::int64_t most) {
  const std::int64_t room = std::max<std::int64_t>(most / 4, 1), odd = std::gcd(size, 15);
  const std::int64_t factor = odd <= room ? odd : 1;
  const auto tile =
      factor * static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(room / factor));
  return most - (most - size % tile) % tile;
}

class Cutter {
 public:
  explicit Cutter(const Instance& whole) : whole_(whole) {}

  std::optional<Problem> find() const {
    const std::vector<std::string> names = cuttable_sizes();
    for (const std::string& name : names) {
      if (auto found = cut({name})) return found;
    }
    // A table that indices read has a size of its own, beside that of the work.
    const bool has_indices = reads_integers(whole_);
    for (std::size_t first = 0; has_indices && first < names.size(); ++first) {
      for (std::size_t second = first + 1; second < names.size(); ++second) {
        if (auto found = cut({names[first], names[second]})) return found;
      }
    }
    return std::nullopt;
  }

 private:
  Instance at(Problem problem) const {
    return {whole_.shared_bundle(), std::move(problem), whole_.device()};
  }

  /// Those of the largest buffer first, from its outermost axis inwards.
  std::vector<std::string> cuttable_sizes() const {
    std::multimap<std::uint64_t, std::size_t, std::greater<>> by_bytes;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i].present) by_bytes.emplace(arguments_[i].buffer().bytes(), i);
    }
    const Space& space = whole_.space();
    const ProbeSizes sizes(whole_, {whole_.baseline()});
    std::vector<std::string> names;
    for (const auto& [bytes, position] : by_bytes) {
      for (const Expression& extent : space.arguments[position].buffer().shape) {
        for (const std::string& name : space.problem_values_read(extent)) {
          if (whole_.problem().at(name).is_integer() && !sizes.is_compiled_in(name) &&
              std::ranges::count(names, name) == 0)
            names.push_back(name);
        }
      }
    }
    return names;
  }

  std::optional<Problem> cut(const std::vector<std::string>& names) const {
    Problem least = whole_.problem(), found = least;
    for (const std::string& name : names) least.set(name, 1);
    try {
      // Where much stays, as one operand of a matrix product, the rest would be out of proportion.
      if (at(least).buffer_bytes() > most_bytes_ / 4) return std::nullopt;
      for (const std::string& name : names) {
        const std::int64_t size = whole_.problem().at(name).as_int();
        const auto fits = [&, problem = least](std::int64_t value) mutable {
          problem.set(name, value);
          return at(problem).buffer_bytes() <= most_bytes_ / names.size();
        };
        const auto sizes = std::views::iota(std::int64_t{1}, size + 1);
        const std::int64_t most = std::ranges::partition_point(sizes, fits) - sizes.begin();
        if (most == 0) return std::nullopt;
        if (most < size) found.set(name, with_remainder_of(size, most));
      }
      return is_usable(at(found)) ? std::optional(found) : std::nullopt;
    } catch (const InputError&) {
      return std::nullopt;  // such as a shape that is not whole
    }
  }

  bool is_usable(const Instance& excerpt) const {
    constexpr std::uint64_t most_runs = 1024;  // each is a copy of its own
    const std::vector<Argument> cut = excerpt.shared_arguments();
    for (std::size_t i = 0; i < cut.size(); ++i) {
      if (cut[i].present != arguments_[i].present) return false;
      if (!cut[i].present) continue;
      const Shape &before = arguments_[i].buffer().shape, &after = cut[i].buffer().shape;
      if (!std::ranges::equal(after, before, std::less_equal()) || cut[i].buffer().bytes() == 0 ||
          element_count({after.begin(), after.begin() + static_cast<std::ptrdiff_t>(last_cut_axis(
                                                            before, after))}) > most_runs)
        return false;
    }
    return excerpt.buffer_bytes() <= most_bytes_ && excerpt.baseline() == whole_.baseline() &&
           !misfits(excerpt, excerpt.baseline());
  }

  const Instance& whole_;
  const std::vector<Argument> arguments_ = whole_.shared_arguments();
  const std::uint64_t most_bytes_ = most_bytes_of_excerpt(whole_.device());
};

void read_runs(Device& device, std::span<std::byte> to, Address from, std::uint64_t whole_bytes,
               std::span<const std::uint64_t> whole, std::span<const std::uint64_t> cut,
               std::size_t outer_axes) {
  if (outer_axes == 0) return device.download(to, from);
  const std::uint64_t step = to.size() / cut.front(), stride = whole_bytes / whole.front();
  for (std::uint64_t i = 0; i < cut.front(); ++i) {
    read_runs(device, to.subspan(i * step, step), from + i * stride, stride, whole.subspan(1),
              cut.subspan(1), outer_axes - 1);
  }
}

}  // namespace

bool reads_integers(const Instance& instance) {
  return std::ranges::any_of(instance.shared_arguments(), [](const Argument& each) {
    return each.present && !each.has_role(Role::out) && !each.buffer().type.is_floating() &&
           each.buffer().type.kind != NumberKind::boolean;
  });
}

bool wants_excerpt(const Instance& whole) {
  if (whole.device().is_host()) return too_large_for_host(whole).has_value();  // copies cost little
  return whole.buffer_bytes() > 2 * most_bytes_of_excerpt(whole.device());
}

std::optional<Problem> excerpt_of(const Instance& whole) {
  const bool needs_whole_outputs =
      std::ranges::any_of(whole.space().arguments, [](const spec::Argument& each) {
        return each.as<spec::Buffer>() &&
               (each.buffer().any_order || !each.buffer().compare_shape.empty());
      });
  return needs_whole_outputs ? std::nullopt : Cutter(whole).find();
}

GivenData::Contents read_excerpt(Device& device, const Instance& whole, const LentArrays& lent,
                                 const Problem& excerpt) {
  const std::vector<Argument> own = whole.shared_arguments();
  const std::vector<Argument> wanted =
      Instance(whole.shared_bundle(), excerpt, whole.device()).shared_arguments();
  GivenData::Contents contents;
  std::uint64_t index_bytes = 0;
  bool moves_indices = false;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (!own[i].present || !lent.contains(own[i].name)) continue;
    const arg::Buffer &buffer = own[i].buffer(), &cut = wanted[i].buffer();
    const auto read = std::make_shared<Bytes>(cut.bytes());
    read_runs(device, *read, lent.at(own[i].name), buffer.bytes(), buffer.shape, cut.shape,
              last_cut_axis(buffer.shape, cut.shape));
    std::shared_ptr<const Bytes>& content = contents[own[i].name] = read;
    if (!buffer.type.may_be_index()) continue;
    content = with_indices_in_bounds(content, buffer.type.scalar(), own, wanted);
    moves_indices |= content != read;
    index_bytes += buffer.bytes();
  }
  // The work of a sparse matrix or a graph lies in how its indices are spread.
  if (moves_indices && index_bytes > most_bytes_of_excerpt(whole.device()) / 4)
    throw Error("its indices would have to move");
  return contents;
}

}  // namespace varitune
