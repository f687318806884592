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

std::string cause_text(const Explanation::Cause& cause, double gap_us) {
  std::string text = '\n' + cause.cause;
  if (!cause.step.empty()) text += " in " + cause.step;
  if (cause.time_us > 0)
    text += fmt::format(", about {} of the gap", format_share(cause.time_us / gap_us));
  text += '\n' + wrapped(cause.text, 2);
  for (const Explanation::Evidence& row : cause.evidence) {
    text += fmt::format("    {}: {} against {}\n", row.name, format_amount(row.slower, row.unit),
                        format_amount(row.faster, row.unit));
  }
  for (const Explanation::Line& line : cause.lines) {
    text += fmt::format(
        "  {}:{}{}: {}\n", line.file, line.line,
        line.share > 0 && cause.lines.size() > 1 ? " (" + format_share(line.share) + ')' : "",
        trim(line.text));
  }
  return text + wrapped("Try: " + cause.advice, 2);
}

}  // namespace

std::string Explanation::text() const {
  std::string text =
      fmt::format("On {}{}{}:\n", device, problem.empty() ? "" : ", at ", problem.text(" "));
  text +=
      fmt::format("  slower {:>9}  {}\n  faster {:>9}  {}\n", format_time(slower.timing.time_us),
                  slower.parameters.text(" "), format_time(faster.timing.time_us),
                  differing_values(faster.parameters, slower.parameters).text(" "));
  text += fmt::format("  ratio  {:>9}\n", format_ratio(ratio));
  if (!steps.empty()) text += '\n';
  for (const Step& step : steps) {
    text += fmt::format("{}: {} against {}\n", step.entry, format_amount(step.slower_us, "us"),
                        format_amount(step.faster_us, "us"));
  }
  for (const Cause& cause : causes)
    text += cause_text(cause, slower.timing.time_us - faster.timing.time_us);
  text += '\n';
  for (const Experiment& experiment : experiments) text += wrapped(experiment.text, 0);
  return printable(text + wrapped(limit, 0));
}

}  // namespace varitune
