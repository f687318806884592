// Winners as a C++ header that includes nothing.
#include <fmt/format.h>

#include "core/support/text.hpp"
#include "tools/formats/export/export.hpp"
#include "tools/formats/export/header_choice.hpp"

namespace varitune {
namespace {

constexpr std::string_view layout =
    R"(// The fastest configurations of {name}, from `tune export --format header`.
#pragma once

namespace {space} {{

{problem}
{parameters}
struct Winner {{
  const char* device;
  int arch;
  Problem problem;
  Parameters parameters;
  double time_us;
  bool validated;
}};

constexpr Winner winners[] = {{
{rows}}};

constexpr int winner_count = {count};

{choice}
}}  // namespace {space}
)";

}  // namespace

std::string winners_header(const ExportedWinners& exported) {
  const std::vector<Winners>& devices = exported.offered;
  cxx::Record problem, parameters;
  for (const Winners& winners : devices) {
    for (const Result& result : winners.results) {
      problem.cover(result.problem);
      parameters.cover(result.ranking.front().parameters);
    }
  }
  const std::string choice = choice_function(exported, problem, parameters);
  std::vector<std::string> rows;
  for (const Winners& winners : devices) {
    for (const Result& result : winners.results) {
      const Finalist& best = result.ranking.front();
      rows.push_back(fmt::format("    {{{}, {},\n     {},\n     {},\n     {}, {}}},\n",
                                 string_literal(winners.device.name), winners.device.arch,
                                 problem.initializer(result.problem),
                                 parameters.initializer(best.parameters),
                                 Value(best.timing.time_us).text(), result.validated));
    }
  }
  const std::string& name = devices.front().space.name;
  return fmt::format(layout, fmt::arg("name", string_literal(name)),
                     fmt::arg("space", cxx::identifier("tuned_" + name)),
                     fmt::arg("problem", problem.definition("Problem")),
                     fmt::arg("parameters", parameters.definition("Parameters")),
                     fmt::arg("choice", choice),
                     fmt::arg("rows", rows.empty() ? "    {},\n" : join(rows, "")),
                     fmt::arg("count", rows.size()));
}

}  // namespace varitune
