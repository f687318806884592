#include "tools/library/excerpt_tuning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/device/cuda/gpu.hpp"
#include "launch/runtime/context.hpp"
#include "measure/host/host.hpp"
#include "measure/trial/input_set.hpp"
#include "tools/library/lent_round.hpp"
#include "tune/loop/problem_run.hpp"
#include "tune/loop/usage.hpp"

namespace varitune {
namespace {

class ExcerptTuning {
 public:
  ExcerptTuning(const std::shared_ptr<const Bundle>& bundle, const HostData& data,
                const LentArrays& lent, const TuneOptions& options, const Card& card,
                const Problem& problem)
      : bundle_(bundle),
        data_(data),
        lent_(lent),
        options_(options),
        card_(card),
        whole_(make_whole(problem)) {}

  std::vector<ProblemResult> run() const {
    const std::optional<Problem> excerpt =
        data_.reference || whole_.reference() ? excerpt_of(whole_) : std::nullopt;
    if (!excerpt) return {};
    try {
      std::optional<UseContext> context;
      if (!card_.info.is_host()) context.emplace(ContextRef::primary(card_.index));
      const std::unique_ptr<Device> device =
          card_.info.is_host() ? open_host_device() : open_gpu(card_.index, 0);
      ProblemResult searched = search(*device, *excerpt);
      return {conclude(*device, searched), std::move(searched)};
    } catch (const PartlyWritten&) {
      throw;
    } catch (const Error& error) {
      const bool has_lost_context = dynamic_cast<const DeviceFault*>(&error) && card_.index >= 0;
      if (has_lost_context) throw;
      options_.notice(
          fmt::format("an excerpt with {{{}}} will not do, so the whole is searched: {}",
                      excerpt->text(), error.what()));
      return {};
    }
  }

 private:
  Instance make_whole(const Problem& problem) const {
    const auto given = std::make_shared<Bundle>(*bundle_);
    given->give(
        {data_.inputs, data_.reference ? std::optional(GivenData::Contents{}) : std::nullopt});
    return {given, problem, card_.info};
  }

  void report() const {
    const ProblemResult so_far{card_.info.name, whole_.problem()};
    if (!options_.progress({Progress::Phase::final_round, 0, 1, so_far, std::nullopt, 0}))
      throw Interrupted{};
  }

  ProblemResult search(Device& device, const Problem& excerpt) const {
    HostData part = data_;
    part.is_excerpt = true;
    part.inputs.merge(read_excerpt(device, whole_, lent_, excerpt));
    // The caller never asked for this size, so the reference is called as for a neighbouring one.
    const bool on_cpu = !card_.info.is_host() && reads_integers(whole_);
    if (data_.reference) {
      part.reference = [&](const Instance& instance, const HostData::Inputs& inputs) {
        return data_.reference_nearby(instance, inputs, on_cpu);
      };
    }
    TuneOptions options = options_;
    options.problems = {excerpt};
    return tune_with(bundle_, part, options).front();
  }

  /// A finalist that kept to the time limit on the excerpt has as much longer as the whole is
  /// larger.
  WorkerSettings settings_for_whole(const Problem& excerpt) const {
    WorkerSettings settings = worker_settings(options_, {});
    settings.timeout_s *=
        static_cast<double>(whole_.buffer_bytes()) /
        static_cast<double>(Instance(bundle_, excerpt, card_.info).buffer_bytes());
    return settings;
  }

  ProblemResult conclude(Device& device, const ProblemResult& searched) const {
    WinnersFile winners(writable_cache(options_.cache_dir), card_.info, bundle_->space,
                        options_.warning);
    winners.claim_for(source_fingerprint(*bundle_));
    const Result* on_excerpt = winners.find(searched.problem);
    if (!searched.best || on_excerpt == nullptr) throw Error("no variant works there");
    const Instance whole = whole_.compiled_by(on_excerpt->compiler);
    const Result result =
        hold_lent_round({device, card_, whole, data_, lent_, [this] { report(); }}, *on_excerpt,
                        settings_for_whole(searched.problem));
    for (const std::string& warning : result.warnings) {
      if (std::ranges::count(on_excerpt->warnings, warning) == 0)
        options_.warning("while the finalists were timed, " + warning);
    }
    winners.update(whole.problem(), [&](const Result*) { return Result(result); });
    winners.flush();

    ProblemResult made{.device = searched.device,
                       .problem = whole.problem(),
                       .best = as_trial(result.ranking.front(), result),
                       .baseline = as_trial(*result.baseline, result),
                       .space_size = searched.space_size,
                       .stored = searched.stored,
                       .usage = describe_usage(whole, result.ranking.front())};
    for (const Finalist& each : result.ranking) {
      made.trials.push_back(as_trial(each, result));
      if (made.trials.size() > 1 && each.timing.ties(result.ranking.front().timing))
        made.ties.push_back(each.parameters);
    }
    return made;
  }

  const std::shared_ptr<const Bundle>& bundle_;
  const HostData& data_;
  const LentArrays& lent_;
  const TuneOptions& options_;
  const Card& card_;
  const Instance whole_;
};

}  // namespace

std::vector<ProblemResult> tune_on_excerpt(const std::shared_ptr<const Bundle>& bundle,
                                           const HostData& data, const LentArrays& lent,
                                           const TuneOptions& given) {
  const TuneOptions options = settled(given);
  const Card card = chosen_cards(options).front();
  const Problem problem = chosen_problems(bundle->space, options).front();
  if (data.rivals || !wants_excerpt({bundle, problem, card.info})) return {};
  return ExcerptTuning(bundle, data, lent, options, card, problem).run();
}

}  // namespace varitune
