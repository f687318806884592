#include <varitune/tuner.hpp>

#include <fmt/format.h>

#include "formats/load_space.hpp"
#include "space/reader.hpp"
#include "tuning/explaining.hpp"
#include "tuning/host_data.hpp"
#include "workers/local_executor.hpp"

namespace varitune {

struct Tuner::State {
  std::shared_ptr<const Bundle> bundle;
  Path worker;
  HostData data;
};

Tuner::Tuner(const std::filesystem::path& space, const std::filesystem::path& worker)
    : state_(std::make_unique<State>(
          State{std::make_shared<Bundle>(make_bundle(load_space(space.string()))), worker})) {}

Tuner::Tuner(const SpaceBuilder& space, const std::filesystem::path& folder,
             const std::filesystem::path& worker)
    : state_(std::make_unique<State>(State{std::make_shared<Bundle>(make_bundle(parse_space(
                                               space.json(), "SpaceBuilder", absolute(folder)))),
                                           worker})) {}

Tuner::Tuner(Tuner&&) noexcept = default;
Tuner& Tuner::operator=(Tuner&&) noexcept = default;
Tuner::~Tuner() = default;

void Tuner::set_input(const std::string& name, std::span<const std::byte> bytes) {
  const Space& space = state_->bundle->space;
  const std::optional<std::size_t> position = space.find_argument(name);
  const auto has_role = [&](Role role) { return space.arguments[*position].has_role(role); };
  if (!position || !(has_role(Role::in) || has_role(Role::inout))) {
    throw InputError(fmt::format("{}: there is no input buffer '{}'", space.file, name));
  }
  state_->data.inputs[name] = std::make_shared<const Bytes>(bytes.begin(), bytes.end());
}

void Tuner::set_reference(std::function<void(const HostBuffers&)> reference) {
  state_->data.reference = std::move(reference);
}

std::optional<Explanation> Tuner::explain(const TuneOptions& given,
                                          const ExplainOptions& asked) const {
  const TuneOptions options = settled(given);
  const Card card = chosen_cards(options).front();
  const Problem problem = chosen_problems(state_->bundle->space, options).front();
  const WorkerSettings settings = worker_settings(options, state_->worker);
  const auto bundle = state_->data.empty()
                          ? state_->bundle
                          : with_host_data(*state_->bundle, state_->data, problem, card, settings);
  return explain_choice({bundle, problem, card, settings, options}, asked);
}

std::vector<ProblemResult> Tuner::run(const TuneOptions& given) const {
  const TuneOptions options = settled(given);
  if (state_->data.empty()) return tune_here(state_->bundle, options, state_->worker);

  // Each problem has data of its own, and so a bundle and an executor of its own.
  const WorkerSettings settings = worker_settings(options, state_->worker);
  const std::vector<Problem> problems = chosen_problems(state_->bundle->space, options);
  std::vector<ProblemResult> results;
  for (const std::vector<Card>& cards : group_by_model(chosen_cards(options))) {
    for (std::size_t index = 0; index < problems.size(); ++index) {
      const auto bundle =
          with_host_data(*state_->bundle, state_->data, problems[index], cards.front(), settings);
      TuneOptions one = options;
      one.problems = {problems[index]};
      one.progress = [&](Progress progress) {
        progress.problem_index = index;
        progress.problem_count = problems.size();
        return options.progress(progress);
      };
      if (!tune_on(*make_local_executor(bundle, cards, settings), bundle, one, results))
        return results;
    }
  }
  return results;
}

}  // namespace varitune
