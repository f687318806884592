#include "tuning/host_data.hpp"

#include <algorithm>

#include "store/cache.hpp"
#include "store/winners.hpp"
#include "tuning/explaining.hpp"
#include "workers/compile_pool.hpp"
#include "workers/device_worker.hpp"
#include "workers/local_executor.hpp"

namespace varitune {
namespace {

struct StoppedByCaller {};

/// One problem on one model of card, with the data in its bundle.
class ProblemWithData {
 public:
  ProblemWithData(const Bundle& bundle, const HostData& data, const Problem& problem,
                  const Card& card, const WorkerSettings& settings, const TuneOptions& options)
      : data_(data),
        card_(card),
        settings_(settings),
        options_(options),
        bundle_(std::make_shared<Bundle>(bundle)),
        instance_(bundle_, problem, card.info) {
    // The space's own reference need not compile where it is replaced.
    bundle_->give({data.inputs,
                   data.reference ? std::optional(GivenData::Contents{}) : std::nullopt,
                   data.origin});
    gather_inputs();
    if (data.reference)
      bundle_->give({data.inputs, data.reference(instance_, inputs_), data.origin});
  }

  std::shared_ptr<const Bundle> bundle() const { return bundle_; }

  void add_rivals(ProblemResult& result) const {
    if (!data_.rivals || !result.best) return;
    const Space& space = bundle_->space;
    result.rivals = time_rivals(data_.rivals(instance_, inputs_), card_,
                                space.cache == CacheMode::cold, [this] { report(); });
    update_winners(writable_cache(options_.cache_dir), card_.info, space, result.problem,
                   options_.warning, [&](const Result* stored) {
                     Result updated = stored ? *stored : Result{};
                     updated.rivals = result.rivals;
                     return updated;
                   });
  }

 private:
  void gather_inputs() {
    const std::vector<Argument> arguments = instance_.shared_arguments();
    bool all_given = true;
    for (std::size_t position = 0; position < arguments.size(); ++position) {
      const Argument& argument = arguments[position];
      if (!argument.present || argument.has_role(Role::out)) continue;
      const bool given = data_.inputs.contains(argument.name);
      if (given)
        instance_.fill(position);  // refuses data of the wrong size before any worker starts
      all_given &= given;
    }
    if (all_given || !(data_.reference || data_.rivals)) return;
    for (auto& [name, bytes] : filled_inputs()) {
      inputs_.try_emplace(name, std::make_shared<const Bytes>(std::move(bytes)));
    }
  }

  std::map<std::string, Bytes> filled_inputs() const {
    std::atomic<bool> abandon = false;
    CompilePool pool(card_.info, settings_);
    auto filled = std::async(std::launch::async, [&] {
      return DeviceWorker(card_, settings_, abandon)
          .inputs(
              std::make_shared<Assignment>(Assignment{instance_, pool.compile_setup(instance_)}));
    });
    try {
      while (filled.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) report();
    } catch (...) {
      abandon = true;
      pool.close();
      throw;
    }
    return filled.get();
  }

  void report() const {
    const ProblemResult so_far{card_.info.name, instance_.problem()};
    if (!options_.progress({Progress::Phase::preparing, 0, 1, so_far, std::nullopt, 0})) {
      throw StoppedByCaller{};
    }
  }

  const HostData& data_;
  const Card& card_;
  const WorkerSettings& settings_;
  const TuneOptions& options_;
  const std::shared_ptr<Bundle> bundle_;
  const Instance instance_;
  HostData::Inputs inputs_ = data_.inputs;
};

/// Returns false where it was interrupted.
bool tune_one_with(const Bundle& bundle, const HostData& data, const std::vector<Card>& cards,
                   const WorkerSettings& settings, const TuneOptions& options,
                   std::vector<ProblemResult>& results) {
  const Problem& problem = options.problems.front();
  const std::size_t before = results.size();
  try {
    const ProblemWithData given(bundle, data, problem, cards.front(), settings, options);
    if (!tune_on(*make_local_executor(given.bundle(), cards, settings), given.bundle(), options,
                 results)) {
      return false;
    }
    given.add_rivals(results.back());
    return true;
  } catch (const StoppedByCaller&) {
    if (results.size() == before) results.push_back({cards.front().info.name, problem, {}, true});
    return false;
  }
}

}  // namespace

std::vector<ProblemResult> tune_with(const std::shared_ptr<const Bundle>& bundle,
                                     const HostData& data, const TuneOptions& given,
                                     const Path& worker_hint) {
  const TuneOptions options = settled(given);
  if (data.empty()) return tune_here(bundle, options, worker_hint);

  // Each problem has data of its own, and so a bundle and an executor of its own.
  const WorkerSettings settings = worker_settings(options, worker_hint);
  const std::vector<Problem> problems = chosen_problems(bundle->space, options);
  std::vector<ProblemResult> results;
  for (const std::vector<Card>& cards : group_by_model(chosen_cards(options))) {
    for (std::size_t index = 0; index < problems.size(); ++index) {
      TuneOptions one = options;
      one.problems = {problems[index]};
      one.progress = [&](Progress progress) {
        progress.problem_index = index;
        progress.problem_count = problems.size();
        return options.progress(progress);
      };
      if (!tune_one_with(*bundle, data, cards, settings, one, results)) return results;
    }
  }
  return results;
}

std::optional<Explanation> explain_with(const std::shared_ptr<const Bundle>& bundle,
                                        const HostData& data, const TuneOptions& given,
                                        const ExplainOptions& asked, const Path& worker_hint) {
  const TuneOptions options = settled(given);
  const Card card = chosen_cards(options).front();
  const Problem problem = chosen_problems(bundle->space, options).front();
  const WorkerSettings settings = worker_settings(options, worker_hint);
  try {
    const ProblemWithData subject(*bundle, data, problem, card, settings, options);
    return explain_choice({subject.bundle(), problem, card, settings, options}, asked);
  } catch (const StoppedByCaller&) {
    return std::nullopt;
  }
}

}  // namespace varitune
