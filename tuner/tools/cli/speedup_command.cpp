#include <fmt/format.h>

#include <algorithm>

#include "core/store/cache.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/progress_display.hpp"
#include "tools/cli/source_flags.hpp"
#include "tools/injection/replacements.hpp"
#include "tools/speedup/speedup_summary.hpp"
#include "tune/session/session.hpp"

namespace varitune::cli {
namespace {

class SpeedupCommand final : public Subcommand {
 public:
  Usage usage() override {
    return {
        "speedup",
        "Measure a built program, and find faster forms of its kernels for `tune run`",
        {{"--budget", "TIME", "The time for searching, over all kernels (default: 60s)", &budget_},
         {"--check", "COMMAND", "Your own test of a run. It gets the run's output as its input",
          &check_},
         {"--inexact", "", "Let variants change the rounding", &inexact_},
         {"--source", "FILE", "The source of kernels that have no PTX; may be repeated", &sources_},
         flags_.include_dir_flag(),
         flags_.option_flag(),
         {"--report", "FILE", "Where to write the page: .html or .json", &report_},
         cache_dir_flag(cache_dir_),
         json_flag(json_)},
        "  tune speedup -- ./app --size 2048\n"
        "  tune speedup --budget 20s --check 'grep -q PASS' -- build/app",
        &command_};
  }

  int run() override {
    if (command_.empty())
      throw InputError("name the program after two dashes: tune speedup -- ./app");
    const Path page =
        report_ ? Path(*report_)
                : injection::replacements_folder(writable_cache(optional_path(cache_dir_))) /
                      "speedup.html";
    if (page.extension() != ".html" && page.extension() != ".json")
      throw InputError(fmt::format("--report: {} has to end in .html or .json", page.string()));
    ProgressDisplay display;
    TuneOptions options{.seconds = parse_seconds("--budget", budget_.value_or("60s")),
                        .cache_dir = optional_path(cache_dir_),
                        .inexact = inexact_};
    display.attend(options);
    catch_interrupts();
    const auto outcome = speedup::speed_up({command_,
                                            check_.value_or(""),
                                            {sources_.begin(), sources_.end()},
                                            flags_.settings(0),
                                            settled(std::move(options)),
                                            [&](const std::string& line) { display.say(line); },
                                            [] { return !was_interrupted(); }});
    display.erase();
    if (!outcome) {
      fmt::print(
          stderr,
          "Interrupted. The finished trials are kept, and the same command goes on from them.\n");
      return interrupted_status;
    }
    std::FILE* const stream = json_ ? stderr : stdout;
    print_text(stream, "\n{}", outcome_text(*outcome));
    if (json_) print_json(outcome_json(*outcome));
    write_file(page, page.extension() == ".json" ? dump(outcome_json(*outcome), 2) + '\n'
                                                 : outcome_page(*outcome));
    print_text(stream, "Report in {}\n", page.string());
    if (std::ranges::any_of(outcome->kernels,
                            [](const auto& kernel) { return kernel.left.empty(); }))
      print_text(stream, "Next: tune run{} -- {}\n",
                 cache_dir_ ? " --cache-dir " + *cache_dir_ : "", outcome->command);
    return 0;
  }

 private:
  std::vector<std::string> command_, sources_;
  std::optional<std::string> budget_, check_, report_, cache_dir_;
  bool inexact_ = false, json_ = false;
  SourceFlags flags_;
};

}  // namespace

std::unique_ptr<Subcommand> speedup_command() { return std::make_unique<SpeedupCommand>(); }

}  // namespace varitune::cli
