#include "tools/report/report.hpp"

#include <varitune/error.hpp>

#include <algorithm>
#include "core/support/text.hpp"
#include "tools/report/render.hpp"

namespace varitune {

report::Renderer report::renderer_for(const Path& file) {
  const std::string extension = to_lower(file.extension().string());
  if (extension == ".html" || extension == ".htm") return render_html;
  if (extension == ".md") return render_markdown;
  if (extension == ".csv") return render_csv;
  if (extension == ".json") return render_json;
  throw InputError(file.string() + ": a report's name must end in .html, .md, .csv or .json");
}

void check_report_file(const Path& file) { report::renderer_for(file); }

std::vector<Unexplained> find_unexplained(const ReportRequest& request) {
  std::vector<Unexplained> all;
  const report::Facts facts = report::gather_facts(request, {});
  for (const report::DeviceFacts& device : facts.devices) {
    for (const auto& study : device.studies) {
      for (const report::ProblemFacts& problem : study->problems) {
        if (device.info.is_host() || problem.stale) continue;
        auto pairs = pairs_worth_explaining(*study, problem);
        std::erase_if(pairs, [&](const auto& pair) {
          return std::ranges::any_of(problem.explanations, [&](const Explanation& stored) {
            return compares(stored, pair.first, pair.second);
          });
        });
        if (!pairs.empty()) all.push_back({device.info.name, problem.problem, std::move(pairs)});
      }
    }
  }
  return all;
}

void write_report(const ReportRequest& request, const Path& file, const Warn& warn) {
  const report::Renderer render = report::renderer_for(file);
  write_file(file, render(report::gather_facts(request, warn)));
}

}  // namespace varitune
