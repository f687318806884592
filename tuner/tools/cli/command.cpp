#include "tools/cli/command.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>

#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune::cli {

Flag json_flag(bool& target) {
  return {"--json", "", "Print one JSON document on stdout", &target};
}

Flag cache_dir_flag(std::optional<std::string>& target) {
  return {"--cache-dir", "DIR", "The results' folder (default: $VARITUNE_CACHE, else ./cache)",
          &target};
}

std::uint64_t parse_count(std::string_view flag, std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc{} || end != text.data() + text.size()) {
    throw InputError(fmt::format("{}: '{}' is not a whole number of 0 or more", flag, text));
  }
  return count;
}

double parse_seconds(std::string_view flag, std::string_view text) {
  if (const std::optional<double> seconds = parse_duration(text)) return *seconds;
  throw InputError(fmt::format("{}: '{}' is not a time such as 500ms, 30s or 5m", flag, text));
}

int parse_arch(std::string_view text) {
  if (text.starts_with("sm_")) text.remove_prefix(3);
  if (text.ends_with('a') || text.ends_with('f')) text.remove_suffix(1);
  const std::uint64_t arch = parse_count("--arch", text);
  if (arch < 50 || arch > 999) {
    throw InputError(fmt::format("--arch: {} is not an architecture such as 80 or sm_90", arch));
  }
  return static_cast<int>(arch);
}

Values parse_values(std::string_view flag, const std::optional<std::string>& text) {
  try {
    return Values::parse(text.value_or(""));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", flag, error.what()));
  }
}

void read_budget(const std::optional<std::string>& text, TuneOptions& options) {
  if (text && text->find_first_of("smh") != std::string::npos) {
    options.seconds = parse_seconds("--budget", *text);
  } else if (text) {
    options.trials = parse_count("--budget", *text);
  }
}

std::optional<Path> optional_path(const std::optional<std::string>& text) {
  return text ? std::optional<Path>(*text) : std::nullopt;
}

void print_json(const Json& document) {
  // In ASCII, so that no control character reaches a terminal.
  fmt::print("{}\n", document.dump(2, ' ', true, Json::error_handler_t::replace));
}

void warn(const std::string& message) { print_text(stderr, "warning: {}\n", message); }

void note(const std::string& message) { print_text(stderr, "note: {}\n", message); }

}  // namespace varitune::cli
