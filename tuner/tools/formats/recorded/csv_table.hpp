// Delimited text as rows of cells, as spreadsheets write it.
#pragma once

#include <varitune/value.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace varitune::recorded {

struct CsvRow {
  std::size_t line = 0;
  std::vector<std::string> cells;  // without quotes and outer spaces
};

class CsvScanner {
 public:
  /// `text` starts on line `line` of its file.
  CsvScanner(std::string_view text, char separator, std::size_t line = 1)
      : text_(text), separator_(separator), line_(line) {}

  /// The next row that has anything in it.
  std::optional<CsvRow> next();
  /// Whether the last row opened a quote that never closes.
  bool unclosed() const { return unclosed_; }

 private:
  std::string cell();

  std::string_view text_;
  char separator_;
  std::size_t line_;
  bool unclosed_ = false;
};

// What the text of one cell means.

/// The microseconds in the unit of a column named `time_ms`, `Time (us)` or the like. A bare `time`
/// is in milliseconds, as Kernel Tuner writes it.
std::optional<double> time_unit(std::string_view heading);

/// In any letter case. The words are in lower case.
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words);

/// A number with a point or a comma for decimals, and with or without groups of thousands.
std::optional<Value> parse_number(std::string text, char decimal);

}  // namespace varitune::recorded
