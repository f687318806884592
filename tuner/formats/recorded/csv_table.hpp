// Delimited text as rows of cells, as spreadsheets write it.
#pragma once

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

}  // namespace varitune::recorded
