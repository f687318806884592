#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/lookup/choose.hpp"
#include "core/support/text.hpp"
#include "tools/cli/command.hpp"
#include "tools/library/asked_device.hpp"

namespace varitune::cli {
namespace {

void print_choice(const Choice& choice) {
  const auto row = [](std::string_view label, std::string_view text) {
    print_text(stdout, "{:<12}{}\n", label, text);
  };
  row("parameters", choice.parameters.text(" "));
  row("match", to_string(choice.match));
  if (!choice.timing) return;
  row("measured", fmt::format("{} on {}{}{}", format_time(choice.timing->time_us), choice.device,
                              choice.problem.empty() ? "" : " for ", choice.problem.text()));
  row("validated", choice.validated ? "yes" : "no");
  if (choice.expected_share) {
    row("expected",
        fmt::format("{:.1f}% of the best speed, on average", 100 * *choice.expected_share));
  }
  if (!choice.checked_sizes.empty()) row("checked", join(choice.checked_sizes, ", "));
  if (!choice.needs.empty()) row("needs", join(choice.needs, ", "));
  for (const BlindSpot& spot : choice.blind) warn(spot.describe());
  if (!choice.stale) row("stale", "unknown: the sources are not at hand");
}

class LookupCommand final : public Subcommand {
 public:
  Usage usage() override {
    return {"lookup",
            "Print the configuration that an application would get",
            {{"--space", "FILE", "A space file, a bundled space or a name in the cache", &space_},
             {"--device", "DEVICE", "An index, host or a stored device's name (default: GPU 0)",
              &device_},
             {"--arch", "N", "The architecture of a named device that was never tuned, such as 86",
              &arch_},
             {"--problem", "K=V,...", "The problem; a value left out matches anything", &problem_},
             {"--alignment", "BYTES", "What all the pointers are aligned to (default: 256)",
              &alignment_},
             cache_dir_flag(cache_dir_),
             json_flag(json_)},
            "  tune lookup --space patch_l1.json --problem width=640,height=480,REPEAT=100\n"
            "  tune lookup --space blur --device nvidia-h100-80gb-hbm3 --json\n"
            "  tune lookup --space blur --device 'NVIDIA A10' --arch 86\n"};
  }

  int run() override {
    set_warning_handler(warn);
    const Problem problem = parse_values("--problem", problem_);
    const Path cache_dir = cache_dir_.value_or("");
    const Catalog catalog = open_catalog(space_, cache_dir);
    const DeviceInfo device =
        asked_device(catalog, device_, arch_ ? std::optional(parse_arch(*arch_)) : std::nullopt,
                     [](const std::string& text) { fmt::print(stderr, "notice: {}\n", text); });
    const Choice choice = choose(
        catalog, {.device = device,
                  .problem = problem,
                  .launch = {.aligned = parse_count("--alignment", alignment_.value_or("256")) >=
                                        wide_alignment},
                  .takes_only_macros = true});
    if (json_) {
      print_json(choice);
    } else {
      print_choice(choice);
    }
    return 0;
  }

 private:
  std::string space_;
  std::optional<std::string> device_, arch_, problem_, alignment_, cache_dir_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> lookup_command() { return std::make_unique<LookupCommand>(); }

}  // namespace varitune::cli
