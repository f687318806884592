#include "tools/formats/recorded/csv_table.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/support/text.hpp"

namespace varitune::recorded {

std::string CsvScanner::cell() {
  std::string content;
  text_.remove_prefix(std::min(text_.find_first_not_of(' '), text_.size()));
  if (text_.starts_with("=\"")) text_.remove_prefix(1);  // how a spreadsheet is told to keep text
  if (auto quoted = take_double_quoted(text_)) {
    content = std::move(*quoted);
    line_ += static_cast<std::size_t>(std::ranges::count(content, '\n'));
  } else if (text_.starts_with('"')) {
    unclosed_ = true;
    return std::string(std::exchange(text_, {}));
  }
  std::size_t end = 0;
  while (end < text_.size() && text_[end] != separator_ && text_[end] != '\n') ++end;
  content += text_.substr(0, end);
  text_.remove_prefix(end);
  return std::string(trim(content));
}

std::optional<CsvRow> CsvScanner::next() {
  while (!text_.empty()) {
    CsvRow row{line_, {}};
    for (bool more = true; more;) {
      row.cells.push_back(cell());
      more = text_.starts_with(separator_);
      if (!text_.empty()) text_.remove_prefix(1);
    }
    ++line_;
    const auto filled = [](const std::string& text) { return !text.empty(); };
    if (std::any_of(row.cells.begin(), row.cells.end(), filled)) return row;
  }
  return std::nullopt;
}

}  // namespace varitune::recorded
