#include "tools/speedup/speedup_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/store/explanations.hpp"
#include "core/store/serialise.hpp"
#include "core/support/text.hpp"

namespace varitune::speedup {
namespace {

double gain_of(const KernelOutcome& kernel) {
  return kernel.after_us > 0 ? kernel.before_us / kernel.after_us : 1;
}

std::string gain_text(const KernelOutcome& kernel) {
  return kernel.left.empty() ? format_ratio(gain_of(kernel)) : "-";
}

std::vector<std::string> remarks_on(const KernelOutcome& kernel) {
  if (kernel.left.empty()) return kernel.done;
  std::vector remarks{"left as it is: " + kernel.left};
  if (!kernel.held_back || kernel.held_back->causes.front().cause == "unknown") return remarks;
  const Explanation::Cause& first = kernel.held_back->causes.front();
  remarks.insert(remarks.end(), {first.text, "Try: " + first.advice, kernel.held_back->limit});
  return remarks;
}

std::string total_text(const ProgramOutcome& outcome) {
  const auto& [before, after] = std::pair(outcome.before, outcome.after);
  if (std::ranges::none_of(outcome.kernels,
                           [](const KernelOutcome& each) { return each.left.empty(); }))
    return fmt::format("Nothing was made faster. Kernels take {} of a run of {:.2f} s on {}.",
                       format_time(before.kernel_us), before.wall_s, outcome.device);
  const double start_up_us = outcome.needs_cupti ? 20'000 : 8000;  // typical for a brief program
  return fmt::format(
      "Kernels take {} instead of {} on {}: {}. The whole run takes {:.2f} s instead of {:.2f} "
      "s.{}",
      format_time(after.kernel_us), format_time(before.kernel_us), outcome.device,
      format_ratio(before.kernel_us / after.kernel_us), after.wall_s, before.wall_s,
      before.kernel_us - after.kernel_us < start_up_us
          ? "\n`tune run` takes longer to start than this input saves, so only longer runs gain."
          : "");
}

std::string html(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text))
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  return escaped;
}

constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Varitune speed-up</title>
<style>
:root { color-scheme: light dark; }
body { max-width: 1100px; margin: 24px auto; padding: 0 20px; font: 14px/1.45 system-ui, sans-serif; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 8px; border-bottom: 1px solid #8884; text-align: right; vertical-align: top; white-space: nowrap; }
:is(th, td):is(:first-child, :last-child) { text-align: left; white-space: normal; }
h1, td:first-child { overflow-wrap: anywhere; }
</style>
)";

}  // namespace

std::string outcome_text(const ProgramOutcome& outcome) {
  constexpr std::size_t most_rows = 16;
  const std::size_t rows = std::min(outcome.kernels.size(), most_rows);
  std::size_t width = 6;
  for (std::size_t i = 0; i < rows; ++i)
    width = std::clamp<std::size_t>(outcome.kernels[i].name.size(), width, 60);
  constexpr std::string_view row = "{:{}}  {:>6}  {:>9}  {:>9}  {:>6}\n";
  std::string text = fmt::format(row, "Kernel", width, "Share", "Launches", "Time", "Gain");
  for (std::size_t i = 0; i < rows; ++i) {
    const KernelOutcome& kernel = outcome.kernels[i];
    text += fmt::format(row, kernel.name, width, format_share(kernel.share),
                        format_count(kernel.launches), format_time(kernel.before_us),
                        gain_text(kernel));
    for (const std::string& remark : remarks_on(kernel)) text += "    " + remark + '\n';
  }
  if (rows < outcome.kernels.size())
    text += fmt::format("and {} more\n", outcome.kernels.size() - rows);
  return text + '\n' + total_text(outcome) + '\n';
}

std::string outcome_page(const ProgramOutcome& outcome) {
  std::string page = fmt::format(
      "{}<h1>{}</h1>\n<p>{}</"
      "p>\n<table>\n<tr><th>Kernel<th>Share<th>Launches<th>Before<th>After<th>Gain<th>What was "
      "done\n",
      page_start, html(outcome.command), html(total_text(outcome)));
  for (const KernelOutcome& kernel : outcome.kernels) {
    page += fmt::format(
        R"(<tr><td><code>{}</code><td>{} <meter value="{:.3f}"></meter><td>{}<td>{}<td>{}<td>{}<td>)",
        html(kernel.name), format_share(kernel.share), kernel.share, format_count(kernel.launches),
        format_time(kernel.before_us), format_time(kernel.after_us), gain_text(kernel));
    for (const std::string& remark : remarks_on(kernel)) page += "<div>" + html(remark) + "</div>";
    page += '\n';
  }
  return page + "</table>\n</html>\n";
}

Json outcome_json(const ProgramOutcome& outcome) {
  const auto times = [](const RunTimes& run) {
    return Json{{"kernel_us", run.kernel_us}, {"wall_s", run.wall_s}};
  };
  Json kernels = Json::array();
  for (const KernelOutcome& kernel : outcome.kernels) {
    kernels.push_back({{"name", kernel.name},
                       {"share", kernel.share},
                       {"launches", kernel.launches},
                       {"speedup", gain_of(kernel)},
                       {"parameters", kernel.parameters},
                       {"done", kernel.done},
                       {"left", kernel.left.empty() ? Json() : Json(kernel.left)},
                       {"held_back", kernel.held_back ? Json(*kernel.held_back) : Json()}});
  }
  return {{"format", 1},
          {"device", outcome.device},
          {"speedup", outcome.before.kernel_us / outcome.after.kernel_us},
          {"before", times(outcome.before)},
          {"after", times(outcome.after)},
          {"kernels", std::move(kernels)}};
}

}  // namespace varitune::speedup
