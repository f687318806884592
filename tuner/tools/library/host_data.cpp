#include "tools/library/host_data.hpp"

#include <algorithm>

#include "core/support/random.hpp"
#include "measure/workers/compile_pool.hpp"
#include "measure/workers/device_worker.hpp"
#include "measure/workers/local_executor.hpp"
#include "tools/library/resizing.hpp"
#include "tune/explain/explaining.hpp"

namespace varitune {
namespace {

bool is_all_zeros(const Bytes& content) {
  return std::ranges::all_of(content, [](std::byte each) { return each == std::byte{}; });
}

/// A first call is often a warm-up on zeros, on which any kernel agrees with any reference. Where
/// every real input is so, they get other values.
void enliven(const std::vector<Argument>& arguments, HostData::Inputs& inputs) {
  std::vector<const Argument*> reals;
  for (const Argument& each : arguments) {
    if (!each.present || each.symbol || !inputs.contains(each.name) ||
        !each.buffer().type.is_floating())
      continue;
    if (!is_all_zeros(*inputs.at(each.name))) return;
    if (each.has_role(Role::in)) reals.push_back(&each);
  }
  Random random(reals.size());
  for (const Argument* each : reals) {
    const ElementType type = each->buffer().type.scalar();
    Bytes content(inputs.at(each->name)->size());
    for (std::size_t at = 0; at + type.size() <= content.size(); at += type.size())
      type.encode(0.1 + 0.9 * random.unit(), &content[at]);
    inputs[each->name] = std::make_shared<const Bytes>(std::move(content));
  }
}

class HostProblemData final : public ProblemData {
 public:
  HostProblemData(const Bundle& bundle, const HostData& data, const Card& card,
                  const WorkerSettings& settings, const TuneOptions& options)
      : bundle_(bundle), data_(data), card_(card), settings_(settings), options_(options) {}

  std::shared_ptr<const Bundle> bundle_for(const Problem& problem) override {
    if (tried_) return std::exchange(tried_, nullptr);
    given_ = data_.inputs;
    if (data_.reference)
      enliven(
          Instance(std::make_shared<const Bundle>(bundle_), problem, card_.info).shared_arguments(),
          given_);
    inputs_ = given_;
    auto made = complete(problem, inputs_, data_.reference);
    filler_.reset();  // it would count as another user of the card while the finalists are timed
    return made;
  }

  std::shared_ptr<const Bundle> bundle_near(const Instance& tuned,
                                            const Problem& problem) override {
    if (data_.reference && !data_.reference_nearby) throw Error("the reference takes one size");
    const std::vector<Argument> own = tuned.shared_arguments();
    const std::vector<Argument> wanted =
        Instance(tuned.shared_bundle(), problem, card_.info).shared_arguments();
    HostData::Inputs inputs;
    bool has_integers = false;
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (!own[i].present || !wanted[i].present) continue;
      const arg::Buffer& buffer = own[i].buffer();
      if (!data_.inputs.contains(own[i].name)) continue;
      bytes += wanted[i].buffer().bytes();
      has_integers |= !buffer.type.is_floating() && buffer.type.kind != NumberKind::boolean;
      auto& content = inputs[own[i].name] =
          resized(given_.at(own[i].name), buffer, wanted[i].buffer());
      if (buffer.type.may_be_index())
        content = with_indices_in_bounds(content, buffer.type.scalar(), own, wanted);
    }
    if (!data_.reference) return complete(problem, inputs, nullptr);
    constexpr std::uint64_t most_bytes_on_cpu = 64 << 20;
    const bool on_cpu = has_integers && !card_.info.is_host();
    if (on_cpu && bytes > most_bytes_on_cpu) throw Error("the reference is too slow on the CPU");
    return complete(problem, inputs, [&](const Instance& instance, const HostData::Inputs& all) {
      return data_.reference_nearby(instance, all, on_cpu);
    });
  }

  /// Throws Error where it goes wrong, and stores nothing. The next `bundle_for` is of that
  /// problem.
  void try_baseline(Executor& executor, const Problem& problem) {
    const Instance instance(tried_ = bundle_for(problem), problem, card_.info);
    const Task task{problem, false, instance.uses_nvcc(), tried_};
    executor.submit(task);
    executor.submit(Probe{task, {instance.baseline()}});
    std::optional<Event> event;
    while (!(event = executor.wait(std::chrono::milliseconds(100)))) report(problem);
    for (const Outcome& outcome : std::get<FinalRound>(*event).outcomes) {
      if (outcome.status != Status::ok && outcome.status != Status::compile_error)
        throw Error("the baseline fails: " + outcome.message);
    }
  }

  std::vector<Rival> time_rivals(const Instance& tuned) override {
    filler_.reset();
    if (!data_.rivals) return {};
    return varitune::time_rivals(data_.rivals(tuned, inputs_), card_,
                                 tuned.space().cache == CacheMode::cold,
                                 [&] { report(tuned.problem()); });
  }

 private:
  /// A worker that makes the inputs which were not given.
  struct Filler {
    Filler(const Card& card, const WorkerSettings& settings)
        : pool(card.info, settings), worker(card, settings, abandon) {}

    std::atomic<bool> abandon = false;
    CompilePool pool;
    DeviceWorker worker;
  };

  /// Adds to `inputs` those that the caller's functions need.
  std::shared_ptr<const Bundle> complete(const Problem& problem, HostData::Inputs& inputs,
                                         const decltype(HostData::reference)& reference) {
    const auto made = std::make_shared<Bundle>(bundle_);
    // The space's own reference need not compile where it is replaced.
    GivenData given{inputs, reference ? std::optional(GivenData::Contents{}) : std::nullopt,
                    data_.origin};
    made->give(given);
    const Instance instance(made, problem, card_.info);
    const std::vector<Argument> arguments = instance.shared_arguments();
    bool all_given = true;
    for (std::size_t position = 0; position < arguments.size(); ++position) {
      if (!arguments[position].present || arguments[position].has_role(Role::out)) continue;
      const bool is_given = inputs.contains(arguments[position].name);
      if (is_given)
        instance.fill(position);  // refuses data of the wrong size before any worker starts
      all_given &= is_given;
    }
    if (!all_given && (reference || data_.rivals)) {
      for (auto& [name, bytes] : filled_inputs(instance)) {
        inputs.try_emplace(name, std::make_shared<const Bytes>(std::move(bytes)));
      }
    }
    if (reference) given.expected = reference(instance, inputs);
    made->give(std::move(given));
    return made;
  }

  std::map<std::string, Bytes> filled_inputs(const Instance& instance) {
    if (!filler_) filler_.emplace(card_, settings_);
    auto filled = std::async(std::launch::async, [&] {
      return filler_->worker.inputs(std::make_shared<Assignment>(
          Assignment{instance, filler_->pool.compile_setup(instance)}));
    });
    try {
      while (filled.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
        report(instance.problem());
    } catch (...) {
      filler_->abandon = true;
      filler_->pool.close();
      throw;
    }
    return filled.get();
  }

  void report(const Problem& problem) const {
    const ProblemResult so_far{card_.info.name, problem};
    if (!options_.progress({Progress::Phase::preparing, 0, 1, so_far, std::nullopt, 0}))
      throw Interrupted{};
  }

  const Bundle& bundle_;
  const HostData& data_;
  const Card& card_;
  const WorkerSettings& settings_;
  const TuneOptions& options_;
  HostData::Inputs given_, inputs_;  // of the last `bundle_for`: without the fills, and with them
  std::shared_ptr<const Bundle> tried_;
  std::optional<Filler> filler_;
};

}  // namespace

std::vector<ProblemResult> tune_with(const std::shared_ptr<const Bundle>& bundle,
                                     const HostData& data, const TuneOptions& given,
                                     const Path& worker_hint) {
  const TuneOptions options = settled(given);
  if (data.empty()) return tune_here(bundle, options, worker_hint);
  const WorkerSettings settings = worker_settings(options, worker_hint);
  std::vector<ProblemResult> results;
  for (const std::vector<Card>& cards : group_by_model(chosen_cards(options))) {
    HostProblemData own(*bundle, data, cards.front(), settings, options);
    const std::unique_ptr<Executor> executor = make_local_executor(bundle, cards, settings);
    if (data.is_excerpt) own.try_baseline(*executor, options.problems.front());
    if (!tune_on(*executor, bundle, options, results, &own)) break;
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
    HostProblemData own(*bundle, data, card, settings, options);
    return explain_choice(
        {own.bundle_for(problem), problem, card, settings, options, data.empty() ? nullptr : &own},
        asked);
  } catch (const Interrupted&) {
    return std::nullopt;
  }
}

}  // namespace varitune
