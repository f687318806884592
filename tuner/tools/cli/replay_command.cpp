// tune replay: runs a strategy against recorded results.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/store/similarity.hpp"
#include "core/support/text.hpp"
#include "tools/cli/command.hpp"
#include "tools/formats/recorded/recorded.hpp"
#include "tune/search/replay.hpp"

namespace varitune::cli {
namespace {

constexpr std::uint64_t default_budget = 200;

/// The first problem that has the wanted values.
const RecordedProblem& choose(const std::vector<RecordedProblem>& problems, const Problem& wanted,
                              const std::string& file) {
  std::vector<std::string> known;
  for (const RecordedProblem& recorded : problems) {
    if (has_values(recorded.problem, wanted)) return recorded;
    if (!recorded.problem.empty()) known.push_back(recorded.problem.quoted_text());
  }
  throw InputError(fmt::format("{}: no results for the problem {}; {}", file, wanted.text(),
                               known.empty() ? "this file names no problems, so leave --problem out"
                                             : "it has " + join(known, "; ")));
}

/// Spells a prior's parameters as the data does, where they differ only in letter case.
void align_names(Recording& prior, const Recording& data, const std::string& file) {
  const std::vector<std::string>& names = data.parameters;
  bool shared = false;
  for (std::string& name : prior.parameters) {
    auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
      found = std::find_if(names.begin(), names.end(), [&](const std::string& other) {
        return to_lower(other) == to_lower(name);
      });
    }
    if (found != names.end()) std::tie(name, shared) = std::pair(*found, true);
  }
  if (!shared) {
    throw InputError(fmt::format("{}: this prior has none of the data's parameters ({})", file,
                                 join(names, ", ")));
  }
}

class ReplayCommand final : public Subcommand {
 public:
  Usage usage() override {
    return {
        "replay",
        "Run a search strategy against recorded results",
        {{"--data", "FILE", "A CSV file, a journal, T4 results or a Kernel Tuner cache", &data_},
         {"--strategy", "NAME", join(strategy_names(), ", ") + " (default: auto)", &strategy_},
         {"--budget", "N", "Evaluations (default: 200, and all for exhaustive)", &budget_},
         {"--seed", "N", "Seeds the strategy (default: 0)", &seed_},
         {"--prior", "FILE", "Results from another device or problem; may be repeated", &priors_},
         {"--in-flight", "N", "Proposals made ahead of their results (default: 1)", &in_flight_},
         {"--problem", "K=V,...", "Which of a journal's problems (default: its first)", &problem_},
         json_flag(json_)},
        "  tune replay --data gemm.csv --budget 100 --seed 3\n"
        "  tune replay --data gemm_h100.csv --prior gemm_a100.csv --budget 25\n"
        "  tune replay --data cache/host/blur.trials.jsonl --problem width=1920"};
  }

  int run() override {
    const std::string strategy = strategy_.value_or("auto");
    SearchOptions options{seed_ ? parse_count("--seed", *seed_) : 0};
    if (budget_ || strategy != "exhaustive") {
      options.budget = positive("--budget", budget_, default_budget);
    }
    const std::uint64_t in_flight = positive("--in-flight", in_flight_, 1);

    const std::vector<RecordedProblem> problems = read_recorded(data_, warn);
    const RecordedProblem& data = choose(problems, parse_values("--problem", problem_), data_);
    if (!problem_ && problems.size() > 1) {
      warn(fmt::format("{} has {}; replaying {}, unless --problem names another", data_,
                       plural(problems.size(), "problem"), data.problem.text()));
    }
    for (const std::string& file : priors_) add_priors(file, data, options.priors);

    const Landscape landscape(data.recording);
    const std::vector<Evaluation> evaluations = replay(landscape, strategy, options, in_flight);
    json_ ? print_document(landscape, evaluations) : print_summary(landscape, evaluations);
    if (best_of(evaluations) != nullptr) return 0;
    print_text(stderr, "{}: every configuration that was tried had failed\n", data_);
    return 1;
  }

 private:
  static std::uint64_t positive(std::string_view flag, const std::optional<std::string>& text,
                                std::uint64_t otherwise) {
    const std::uint64_t count = text ? parse_count(flag, *text) : otherwise;
    if (count == 0) throw InputError(fmt::format("{}: 0 is too few; it must be at least 1", flag));
    return count;
  }

  /// Each problem of a journal is a prior of its own, and the one being replayed comes first. In
  /// the data's own file that one is left out: it would give the answer away.
  void add_priors(const std::string& file, const RecordedProblem& data,
                  std::vector<Prior>& priors) const {
    std::vector<RecordedProblem> problems = read_recorded(file, warn);
    const auto same = [&](const RecordedProblem& other) { return other.problem == data.problem; };
    std::stable_partition(problems.begin(), problems.end(), same);
    if (std::error_code ignored; std::filesystem::equivalent(file, data_, ignored)) {
      std::erase_if(problems, same);
      if (problems.empty()) warn(fmt::format("{} is the data itself, so it is no prior", file));
    }
    for (RecordedProblem& problem : problems) {
      align_names(problem.recording, data.recording, file);
      priors.push_back(Landscape(problem.recording).as_prior());
    }
  }

  static void print_document(const Landscape& landscape,
                             const std::vector<Evaluation>& evaluations) {
    const auto describe = [&](const Evaluation& evaluation) {
      return Json{{"parameters", landscape.domain().configuration(evaluation.point)},
                  {"time_us", evaluation.time_us ? Json(*evaluation.time_us) : Json()}};
    };
    const Evaluation* best = best_of(evaluations);
    const auto optimum = landscape.best_time_us();
    Json document{{"evaluations", evaluations.size()},
                  {"best", best != nullptr ? describe(*best) : Json()},
                  {"configurations", static_cast<std::uint64_t>(landscape.domain().size().count)},
                  {"optimum_us", optimum ? Json(*optimum) : Json()},
                  {"trials", Json::array()}};
    for (const Evaluation& evaluation : evaluations)
      document["trials"].push_back(describe(evaluation));
    print_json(document);
  }

  static void print_summary(const Landscape& landscape,
                            const std::vector<Evaluation>& evaluations) {
    const auto failed = std::count_if(evaluations.begin(), evaluations.end(),
                                      [](const Evaluation& one) { return !one.time_us; });
    const auto size = static_cast<std::uint64_t>(landscape.domain().size().count);
    print_text(stdout, "Tried    {} of {}; {} failed\n", format_count(evaluations.size()),
               plural(size, "configuration"), format_count(static_cast<std::uint64_t>(failed)));
    const Evaluation* best = best_of(evaluations);
    if (best == nullptr) return;
    const double optimum = *landscape.best_time_us();
    print_text(stdout, "Best     {} at evaluation {}: {}\n", format_time(*best->time_us),
               best - evaluations.data() + 1,
               landscape.domain().configuration(best->point).text(" "));
    print_text(stdout, "Optimum  {}, which is {:.3f} of that\n", format_time(optimum),
               optimum / *best->time_us);
  }

  std::string data_;
  std::optional<std::string> strategy_, budget_, seed_, in_flight_, problem_;
  std::vector<std::string> priors_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace varitune::cli
