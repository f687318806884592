#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/store/explanations.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/progress_display.hpp"
#include "tools/formats/load_space.hpp"
#include "tune/explain/explaining.hpp"
#include "tune/session/session.hpp"

namespace varitune::cli {
namespace {

class ExplainCommand final : public Subcommand {
 public:
  Usage usage() override {
    return {
        "explain",
        "Say why one variant is slower than another, or what holds one back",
        {{"--space", "FILE", "A space file, a bundled space or a T1 file", &space_},
         {"--device", "DEVICE", "A GPU's index, or host (default: 0, else host)", &device_},
         {"--problem", "K=V,...", "The problem (default: the space's first)", &problem_},
         {"--only", "K=V,...", "The fastest variant with these values (default: the winner)",
          &only_},
         {"--against", "K=V,...", "The same, for the other (default: the baseline)", &against_},
         {"--alone", "", "Say what holds the first variant back, with no other", &alone_},
         {"--no-counters", "", "Go by the code, the launch and the times alone", &no_counters_},
         {"--budget", "N|TIME", "For tuning what is not stored (default: 200)", &budget_},
         {"--timeout", "TIME", "The limit on one execution of a variant (default: 10s)", &timeout_},
         cache_dir_flag(cache_dir_),
         json_flag(json_)},
        "  tune explain --space blur.json\n"
        "  tune explain --space swap_rg --only FORM=pixel,STAGING=shared \\\n"
        "    --against FORM=pixel,STAGING=global\n"};
  }

  int run() override {
    ProgressDisplay display;
    TuneOptions given{.device = device_.value_or(""),
                      .only = parse_values("--only", only_),
                      .cache_dir = optional_path(cache_dir_)};
    if (problem_) given.problems = {parse_values("--problem", problem_)};
    if (timeout_) given.timeout_s = parse_seconds("--timeout", *timeout_);
    read_budget(budget_, given);
    display.attend(given);
    const TuneOptions options = settled(std::move(given));
    const ExplainOptions asked{parse_values("--against", against_), !no_counters_, alone_};

    catch_interrupts();
    const auto bundle = std::make_shared<const Bundle>(make_bundle(load_space(space_, warn)));
    const std::vector<Problem> problems = chosen_problems(bundle->space, options);
    const std::vector<Card> cards = chosen_cards(options);
    if (cards.size() > 1) throw InputError("--device: an explanation is for one device");
    if (problems.size() > 1) note("explaining the first problem. --problem chooses another");
    const std::optional<Explanation> explanation = explain_choice(
        {bundle, problems.front(), cards.front(), worker_settings(options, {}), options}, asked);
    display.erase();
    if (!explanation) return interrupted_status;
    fmt::print(json_ ? stderr : stdout, "{}", explanation->text());
    if (json_) print_json(*explanation);
    return 0;
  }

 private:
  std::string space_;
  std::optional<std::string> device_, problem_, only_, against_, budget_, timeout_, cache_dir_;
  bool alone_ = false, no_counters_ = false, json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace varitune::cli
