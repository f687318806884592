// An explanation for a terminal.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/support/text.hpp"
#include "tune/explain/rules/explain.hpp"

namespace varitune {
namespace {

std::string wrapped(std::string_view text, std::size_t indent) {
  constexpr std::size_t width = 96;
  std::string lines(indent, ' ');
  std::size_t column = indent;
  for (const std::string_view word : split(text, ' ')) {
    if (column > indent && column + 1 + word.size() > width) {
      lines.append("\n").append(column = indent, ' ');
    }
    if (column > indent) lines += ' ', ++column;
    lines += word;
    column += word.size();
  }
  return lines + '\n';
}

std::string format_amount(double amount, std::string_view unit) {
  amount = std::clamp(amount, 0.0, 1e18);
  if (amount == 0) return unit == "share" ? "0%" : "0";
  if (unit == "share") return format_share(amount);
  if (unit == "us") return format_time(amount);
  if (unit == "bytes") return format_bytes(std::llround(amount));
  if (amount >= 999.5e6) return fmt::format("{:.1f} billion", amount / 1e9);
  if (amount >= 1e6) return fmt::format("{:.3g} million", amount / 1e6);
  return amount < 100 ? fmt::format("{:.3g}", amount) : format_count(std::llround(amount));
}

/// All of them, where none differs.
Configuration differing_values(const Configuration& one, const Configuration& other) {
  Configuration differing;
  for (const auto& [name, value] : one) {
    const Value* theirs = other.find(name);
    if (theirs == nullptr || !(*theirs == value)) differing.set(name, value);
  }
  return differing.empty() ? one : differing;
}

std::string both_amounts(const Explanation& about, double slower, double faster,
                         std::string_view unit) {
  return format_amount(slower, unit) +
         (about.alone ? "" : " against " + format_amount(faster, unit));
}

std::string cause_text(const Explanation& about, const Explanation::Cause& cause) {
  std::string text = '\n' + cause.cause;
  if (!cause.step.empty()) text += " in " + cause.step;
  if (cause.time_us > 0) {
    const double gap_us = about.slower.timing.time_us - about.faster.timing.time_us;
    text += fmt::format(", about {} of {}", format_share(cause.time_us / gap_us),
                        about.alone ? "its time" : "the gap");
  }
  text += '\n' + wrapped(cause.text, 2);
  for (const Explanation::Evidence& row : cause.evidence)
    text += fmt::format("    {}: {}\n", row.name,
                        both_amounts(about, row.slower, row.faster, row.unit));
  for (const Explanation::Line& line : cause.lines) {
    text += fmt::format(
        "  {}:{}{}: {}\n", line.file, line.line,
        line.share > 0 && cause.lines.size() > 1 ? " (" + format_share(line.share) + ')' : "",
        trim(line.text));
    std::vector<std::string> calls;
    calls.reserve(line.chain.size());
    for (const auto& [file, number] : line.chain)
      calls.push_back(fmt::format("{}:{}", file.substr(file.rfind('/') + 1), number));
    if (!calls.empty()) text += wrapped("by way of " + join(calls, " > "), 4);
  }
  if (!cause.advice.empty()) text += wrapped("Try: " + cause.advice, 2);
  for (const Explanation::Experiment& rewrite : cause.tried) text += wrapped(rewrite.text, 2);
  return text;
}

}  // namespace

std::string Explanation::text() const {
  std::string text =
      fmt::format("On {}{}{}:\n", device, problem.empty() ? "" : ", at ", problem.text(" "));
  const auto side = [&](const char* label, const Profile& profile, const Configuration& values) {
    text += fmt::format("  {:6} {:>9}  {}\n", label, format_time(profile.timing.time_us),
                        values.text(" "));
  };
  side(alone ? "time" : "slower", slower, slower.parameters);
  if (!alone) {
    side("faster", faster, differing_values(faster.parameters, slower.parameters));
    text += fmt::format("  ratio  {:>9}\n", format_ratio(ratio));
  }
  if (!steps.empty()) text += '\n';
  for (const Step& step : steps)
    text += fmt::format("{}: {}\n", step.entry,
                        both_amounts(*this, step.slower_us, step.faster_us, "us"));
  for (const Cause& cause : causes) text += cause_text(*this, cause);
  text += '\n';
  for (const Experiment& experiment : experiments) text += wrapped(experiment.text, 0);
  return printable(text + wrapped(limit, 0));
}

}  // namespace varitune
