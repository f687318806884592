// cli/ is the `tune` command. Each subcommand has a file, describes its flags as data, and calls
// the folders below for its work. Only main.cpp knows the argument parser.
#pragma once

#include <fmt/format.h>
#include <varitune/value.hpp>

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <varitune/tuner.hpp>
#include "core/support/files.hpp"
#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace varitune::cli {

struct Flag {
  std::string name;        // "--space", or a word without dashes for a positional argument
  std::string value_name;  // "FILE"
  std::string help;
  /// A switch, a required value, an optional value, or a value that may be repeated.
  std::variant<bool*, std::string*, std::optional<std::string>*, std::vector<std::string>*> target;
};

struct Usage {
  std::string name;
  std::string summary;
  std::vector<Flag> flags;
  std::string examples;
  std::vector<std::string>* rest = nullptr;  // takes the words after `--`, as they are
};

class Subcommand {
 public:
  virtual ~Subcommand() = default;
  /// Its flags point into this object, and are set before `run` is called.
  virtual Usage usage() = 0;
  /// Returns the exit status. `main` turns exceptions into a message and their status.
  virtual int run() = 0;
};

std::unique_ptr<Subcommand> tune_command();
std::unique_ptr<Subcommand> check_command();
std::unique_ptr<Subcommand> explain_command();
std::unique_ptr<Subcommand> devices_command();
std::unique_ptr<Subcommand> lookup_command();
std::unique_ptr<Subcommand> merge_command();
std::unique_ptr<Subcommand> report_command();
std::unique_ptr<Subcommand> replay_command();
std::unique_ptr<Subcommand> export_command();
std::unique_ptr<Subcommand> import_command();
std::unique_ptr<Subcommand> init_command();
std::unique_ptr<Subcommand> capture_command();
std::unique_ptr<Subcommand> speedup_command();
std::unique_ptr<Subcommand> run_command();

// What the subcommands share.

Flag json_flag(bool& target);
Flag cache_dir_flag(std::optional<std::string>& target);

/// These throw InputError, naming the flag.
std::uint64_t parse_count(std::string_view flag, std::string_view text);
/// "30s", "500ms", "5m", "2h", or a bare number of seconds.
double parse_seconds(std::string_view flag, std::string_view text);
/// "90", "sm_90" or "sm_90a".
int parse_arch(std::string_view text);
/// "K=V,...". None where the flag was left out.
Values parse_values(std::string_view flag, const std::optional<std::string>& text);

/// A number of trials, or a time.
void read_budget(const std::optional<std::string>& text, TuneOptions& options);
std::optional<Path> optional_path(const std::optional<std::string>& text);

/// Prints text for people. Control characters, which the names in a file may hold, are spelt out.
template <typename... Arguments>
void print_text(std::FILE* stream, fmt::format_string<Arguments...> format,
                Arguments&&... arguments) {
  fmt::print(stream, "{}", printable(fmt::format(format, std::forward<Arguments>(arguments)...)));
}

/// Prints the one document of `--json` on stdout.
void print_json(const Json& document);
/// These print "warning: ..." and "note: ..." on stderr.
void warn(const std::string& message);
void note(const std::string& message);

}  // namespace varitune::cli
