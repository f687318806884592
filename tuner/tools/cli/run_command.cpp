#include <algorithm>

#include "core/store/cache.hpp"
#include "tools/cli/command.hpp"
#include "tools/injection/injected_run.hpp"
#include "tools/injection/protocol.hpp"
#include "tools/injection/replacements.hpp"
#include "tools/injection/trace.hpp"

namespace varitune::cli {
namespace {

bool has_replacements(const Path& folder) {
  std::error_code ignored;
  return std::ranges::any_of(std::filesystem::directory_iterator(folder, ignored),
                             [](const auto& file) { return file.path().extension() == ".cbor"; });
}

class RunCommand final : public Subcommand {
 public:
  Usage usage() override {
    return {"run",
            "Run a program with the faster kernels that `tune speedup` found",
            {cache_dir_flag(cache_dir_),
             {"--stats", "FILE", "Write how many launches of each kernel were replaced, as JSON",
              &stats_}},
            "  tune run -- ./app --size 2048\n"
            "  mpirun -n 4 tune run --stats launches.json -- ./app",
            &command_};
  }

  int run() override {
    if (command_.empty()) throw InputError("name the program after two dashes: tune run -- ./app");
    const Path folder =
        absolute(injection::replacements_folder(writable_cache(optional_path(cache_dir_))));
    injection::Settings settings;
    if (has_replacements(folder)) settings[injection::replacements_variable] = folder;
    if (stats_) {
      injection::start_stats(*stats_);
      settings[injection::stats_variable] = std::filesystem::absolute(*stats_);
    }
    try {
      if (!settings.empty()) settings = injection::with_library(settings, command_);
    } catch (const NoDeviceError& error) {
      warn(std::string("the program runs as it is, since ") + error.what());
    }
    injection::become_program(command_, settings);
  }

 private:
  std::vector<std::string> command_;
  std::optional<std::string> cache_dir_, stats_;
};

}  // namespace

std::unique_ptr<Subcommand> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace varitune::cli
