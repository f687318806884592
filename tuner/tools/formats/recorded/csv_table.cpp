#include "tools/formats/recorded/csv_table.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/support/text.hpp"
#include "tools/formats/recorded/recorded.hpp"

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

std::optional<double> time_unit(std::string_view heading) {
  const std::string name = to_lower(heading);
  if (!name.starts_with("time") || name == "times") return std::nullopt;
  if (name == "time") return 1e3;
  std::string unit = name.substr(4);
  std::erase_if(unit, [](char c) {
    return std::string_view("_-/()[] \n").find(c) != std::string_view::npos;
  });
  return microseconds_in(unit);
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), to_lower(text)) != words.end();
}

std::optional<Value> parse_number(std::string text, char decimal) {
  // The last two marks are as spreadsheets on Windows write them.
  for (const std::string_view space : {" ", "'", "’", "\u00A0", "\u202F", "\xA0", "\x92"}) {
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

}  // namespace varitune::recorded
