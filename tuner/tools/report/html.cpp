// Fills page/page.html with its style, its scripts and the facts, which the scripts lay out.
#include <fmt/format.h>

#include <iterator>
#include <nlohmann/json.hpp>

#include "core/support/resources.hpp"
#include "tools/report/render.hpp"

namespace varitune {
EmbeddedFiles report_page_files();
}

namespace varitune::report {
namespace {

/// Scripts hold numbers as doubles, which would round a 64-bit value.
void spell_large_integers(Json& json) {
  if (json.is_number_integer() && std::abs(json.get<double>()) >= 0x1p53) json = dump(json);
  if (!json.is_structured()) return;
  for (Json& part : json) spell_large_integers(part);
}

/// With no `<`, so that no text can end the script element that it stands in.
void append_json(Json json, std::string& page) {
  spell_large_integers(json);
  for (const char c : dump(json)) {
    if (c == '<')
      page += "\\u003c";
    else
      page += c;
  }
}

/// The numbers of a row, in the order that page/trials.js names them.
void append_row(const Row& row, std::size_t columns, Index method, std::string& page) {
  const Resources used = row.resources.value_or(Resources{});
  const int flags = int{row.validated} | int{row.stale} << 1 | int{row.retimed} << 2 |
                    int{row.wins && !row.stale} << 3;
  fmt::format_to(std::back_inserter(page), "[{},{},{},{},{},{},{},{},{},{},{}", row.problem,
                 static_cast<int>(row.status), flags, row.message, method, row.timing.time_us,
                 row.timing.spread_us, used.registers, used.shared_bytes, used.local_bytes,
                 used.occupancy);
  for (Index column = 0; column < columns; ++column) {
    page += ',' + std::to_string(static_cast<std::int32_t>(row.value(column)));
  }
  page += ']';
}

void append_table(const TrialTable& table, std::string& page) {
  Pool<std::string> methods;
  page += R"({"rows":[)";
  for (const Row& row : table.rows) {
    if (&row != table.rows.data()) page += ',';
    const std::string method = row.ok() ? row.timing.method() : "";
    append_row(row, table.columns.size(), methods.add(method, method), page);
  }
  Json columns = Json::array();
  for (const Column& column : table.columns) {
    Json typed = Json::array();  // as --only takes them
    for (const Value& value : column.values) typed.push_back(value.quoted_text());
    columns.push_back({{"name", column.name}, {"values", column.values}, {"typed", typed}});
  }
  page += R"(],"lists":)";
  append_json({{"columns", columns},
               {"problems", table.problems.items()},
               {"statuses", status_names},
               {"methods", methods.items()},
               {"messages", table.messages.items()}},
              page);
  page += '}';
}

/// An element for each table, so that the page parses only those that are looked at.
void append_tables(const Facts& facts, std::string& page) {
  for (std::size_t device = 0; device < facts.devices.size(); ++device) {
    const auto& studies = facts.devices[device].studies;
    for (std::size_t space = 0; space < studies.size(); ++space) {
      page += fmt::format(R"(<script type="application/json" id="trials-{}-{}">)", device, space);
      append_table(studies[space]->table, page);
      page += "</script>\n";
    }
  }
}

}  // namespace

std::string render_html(const Facts& facts) {
  std::string_view rest = resource(report_page_files(), "page.html");
  std::string page;
  for (std::size_t open; (open = rest.find("{{")) != std::string_view::npos;) {
    const std::size_t close = rest.find("}}", open);
    const std::string_view slot = rest.substr(open + 2, close - open - 2);
    page += rest.substr(0, open);
    if (slot == "facts")
      append_json(summary_json(facts), page);
    else if (slot == "trials")
      append_tables(facts, page);
    else
      page += resource(report_page_files(), slot);
    rest.remove_prefix(close + 2);
  }
  page += rest;
  return page;
}

}  // namespace varitune::report
