#include "tune/explain/quoting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/source/kernel_name.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

void quote(Explanation::Line& line, const Sources& sources) {
  constexpr std::size_t widest = 240;
  const std::vector<std::string_view> all = split(sources.at(line.file), '\n');
  const auto text = [&](int number) {
    return number < 1 || number > std::ssize(all) ? "" : all[number - 1].substr(0, widest);
  };
  line.before = text(line.line - 1);
  line.text = text(line.line);
  line.after = text(line.line + 1);
}

/// Nothing where the space came from no file.
std::optional<Explanation::Line> line_of(const Space& space, std::string_view key,
                                         const std::vector<Expression>& extents) {
  if (extents.empty() || !extents[0].place().starts_with(space.file + ':')) return std::nullopt;
  const std::string_view place = std::string_view(extents[0].place()).substr(space.file.size() + 1);
  Explanation::Line line{Path(space.file).filename()};
  if (std::from_chars(place.begin(), place.end(), line.line).ec != std::errc{}) return std::nullopt;
  std::vector<std::string> texts;
  std::ranges::transform(extents, std::back_inserter(texts), &Expression::text);
  line.text = fmt::format("{}: [{}]", key, join(texts, ", "));
  return line;
}

std::optional<Explanation::Line> line_of_launch(const Explanation::Cause& cause, const Space& space,
                                                const Variant& slower) {
  const bool is_grid = cause.cause == "too_few_blocks";
  if (!is_grid && cause.cause != "low_occupancy") return std::nullopt;
  for (const Step& step : slower.steps) {
    if (!step.clear.empty()) continue;
    const std::string& entry = slower.program.entries[step.entry];
    if (!cause.step.empty() && cause.step != kernel_name(entry)) continue;
    const spec::Step& stated = space.launch.steps[step.listed];
    return is_grid ? line_of(space, "grid", stated.grid) : line_of(space, "block", stated.block);
  }
  return std::nullopt;
}

}  // namespace

void quote_lines(Explanation& explanation, const Instance& instance) {
  const Variant slower = instance.variant(explanation.slower.parameters);
  for (Explanation::Cause& cause : explanation.causes) {
    for (Explanation::Line& line : cause.lines) quote(line, *instance.bundle().sources);
    if (auto line = line_of_launch(cause, instance.space(), slower))
      cause.lines.push_back(*std::move(line));
  }
}

}  // namespace varitune
