#include "tune/loop/usage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include "core/source/plain_defines.hpp"
#include "core/space/automatic.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

std::string as_dim3(const Dim3& extents) {
  if (extents[1] == 1 && extents[2] == 1) return std::to_string(extents[0]);
  return fmt::format("dim3({})",
                     fmt::join(extents.begin(), extents.end() - (extents[2] == 1), ", "));
}

std::string as_flag(const Program::Macro& macro) {
  const bool is_plain = macro.value.find_first_of(" <>()*&|;$\"") == std::string::npos;
  return fmt::format(fmt::runtime(is_plain ? "-D{}={}" : "'-D{}={}'"), macro.name, macro.value);
}

std::string names_of(const Variant& variant, const std::vector<std::size_t>& arguments) {
  std::vector<std::string> names;
  names.reserve(arguments.size());
  for (const std::size_t each : arguments) names.push_back(variant.arguments[each].name);
  return join(names, ", ");
}

/// Nothing where a launch takes more than `<<<...>>>` can say. `shared_bytes` has the static ones
/// too.
std::optional<std::string> by_hand(const Instance& instance, const Variant& variant,
                                   std::uint64_t shared_bytes) {
  std::string text;
  std::string flags;
  const auto places = overridden_defines(*instance.bundle().sources, instance.space());
  for (const Program::Macro& macro : variant.program.macros) {
    if (const auto place = places.find(macro.name); place != places.end()) {
      text += fmt::format("  set in the source, at {}: #define {} {}\n", place->second, macro.name,
                          macro.value);
    } else {
      flags += ' ' + as_flag(macro);
    }
  }
  if (!flags.empty()) text += fmt::format("  compile with{}\n", flags);
  for (const Step& step : variant.steps) {
    if (!step.clear.empty()) {
      text += fmt::format("  zero {}\n", names_of(variant, step.clear));
      continue;
    }
    const Dim3 grid = step.grid(1);
    if (step.cooperative || step.overlap || volume(step.cluster) > 1 || grid != step.grid(2))
      return std::nullopt;
    if (volume(grid) == 0) continue;
    constexpr std::uint64_t without_asking = 48 << 10;
    if (step.shared_bytes > 0 && std::max(step.shared_bytes, shared_bytes) > without_asking) {
      text += fmt::format(
          "  cudaFuncSetAttribute({}, cudaFuncAttributeMaxDynamicSharedMemorySize, {});\n",
          variant.program.entries[step.entry], step.shared_bytes);
    }
    text += fmt::format("  {}<<<{}, {}{}>>>({});\n", variant.program.entries[step.entry],
                        as_dim3(grid), as_dim3(step.block),
                        step.shared_bytes > 0 ? fmt::format(", {}", step.shared_bytes) : "",
                        names_of(variant, step.arguments));
  }
  return text;
}

std::string through_library(const Instance& instance) {
  std::vector<std::string> values;
  for (const auto& [name, value] : instance.problem()) {
    values.push_back(fmt::format("{{\"{}\", {}}}", name,
                                 value.is_string() ? string_literal(value.text()) : value.text()));
  }
  return fmt::format(
      "  const varitune::Kernel kernel({});\n  kernel.prepare({{{}}}).launch(stream, ...);\n",
      string_literal(instance.space().file), join(values, ", "));
}

}  // namespace

std::string describe_usage(const Instance& instance, const Finalist& finalist) {
  std::optional<std::string> own =
      by_hand(instance, instance.variant(own_parameters(finalist.parameters)),
              finalist.resources.shared_bytes);
  if (!own) return through_library(instance);
  if (is_rewritten(finalist.parameters)) *own += "  and then make the changes above.\n";
  const bool is_baseline = finalist.parameters == instance.baseline();
  if (const auto needs = finalist.needs.describe(); !needs.empty())
    *own += fmt::format("  This is right only with: {}.\n", join(needs, ", "));
  if (finalist.needs.probed && !is_baseline) {
    std::vector<std::string> limits = finalist.needs.describe_checked(instance.problem());
    limits.emplace_back("outputs that overlap no other buffer");
    if (!instance.device().is_host())
      limits.push_back(fmt::format("sm_{}", instance.device().arch));
    *own += fmt::format("  Use it only where it was checked: {}.\n", join(limits, ", "));
  }
  return *own + "or let the library choose at run time:\n" + through_library(instance);
}

}  // namespace varitune
