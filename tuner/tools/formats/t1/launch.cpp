// Blocks and grids, on which the two dialects have nothing in common.
#include <fmt/format.h>

#include <array>

#include "core/support/text.hpp"
#include "tools/formats/t1/draft.hpp"

namespace varitune::t1 {
namespace {

constexpr std::array<std::string_view, 3> axes = {"X", "Y", "Z"};

/// "block_size_x".
std::string on_axis(std::string_view stem, std::size_t axis) {
  return fmt::format("{}_{}", stem, to_lower(axes[axis]));
}

void set_extent(const char* part, std::size_t axis, const std::string& text, const Entry& origin,
                Draft& draft) {
  draft.space["launch"][part][axis] = as_json(text);
  draft.trace(fmt::format("launch.{}[{}]", part, axis), origin);
}

void add_ktt_launch(const Entry& kernel, Draft& draft) {
  const auto size_type = kernel.find("GlobalSizeType");
  const bool counts_threads =
      size_type && size_type->word({"CUDA", "OpenCL", "Vulkan"}) == "OpenCL";
  const Entry local = kernel.at("LocalSize");
  const Entry global = kernel.at("GlobalSize");
  draft.expect_keys(local, {"X", "Y", "Z"});
  draft.expect_keys(global, {"X", "Y", "Z"});
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const auto extent = [&](const Entry& sizes) {
      const auto size = axis == 0 ? sizes.at("X") : sizes.find(axes[axis]);
      return size ? replace_names(size->expression(), {{"defaultSize", "1"}}) : "1";
    };
    const std::string block = extent(local);
    std::string grid = extent(global);
    if (counts_threads && block != "1") grid = operand(grid) + " // " + operand(block);
    set_extent("block", axis, block, local, draft);
    set_extent("grid", axis, grid, global, draft);
  }
}

/// Plain sizes become the space's problem. A size that depends on parameters cannot.
std::vector<std::string> add_problem(const Entry& problem_size, Draft& draft) {
  std::vector<std::string> sizes;
  bool all_plain = true;
  for (const Entry& size : problem_size.one_or_more()) {
    sizes.push_back(truncated(size.expression()));
    all_plain = all_plain && as_json(sizes.back()).is_number();
  }
  if (sizes.empty() || sizes.size() > axes.size())
    problem_size.refuse("expected one to three sizes");
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (all_plain) {
      draft.space["problems"][0][on_axis("problem_size", axis)] = as_json(sizes[axis]);
      sizes[axis] = on_axis("problem_size", axis);
    }
    draft.problem_size[fmt::format("ProblemSize[{}]", axis)] = operand(sizes[axis]);
  }
  draft.problem_size["ProblemSize"] =
      problem_size.json().is_array() ? "[" + join(sizes, ", ") + "]" : operand(sizes[0]);
  draft.trace("problems", problem_size);
  return sizes;
}

std::optional<std::string> block_parameter(std::size_t axis, const Draft& draft) {
  for (const auto& parameter : draft.value_lists) {
    if (to_lower(parameter.first) == on_axis("block_size", axis)) return parameter.first;
  }
  return std::nullopt;
}

void add_macro(const std::string& name, const std::string& text, const Entry& origin,
               Draft& draft) {
  if (draft.value_lists.contains(name)) return;
  draft.space["defines"][name] = as_json(text);
  draft.trace("defines." + name, origin);
}

void add_kernel_tuner_launch(const Entry& kernel, Draft& draft) {
  const Entry problem_size = kernel.at("ProblemSize");
  const std::vector<std::string> sizes = add_problem(problem_size, draft);
  add_macro("kernel_tuner", "1", kernel, draft);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::optional<std::string> parameter = block_parameter(axis, draft);
    const std::string block = parameter.value_or(axis == 0 ? "256" : "1");
    if (!parameter) add_macro(on_axis("block_size", axis), block, kernel, draft);
    set_extent("block", axis, block, kernel, draft);

    const auto given = kernel.find(fmt::format("GridDiv{}", axes[axis]));
    std::vector<std::string> divisors;
    for (const Entry& divisor : given ? given->one_or_more() : std::vector<Entry>()) {
      divisors.push_back(operand(truncated(divisor.expression())));
    }
    // Kernel Tuner divides by 1, not by its default block of 256, where no parameter sets the
    // block.
    if (divisors.empty() && parameter) divisors.push_back(block);
    std::string grid = axis < sizes.size() ? sizes[axis] : "1";
    if (!divisors.empty()) grid = fmt::format("ceil_div({}, {})", grid, join(divisors, " * "));
    add_macro(on_axis("grid_size", axis), grid, given.value_or(problem_size), draft);
    set_extent("grid", axis, grid, given.value_or(problem_size), draft);
  }
}

}  // namespace

void add_launch(const Entry& kernel, Draft& draft) {
  draft.trace("launch", kernel);
  if (draft.dialect == Dialect::ktt) {
    add_ktt_launch(kernel, draft);
  } else {
    add_kernel_tuner_launch(kernel, draft);
  }
  if (const auto shared = kernel.find("SharedMemory"); shared && shared->expression() != "0") {
    draft.space["launch"]["shared_bytes"] = as_json(shared->expression());
    draft.trace("launch.shared_bytes", *shared);
  }
}

}  // namespace varitune::t1
