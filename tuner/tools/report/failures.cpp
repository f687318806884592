// Groups failed trials by cause, and writes the commands that run them again.
#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"
#include "tools/report/facts.hpp"

namespace varitune::report {
namespace {

std::string shell_word(const std::string& word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_=,./:+-";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + '\'';
}

/// The line of a message that says most: a compiler's first error, or else the first.
std::string_view headline(std::string_view message) {
  const std::vector<std::string_view> lines = split(trim(message), '\n');
  const auto error = std::find_if(lines.begin(), lines.end(), [](std::string_view line) {
    return line.find("error") != std::string_view::npos;
  });
  return trim(error == lines.end() ? lines[0] : *error);
}

/// The same for lines that differ in their numbers alone.
std::string without_numbers(std::string_view line) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  constexpr std::string_view inside_number = "0123456789abcdefx.,+-";
  std::string pattern;
  for (std::size_t at = 0; at < line.size();) {
    const bool signed_number = line[at] == '-' && at + 1 < line.size() && is_digit(line[at + 1]);
    const bool number = is_digit(line[at]) || signed_number;
    pattern += number ? '#' : line[at];
    at = number ? line.find_first_not_of(inside_number, at) : at + 1;
  }
  return pattern;
}

}  // namespace

std::string tune_command(const Study& study, const Problem& problem) {
  const bool file_known = study.stored && !study.stored->space_file.empty();
  return fmt::format("tune --space {} --device {}{}",
                     shell_word(file_known ? study.stored->space_file : study.name + ".json"),
                     study.device.is_host() ? "host" : "0",
                     problem.empty() ? "" : " --problem " + shell_word(problem.quoted_text()));
}

std::vector<Failure> group_failures(const TrialTable& table, const ProblemFacts& facts) {
  std::vector<Failure> failures;
  std::map<std::pair<Status, std::string>, std::size_t> positions;
  for (const Row* row : facts.rows) {
    if (row->ok()) continue;
    const std::string_view cause = headline(table.messages[row->message]);
    const auto [entry, is_new] =
        positions.try_emplace({row->status, without_numbers(cause)}, failures.size());
    if (is_new) {
      const std::string only = table.configuration(*row).quoted_text();
      failures.push_back({std::string(cause), 0, row,
                          fmt::format("{}{} --fresh", facts.command,
                                      only.empty() ? "" : " --only " + shell_word(only))});
    }
    ++failures[entry->second].trials;
  }
  std::stable_sort(failures.begin(), failures.end(),
                   [](const Failure& a, const Failure& b) { return a.trials > b.trials; });
  return failures;
}

}  // namespace varitune::report
