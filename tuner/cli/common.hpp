// What the subcommands share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <varitune/value.hpp>

#include "cli/command.hpp"
#include "support/files.hpp"

namespace varitune::cli {

Flag json_flag(bool& target);
Flag cache_dir_flag(std::optional<std::string>& target);

/// These throw InputError, naming the flag.
std::uint64_t parse_count(std::string_view flag, std::string_view text);
/// "30s", "500ms", "5m", "2h", or a bare number of seconds.
double parse_seconds(std::string_view flag, std::string_view text);
/// "K=V,...". None where the flag was left out.
Values parse_values(std::string_view flag, const std::optional<std::string>& text);

std::optional<Path> optional_path(const std::optional<std::string>& text);

/// Prints the one document of `--json` on stdout.
void print_json(const Json& document);
/// Prints "warning: ..." on stderr.
void warn(const std::string& message);

}  // namespace varitune::cli
