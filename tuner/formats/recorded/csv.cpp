// A table with a row for each configuration: its parameters, a time and optionally a status.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <varitune/error.hpp>

#include "formats/recorded/csv_table.hpp"
#include "formats/recorded/recorded.hpp"
#include "formats/recorded/rows.hpp"
#include "support/text.hpp"

namespace varitune {
namespace {

using recorded::CsvRow;
using recorded::CsvScanner;

/// The microseconds in the unit of a column named `time_ms`, `Time (us)` or the like. A bare `time`
/// is in milliseconds, as Kernel Tuner writes it.
std::optional<double> time_unit(std::string_view heading) {
  const std::string name = to_lower(heading);
  if (!name.starts_with("time") || name == "times") return std::nullopt;
  if (name == "time") return 1e3;
  std::string unit = name.substr(4);
  std::erase_if(unit, [](char c) {
    return std::string_view("_-/()[] \n").find(c) != std::string_view::npos;
  });
  return recorded::microseconds_in(unit);
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), to_lower(text)) != words.end();
}

bool is_blank(std::string_view cell) {
  return is_one_of(cell, {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "inf"});
}

/// What Kernel Tuner writes in the place of a time.
bool is_failure_word(std::string_view cell) { return cell.ends_with("Config"); }

/// A number with a point or a comma for decimals, and with or without groups of thousands.
std::optional<Value> parse_number(std::string text, char decimal) {
  for (const std::string_view space : {" ", "'", "’", "\u00A0", "\u202F"}) {
    for (std::size_t at = 0; (at = text.find(space, at)) != std::string::npos;) {
      text.replace(at, space.size(), 1, decimal == '.' ? ',' : '.');
    }
  }
  if (text.starts_with("−")) text.replace(0, std::string_view("−").size(), "-");
  if (text.starts_with('+')) text.erase(0, 1);
  const std::size_t whole = std::min(text.find(decimal), text.size());
  const auto groups = split(std::string_view(text).substr(0, whole), decimal == '.' ? ',' : '.');
  std::string plain;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const std::string_view group = groups[i];
    const std::size_t digits = group.size() - (group.starts_with('-') ? 1 : 0);
    const bool fits = i > 0 ? group.size() == 3 : digits >= 1 && digits <= 3 && group[0] != '0';
    if (groups.size() > 1 && !fits) return std::nullopt;
    plain += group;
  }
  if (whole < text.size()) plain += '.' + text.substr(whole + 1);
  Value value = Value::parse(plain);
  return value.is_real() || value.is_integer() ? std::optional(std::move(value)) : std::nullopt;
}

class CsvReader {
 public:
  CsvReader(std::string_view text, const std::string& file) : file_(file) {
    read_rows(find_header(text));
    decimal_ = find_decimal_mark();
  }

  Recording recording() const {
    Recording result;
    for (const std::size_t column : parameters_) result.parameters.push_back(header_.cells[column]);
    result.rows.reserve(rows_.size());
    for (const CsvRow& row : rows_) {
      Recording::Row& entry = result.rows.emplace_back();
      entry.values.reserve(parameters_.size());
      for (const std::size_t column : parameters_) entry.values.push_back(value(row, column));
      entry.time_us = time_us(row);
    }
    return result;
  }

 private:
  [[noreturn]] void fail(const CsvRow& row, const std::string& cause) const {
    throw InputError(fmt::format("{}:{}: {}", file_, row.line, cause));
  }

  /// The header is the first row with a time column and something else, under any separator.
  CsvScanner find_header(std::string_view text) {
    constexpr int most_title_rows = 50;
    std::optional<CsvScanner> found;
    for (const char separator : {',', ';', '\t', '|'}) {
      CsvScanner scanner(text, separator);
      for (int skipped = 0; skipped <= most_title_rows; ++skipped) {
        auto row = scanner.next();
        if (!row || (found && row->line >= header_.line)) break;
        const auto& cells = row->cells;
        const auto named = std::count_if(cells.begin(), cells.end(),
                                         [](const std::string& cell) { return !cell.empty(); });
        if (named < 2 || std::none_of(cells.begin(), cells.end(), time_unit)) continue;
        header_ = std::move(*row);
        found = scanner;
      }
    }
    if (!found) {
      throw InputError(fmt::format(
          "{}: found no header row that names the parameters and a time_ms or time_us column",
          file_));
    }
    assign_columns();
    return *found;
  }

  void assign_columns() {
    std::set<std::string> names;
    for (std::size_t column = 0; column < header_.cells.size(); ++column) {
      const std::string& name = header_.cells[column];
      if (name.empty()) continue;
      if (!names.insert(name).second)
        fail(header_, fmt::format("two columns are named '{}'", name));
      if (const auto unit = time_unit(name)) {
        if (unit_ != 0) {
          fail(header_, fmt::format("both '{}' and '{}' are time columns; keep one",
                                    header_.cells[time_], name));
        }
        std::tie(time_, unit_) = std::pair(column, *unit);
      } else if (!status_ && is_one_of(name, {"status"})) {
        status_ = column;
      } else {
        parameters_.push_back(column);
      }
    }
    if (parameters_.empty()) fail(header_, "no column is a parameter");
  }

  void read_rows(CsvScanner scanner) {
    const std::size_t width = header_.cells.size();
    while (auto row = scanner.next()) {
      if (scanner.unclosed()) fail(*row, "a quote opens here and never closes");
      std::vector<std::string>& cells = row->cells;
      if (cells == header_.cells || cells[0].starts_with('#')) continue;
      while (cells.size() > width && cells.back().empty()) cells.pop_back();
      if (cells.size() > width || cells.size() <= parameters_.back()) {
        fail(*row, fmt::format("this row has {}, and the header has {}",
                               plural(cells.size(), "cell"), width));
      }
      cells.resize(width);
      // Under no heading, a first column holds row numbers; a later one, half of a split number.
      for (std::size_t column = 1; column < width; ++column) {
        if (header_.cells[column].empty() && !cells[column].empty()) {
          fail(*row, fmt::format("'{}' stands in a column without a name", cells[column]));
        }
      }
      rows_.push_back(std::move(*row));
    }
  }

  /// The first time that reads in only one way settles it for the whole file.
  char find_decimal_mark() const {
    const CsvRow* doubtful = nullptr;
    for (const CsvRow& row : rows_) {
      const std::string& cell = row.cells[time_];
      const bool point = parse_number(cell, '.').has_value();
      if (point != parse_number(cell, ',').has_value()) return point ? '.' : ',';
      if (point && doubtful == nullptr && cell.find(',') != std::string::npos) doubtful = &row;
    }
    if (doubtful != nullptr) {
      fail(*doubtful, fmt::format("the comma in '{}' may mark decimals or thousands; save the "
                                  "times with a decimal point, or with more digits",
                                  doubtful->cells[time_]));
    }
    return '.';
  }

  Value value(const CsvRow& row, std::size_t column) const {
    const std::string& cell = row.cells[column];
    if (cell.empty()) fail(row, fmt::format("'{}' has no value", header_.cells[column]));
    if (is_one_of(cell, {"true", "false"})) return to_lower(cell) == "true";
    const Value number = parse_number(cell, decimal_).value_or(Value::parse(cell));
    // A spreadsheet may show 16 as 16.00.
    const bool whole = number.is_real() && std::abs(number.as_double()) < 1e15 &&
                       number.as_double() == std::floor(number.as_double());
    return whole ? Value(number.as_int()) : number;
  }

  std::optional<double> time_us(const CsvRow& row) const {
    const std::string& cell = row.cells[time_];
    const std::string_view status = status_ ? std::string_view(row.cells[*status_]) : "";
    const bool ok = is_one_of(status, {"ok", "correct", "success"});
    if (!ok && !status.empty()) return std::nullopt;
    if (!ok && (is_blank(cell) || is_failure_word(cell))) return std::nullopt;
    const auto number = parse_number(cell, decimal_);
    const double time = number ? number->as_double() * unit_ : 0;
    if (!(time > 0) || !std::isfinite(time)) {
      fail(row,
           fmt::format("{} is '{}', which is not a time above zero", header_.cells[time_], cell));
    }
    return time;
  }

  const std::string& file_;
  CsvRow header_;
  std::vector<CsvRow> rows_;
  std::vector<std::size_t> parameters_;
  std::optional<std::size_t> status_;
  std::size_t time_ = 0;
  double unit_ = 0;
  char decimal_ = '.';
};

}  // namespace

Recording parse_csv(std::string_view text, const std::string& file) {
  return CsvReader(text, file).recording();
}

}  // namespace varitune
