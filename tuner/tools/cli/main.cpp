#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <array>
#include <csignal>

#include <varitune/error.hpp>

#include "core/support/locations.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/outputs.hpp"

namespace varitune::cli {
namespace {

enum ExitStatus { failed = 1, bad_input = 2, no_device = 3 };

/// The required values among the flags. CLI11 would ask for the main command's under every
/// subcommand too, so they are checked after parsing.
using Required = std::vector<const CLI::Option*>;

Required declare(CLI::App& app, const Usage& usage) {
  Required required;
  for (const Flag& flag : usage.flags) {
    if (bool* const* on = std::get_if<bool*>(&flag.target)) {
      app.add_flag(flag.name, **on, flag.help);
      continue;
    }
    CLI::Option* option = nullptr;
    if (auto* const* text = std::get_if<std::string*>(&flag.target)) {
      required.push_back(option = app.add_option(flag.name, **text, flag.help));
    } else if (auto* const* list = std::get_if<std::vector<std::string>*>(&flag.target)) {
      option = app.add_option(flag.name, **list, flag.help);
    } else {
      auto* target = std::get<std::optional<std::string>*>(flag.target);
      option = app.add_option_function<std::string>(
          flag.name, [target](const std::string& value) { *target = value; }, flag.help);
    }
    option->type_name(flag.value_name);
  }
  app.footer(usage.examples.empty() ? "" : "Examples:\n" + usage.examples);
  return required;
}

int dispatch(int argc, char** argv) {
  struct Declared {
    Subcommand* command;
    const CLI::App* parser;
    Required required;
  };
  const auto commands = std::array{
      tune_command(),    speedup_command(), run_command(),    explain_command(), check_command(),
      lookup_command(),  report_command(),  replay_command(), devices_command(), init_command(),
      capture_command(), export_command(),  merge_command(),  import_command()};
  CLI::App app("", "tune");
  app.set_version_flag("--version", fmt::format("Varitune {}", version()));
  app.require_subcommand(0, 1);
  std::vector<Declared> declared;
  for (const auto& command : commands) {
    const Usage usage = command->usage();
    if (usage.rest != nullptr && argc > 1 && usage.name == argv[1]) {
      char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
      if (dashes != argv + argc) usage.rest->assign(dashes + 1, argv + argc);
      argc = static_cast<int>(dashes - argv);
    }
    CLI::App* parser = usage.name.empty() ? app.description(usage.summary)
                                          : app.add_subcommand(usage.name, usage.summary);
    declared.push_back({command.get(), parser, declare(*parser, usage)});
  }

  try {
    app.parse(argc, argv);
    const CLI::App* chosen = app.get_subcommands().empty() ? &app : app.get_subcommands().front();
    if (chosen != &app && !app.parse_order().empty()) {
      throw CLI::ArgumentMismatch(fmt::format("flags go after '{}'", chosen->get_name()));
    }
    for (const Declared& entry : declared) {
      if (entry.parser != chosen) continue;
      for (const CLI::Option* option : entry.required) {
        if (option->empty()) throw CLI::RequiredError(option->get_name());
      }
      refuse_overwriting_inputs(entry.command->usage());
      return entry.command->run();
    }
  } catch (const CLI::ParseError& error) {
    if (app.exit(error) == 0) return 0;
    for (const CLI::App* chosen : app.get_subcommands()) {
      if (!chosen->get_footer().empty()) fmt::print(stderr, "{}\n", chosen->get_footer());
    }
  }
  return bad_input;
}

int report(const std::exception& error, ExitStatus status) {
  // Unlike fmt, this does not throw where stderr cannot be written.
  std::fputs(("error: " + printable(error.what()) + '\n').c_str(), stderr);
  return status;
}

}  // namespace
}  // namespace varitune::cli

int main(int argc, char** argv) {
  using namespace varitune;
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then an error with a message
  cli::reserve_standard_streams();
  try {
    const int status = cli::dispatch(argc, argv);
    cli::flush_stdout();
    return status;
  } catch (const InputError& error) {
    return cli::report(error, cli::bad_input);
  } catch (const NoDeviceError& error) {
    return cli::report(error, cli::no_device);
  } catch (const std::bad_alloc&) {
    return cli::report(Error("this needs more memory than the machine or its limits allow"),
                       cli::failed);
  } catch (const std::exception& error) {
    return cli::report(error, cli::failed);
  }
}
