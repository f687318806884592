// A subcommand of `tune`, described as data. Only main.cpp knows the argument parser.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "support/json.hpp"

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
std::unique_ptr<Subcommand> devices_command();
std::unique_ptr<Subcommand> lookup_command();
std::unique_ptr<Subcommand> merge_command();
std::unique_ptr<Subcommand> report_command();
std::unique_ptr<Subcommand> replay_command();
std::unique_ptr<Subcommand> export_command();
std::unique_ptr<Subcommand> init_command();

}  // namespace varitune::cli
