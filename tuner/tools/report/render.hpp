// The formats of a report. docs/reports.md describes each.
#pragma once

#include "tools/report/facts.hpp"

namespace varitune::report {

std::string render_html(const Facts& facts);
std::string render_markdown(const Facts& facts);
std::string render_csv(const Facts& facts);
std::string render_json(const Facts& facts);

using Renderer = std::string (*)(const Facts&);

/// By the file's extension. Throws InputError.
Renderer renderer_for(const Path& file);

/// The document of `render_json` without its trials.
Json summary_json(const Facts& facts);

}  // namespace varitune::report
