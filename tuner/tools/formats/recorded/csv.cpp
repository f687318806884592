// A table with a row for each configuration: its parameters, a time and optionally a status.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <varitune/error.hpp>

#include "core/support/encoding.hpp"
#include "core/support/text.hpp"
#include "tools/formats/recorded/csv_table.hpp"
#include "tools/formats/recorded/recorded.hpp"

namespace varitune {
namespace {

using namespace recorded;

class CsvReader {
 public:
  CsvReader(std::string_view text, const std::string& file, const Warn& warn) : file_(file) {
    read_rows(find_header(text));
    if (!rows_.empty()) drop_remarks(warn);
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
      if (cells.size() > width || cells.size() < std::min(time_, status_.value_or(time_))) {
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

  /// The parameters to the left of the status and the time.
  std::vector<std::size_t> leading() const {
    const std::size_t first_result = std::min(time_, status_.value_or(time_));
    return {parameters_.begin(),
            std::lower_bound(parameters_.begin(), parameters_.end(), first_result)};
  }

  std::size_t distinct_rows(const std::vector<std::size_t>& columns) const {
    std::set<std::string> keys;
    for (const CsvRow& row : rows_) {
      std::string key;
      for (const std::size_t column : columns) key += row.cells[column] + '\0';
      keys.insert(std::move(key));
    }
    return keys.size();
  }

  bool varies(std::size_t column) const {
    return std::ranges::any_of(
        rows_, [&](const CsvRow& row) { return row.cells[column] != rows_[0].cells[column]; });
  }

  /// Drops empty columns, and those after the results that vary but are not needed to tell rows
  /// apart. They are notes or further measurements, and would give the time away as parameters.
  void drop_remarks(const Warn& warn) {
    std::erase_if(parameters_, [&](std::size_t column) {
      return std::all_of(rows_.begin(), rows_.end(),
                         [&](const CsvRow& row) { return row.cells[column].empty(); });
    });
    if (parameters_.empty()) fail(header_, "no parameter has values");
    const std::vector<std::size_t> first = leading();
    if (first.empty() || first == parameters_ || distinct_rows(first) < distinct_rows(parameters_))
      return;
    std::erase_if(parameters_, [&](std::size_t column) {
      if (column <= first.back() || !varies(column)) return false;
      warn(fmt::format("{}: the column '{}' is not taken as a parameter", file_,
                       header_.cells[column]));
      return true;
    });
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
    if (!is_utf8(cell) && varies(column)) {
      fail(row, fmt::format("the cell in column {} is not UTF-8; save the file as CSV UTF-8",
                            column + 1));
    }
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
    const bool has_time = cell.find_first_of("0123456789") != std::string::npos;
    if (!ok && (!status.empty() || !has_time)) return std::nullopt;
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

Recording parse_csv(std::string_view text, const std::string& file, const Warn& warn) {
  return CsvReader(text, file, warn).recording();
}

}  // namespace varitune
