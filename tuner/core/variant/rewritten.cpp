#include "core/variant/rewritten.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include <varitune/error.hpp>

namespace varitune {
namespace {

ptx::Geometry geometry_of(const Rewrites& r) {
  const auto whole = [](int value) { return static_cast<std::uint32_t>(value); };
  const bool remaps = r.block_x > 0 || r.block_y > 0;
  return {r.swap != 0,
          whole(remaps ? std::max(r.block_x, 1) : 0),
          whole(remaps ? std::max(r.block_y, 1) : 0),
          whole(r.coarsen_x),
          whole(r.coarsen_y),
          r.adjacent_x != 0,
          r.adjacent_y != 0,
          whole(r.turns)};
}

class StepRewriter {
 public:
  StepRewriter(Variant& variant, const Space& space, Step& step)
      : variant_(variant), space_(space), step_(step) {}

  void apply(const Rewrites& asked) {
    Program::Rewrite rewrite{step_.entry,
                             as_extent(step_.block),
                             {.geometry = geometry_of(asked),
                              .separate = asked.restricted != 0,
                              .unroll = static_cast<std::uint32_t>(asked.unroll),
                              .pad = static_cast<std::uint32_t>(asked.pad),
                              .load_hint = static_cast<ptx::LoadHint>(asked.load_cache),
                              .store_hint = static_cast<ptx::StoreHint>(asked.store_cache),
                              .resident_blocks = static_cast<std::uint32_t>(asked.bounds),
                              .tables = asked.tables != 0,
                              .approximate = asked.fast_math != 0}};
    for (std::size_t parameter = 0; parameter < step_.arguments.size(); ++parameter) {
      add_pointers(rewrite, parameter, asked.alignment != 0);
      if (asked.constants > 0) fix_scalars(rewrite.options, parameter, asked.constants);
    }
    if (asked.constants > 0 && !is_varying(space_, "grid"))
      rewrite.options.fixed_grid = as_extent(step_.grid(1));
    variant_.assumed.problem |= asked.constants > 0;
    variant_.assumed.separate |= asked.restricted != 0;
    variant_.assumed.aligned |= asked.alignment != 0;
    std::vector<std::string>& options = variant_.program.options;
    if (asked.fast_math && std::ranges::count(options, "--use_fast_math") == 0)
      options.emplace_back("--use_fast_math");
    move_threads(rewrite.options.geometry);
    variant_.program.rewrites.push_back(std::move(rewrite));
  }

 private:
  void add_pointers(Program::Rewrite& rewrite, std::size_t parameter, bool aligned) const {
    for (const auto [offset, target] : variant_.arguments[step_.arguments[parameter]].pointers) {
      if (!variant_.arguments[target].as<arg::Buffer>()) continue;
      const ptx::Field& field =
          rewrite.pointers.emplace_back(ptx::Field{parameter, offset, sizeof(std::uint64_t)});
      const spec::Argument& buffer = space_.arguments[target];
      if (aligned && (may_need_alignment(buffer) || buffer.has_role(Role::scratch)))
        rewrite.options.aligned.push_back(field);
    }
  }

  void fix_scalars(ptx::Options& options, std::size_t parameter, int which) {
    const std::size_t index = step_.arguments[parameter];
    const Argument& argument = variant_.arguments[index];
    const auto fix = [&](std::size_t offset, ElementType type) {
      if (type.is_floating() && which == Rewrites::integers) return false;
      ptx::Constant& constant =
          options.constants.emplace_back(ptx::Constant{{parameter, offset, type.scalar_bytes}});
      std::memcpy(&constant.bits, &argument.value[offset], type.scalar_bytes);
      return true;
    };
    const auto* own = argument.as<arg::Scalar>();
    if (own && own->type.lanes == 1 && (argument.tuned || index >= space_.arguments.size()))
      fix(0, own->type);  // the library passes it
    for (const FreeScalar& scalar : scalars_) {
      if (scalar.argument != index || is_varying(space_, scalar.name)) continue;
      // A need is tested by value, which does not tell the two zeros apart, nor hold for a NaN.
      const Value value = scalar.type.decode(&argument.value[scalar.offset]);
      const bool is_testable = !value.is_real() || std::isnormal(value.as_double());
      if (is_testable && fix(scalar.offset, scalar.type))
        variant_.assumed.scalars.set(scalar.name, value);
    }
  }

  void move_threads(const ptx::Geometry& geometry) {
    const Dim3 authors = step_.grid(1);
    const auto [grid, block] = rewritten_extents(authors, step_.block, geometry);
    step_.geometry = geometry;
    step_.block = block;
    step_.grid = [fixed = grid](int) { return fixed; };
    for (int axis = 0; geometry.takes_grid() && axis < 2; ++axis) {
      const ElementType type{NumberKind::unsigned_integer, sizeof(std::uint32_t)};
      Argument extent{
          .name = "grid", .kind = arg::Scalar{type}, .tuned = true, .value = Bytes(type.size())};
      std::memcpy(extent.value.data(), &authors[axis], extent.value.size());
      step_.arguments.push_back(variant_.arguments.size());
      variant_.arguments.push_back(std::move(extent));
    }
  }

  Variant& variant_;
  const Space& space_;
  Step& step_;
  const std::vector<FreeScalar> scalars_ = callers_scalars(space_, variant_);
};

}  // namespace

ptx::Extent as_extent(const Dim3& extents) {
  const auto narrow = [&](int axis) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(extents[axis], UINT32_MAX));
  };
  return {narrow(0), narrow(1), narrow(2)};
}

bool is_varying(const Space& space, const std::string& name) {
  return std::ranges::any_of(space.varying, [&](const std::string& listed) {
    return name == listed || name.starts_with(listed + '.') || name.starts_with(listed + '[');
  });
}

std::optional<std::string> why_not_rewritable(const Variant& variant, const Step& step) {
  if (!step.clear.empty()) return "it launches no kernel";
  if (step.cooperative || step.overlap || volume(step.cluster) > 1)
    return "its launch is cooperative, overlaps another, or has clusters";
  if (step.grid(1) != step.grid(2)) return "its grid follows its occupancy";
  const auto shares_entry = [&](const Step& other) {
    return other.clear.empty() && other.entry == step.entry;
  };
  if (std::ranges::count_if(variant.steps, shares_entry) > 1) return "several steps launch it";
  return std::nullopt;
}

bool passes_a_buffer_twice(const Variant& variant, const Step& step) {
  std::set<std::size_t> seen;
  return std::ranges::any_of(step.arguments, [&](std::size_t index) {
    return std::ranges::any_of(variant.arguments[index].pointers,
                               [&](const Argument::Pointer& pointer) {
                                 return !seen.insert(pointer.argument).second &&
                                        !variant.arguments[pointer.argument].has_role(Role::in);
                               });
  });
}

void apply_rewrites(Variant& variant, const Space& space, const Configuration& configuration) {
  const std::vector<Rewrites> asked = rewrites_in(configuration);
  for (Step& step : variant.steps) {
    if (step.listed >= asked.size() || asked[step.listed] == Rewrites{}) continue;
    std::optional<std::string> reason = why_not_rewritable(variant, step);
    if (asked[step.listed].restricted && passes_a_buffer_twice(variant, step))
      reason = "it is passed one buffer twice";
    if (reason) {
      throw InputError(fmt::format("{}: this step cannot be rewritten so, since {}",
                                   space.launch.steps[step.listed].place, *reason));
    }
    StepRewriter(variant, space, step).apply(asked[step.listed]);
  }
}

std::pair<Dim3, Dim3> rewritten_extents(const Dim3& grid, const Dim3& block,
                                        const ptx::Geometry& geometry) {
  if (!geometry.changes() || std::ranges::count(grid, 0) > 0) return {grid, block};
  const auto real = ptx::rewritten_launch({as_extent(grid), as_extent(block)}, geometry);
  if (!real) return {{UINT32_MAX, 1, 1}, block};
  return {{real->grid.x, real->grid.y, grid[2]}, {real->block.x, real->block.y, real->block.z}};
}

}  // namespace varitune
