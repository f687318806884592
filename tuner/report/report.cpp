#include "report/report.hpp"

#include <varitune/error.hpp>

#include "report/render.hpp"
#include "support/text.hpp"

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

void write_report(const ReportRequest& request, const Path& file, const Warn& warn) {
  const report::Renderer render = report::renderer_for(file);
  write_file(file, render(report::gather_facts(request, warn)));
}

}  // namespace varitune
