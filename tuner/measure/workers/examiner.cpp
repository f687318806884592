#include "measure/workers/examiner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/store/serialise.hpp"
#include "measure/trial/case_plan.hpp"
#include "measure/workers/instrumenting.hpp"
#include "measure/workers/messages.hpp"

namespace varitune {
namespace {

constexpr std::array other_schedules{RunSchedule::threads_reversed, RunSchedule::blocks_reversed};

/// Where there is no PTX, as on `host`, the sources have to tell.
bool mentions_a_wait(const Program& program) {
  return std::ranges::any_of(*program.sources, [](const auto& file) {
    return file.second.find("griddepcontrol.wait") != std::string::npos ||
           file.second.find("cudaGridDependencySynchronize") != std::string::npos;
  });
}

/// Whether other indices, integers or sizes could bring more terms to one atomic sum than meet
/// here. Two terms give the same bits in either order.
bool may_gain_terms(const Instance& instance, const Configuration& configuration) {
  const auto is_index = [](const Argument& each) {
    return each.present && each.has_role(Role::in) && each.buffer().type.may_be_index();
  };
  if (std::ranges::any_of(instance.shared_arguments(), is_index)) return true;
  const Space& space = instance.space();
  const std::set<std::string> extents = sizes_in_shapes(space);
  for (const auto& [name, value] : instance.problem()) {
    if (value.is_integer() && (value < Value(3) || !extents.contains(name))) return true;
  }
  const Scope scope = space.scope(instance.problem(), instance.device(), configuration);
  const auto is_short = [&](const Expression& extent) {
    try {
      return !space.problem_values_read(extent).empty() && extent.evaluate(scope) < 3;
    } catch (const InputError&) {  // of a step that does not run, or one that fills the device
      return false;
    }
  };
  return std::ranges::any_of(space.launch.steps, [&](const spec::Step& step) {
    return std::ranges::any_of(step.grid, is_short);
  });
}

}  // namespace

/// The hard cases of the finalists that are new in one round.
class Examiner::Sitting final : public Proctor {
 public:
  Sitting(Examiner& owner, DeviceWorker& worker, const Instance& instance, Examinees examinees,
          FinalRound& round, std::vector<std::size_t> left)
      : owner_(owner),
        worker_(worker),
        instance_(instance),
        examinees_(std::move(examinees)),
        round_(round),
        left_(std::move(left)),
        reference_(instance.reference()) {
    if (examinees_.stand_in) reference_ = instance.variant(examinees_.stand_in->configuration);
    for (const Outcome& outcome : round.outcomes)
      slowest_s_ = std::max(slowest_s_, 1e-6 * outcome.timing.value_or(Timing{}).time_us);
    worker.examine(examinees_, slowest_s_);
    for (const std::size_t index : left_)
      variants_.emplace(index, instance.variant(examinees_.finalists[index].configuration));
  }

  /// Returns the finalists that pass.
  std::vector<std::size_t> run(bool seek_hazards) {
    const bool compares = instance_.space().reference.kind != spec::Reference::Kind::none;
    if (compares) {
      if (has_16_bit_output()) require({.seeks_bias = true}, "", "");
      if (reference_) ordinary_ = try_hard_inputs(instance_, *this);
      note_fixed_scalars(reference_ ? try_other_scalars(instance_, *reference_, ordinary_, *this)
                                    : std::set<std::string>{});
    }
    if (seek_hazards) {
      seek_stray_reads();
      take_scheduled_forms();
      if (compares) seek_races();
    }
    if (compares) try_in_place();
    owner_.has_gap_ |= has_gap_;
    return left_;
  }

  Soundness probe(const HardCase& hard_case) override {
    const auto known = owner_.soundness_.find(key_of(hard_case));
    return known != owner_.soundness_.end() ? known->second : run_case(hard_case, {}, {});
  }

  Soundness require(const HardCase& hard_case, const std::string& where,
                    const std::string& advice) override {
    std::map<std::size_t, Outcome> failures;
    const Soundness soundness = run_case(hard_case, left_, [&](std::size_t index, Outcome outcome) {
      if (outcome.status == Status::launch_error) return note_gap(outcome.message);
      if (outcome.status == Status::timeout && hard_case.may_hang()) return;
      failures.emplace(index, std::move(outcome));
    });
    const auto is_baseline = [&](const auto& failure) {
      return examinees_.finalists[failure.first].configuration == instance_.baseline();
    };
    if (std::ranges::any_of(failures, is_baseline) && reference_ignores_scalars(hard_case))
      return owner_.soundness_[key_of(hard_case)] = Soundness::ignored;
    // On another schedule, a finalist fails on inputs that it has passed on.
    if (!failures.empty() && hard_case.needs_reference() && !hard_case.may_hang() &&
        worker_.reference_leaves_arrays(hard_case))
      return owner_.soundness_[key_of(hard_case)] = Soundness::strays;
    for (auto& [index, outcome] : failures) {
      outcome.message = where + outcome.message;
      if (examinees_.stand_in && hard_case.needs_reference())
        outcome.message += "\nThe reference fits one input alone, so the baseline stood in for it";
      if (!advice.empty()) outcome.message += '\n' + advice;
      fail(index, std::move(outcome));
    }
    return soundness;
  }

  void offer(const HardCase& hard_case) override {
    run_case(hard_case, left_, [&](std::size_t index, const Outcome&) {
      for (const auto& [name, value] : hard_case.scalars) held_.emplace(index, name);
    });
  }

 private:
  using OnFailure = std::function<void(std::size_t, Outcome)>;

  static std::string key_of(const HardCase& hard_case) {
    return encode(HardCase{hard_case.changes, hard_case.scalars});
  }

  /// As where it has the space's own value written into it.
  bool reference_ignores_scalars(const HardCase& hard_case) {
    if (hard_case.scalars.empty()) return false;
    HardCase usual{hard_case.changes};
    for (const FreeScalar& scalar : free_scalars(instance_.space(), reference_.value()))
      usual.scalars.set(scalar.name, value_of(scalar, *reference_));
    const CaseResult other = worker_.try_case({hard_case}), same = worker_.try_case({usual});
    return other.soundness == Soundness::sound && same.soundness == Soundness::sound &&
           other.checksum == same.checksum;
  }

  /// Whether a variant is never served such a launch, since its rewrites assume otherwise.
  static bool is_outside(const HardCase& hard_case, const Assumed& assumed) {
    return (hard_case.in_place && assumed.separate) ||
           std::any_of(hard_case.scalars.begin(), hard_case.scalars.end(),
                       [&](const Values::Entry& each) {
                         return assumed.scalars.find(each.first) != nullptr;
                       });
  }

  Soundness run_case(const HardCase& hard_case, std::vector<std::size_t> variants,
                     const OnFailure& on_failure) {
    const std::string key = key_of(hard_case);
    const auto known = owner_.soundness_.find(key);
    if (known != owner_.soundness_.end() && known->second != Soundness::sound) return known->second;
    if (hard_case.schedule != RunSchedule::natural)
      std::erase_if(variants, [&](std::size_t i) { return !examinees_.scheduled[i].binary; });
    std::erase_if(variants,
                  [&](std::size_t i) { return is_outside(hard_case, variants_.at(i).assumed); });
    if (left_.empty()) return Soundness::no_room;

    CaseRequest request{hard_case, std::move(variants)};
    for (const BlindSpot& spot : round_.blind) {
      if (on_failure && !hard_case.in_place && !owner_.has_teeth_.contains(spot.argument))
        request.blind.push_back(instance_.space().find_argument(spot.argument).value());
    }
    do {
      const CaseResult result = worker_.try_case(request);
      if (result.soundness == Soundness::no_room) note_gap(result.outcome.message);
      if (hard_case.needs_reference()) owner_.soundness_[key] = result.soundness;
      if (result.soundness != Soundness::sound) return result.soundness;
      for (const std::size_t position : result.has_teeth)
        owner_.has_teeth_.insert(instance_.space().arguments[position].name);
      for (std::size_t i = 0; i < result.bits.size(); ++i)
        note_bits(request.variants[i], result.bits[i]);
      if (!result.failed) break;
      on_failure(*result.failed, result.outcome);
      request.variants.erase(request.variants.begin(),
                             std::ranges::find(request.variants, *result.failed) + 1);
    } while (!request.variants.empty());
    return Soundness::sound;
  }

  /// Whether some values led the reference astray, as those do that choose where a term goes.
  bool has_strayed() const {
    return std::ranges::any_of(owner_.soundness_,
                               [](const auto& each) { return each.second == Soundness::strays; });
  }

  /// The order of a sum shows on the two schedules, where repeated runs may well keep to one.
  void note_bits(std::size_t index, std::uint64_t bits) {
    if (scheduled_bits_.try_emplace(index, bits).first->second != bits)
      owner_.may_vary_.insert(examinees_.finalists[index].configuration.key());
  }

  void fail(std::size_t index, Outcome outcome) {
    outcome.resources = round_.outcomes[index].resources;
    round_.outcomes[index] = std::move(outcome);
    std::erase(left_, index);
  }

  /// Says once that a case could not be run, which is no finalist's fault. The check is then blind.
  void note_gap(const std::string& cause) {
    if (!std::exchange(has_gap_, true))
      round_.warnings.push_back("some hard cases had to be left out of their check: " + cause);
  }

  bool has_16_bit_output() const {
    return std::ranges::any_of(arguments_, [](const Argument& each) {
      return each.present && !each.has_role(Role::in) && each.buffer().type.is_floating() &&
             each.buffer().type.scalar_bytes == 2;
    });
  }

  void note_fixed_scalars(const std::set<std::string>& varied) {
    for (const std::size_t index : left_) {
      const Variant& variant = variants_.at(index);
      for (const FreeScalar& scalar : free_scalars(instance_.space(), variant)) {
        if (!varied.contains(scalar.name) || held_.contains({index, scalar.name}))
          round_.needs[index].scalars.set(scalar.name, value_of(scalar, variant));
      }
    }
  }

  /// `host` runs any binary on any schedule, and a GPU needs the one with delays.
  void take_scheduled_forms() {
    for (const std::size_t index : std::vector(left_)) {
      const auto& [configuration, plain] = examinees_.finalists[index];
      const Compilation scheduled =
          on_host_ ? Compilation{plain} : owner_.delayed_.at(configuration.key()).get();
      require_waits(index, on_host_ ? nullptr : scheduled.binary.get());
      if (scheduled.binary && !scheduled.binary->image.empty()) {
        examinees_.scheduled[index] = {configuration, scheduled.binary};
        if (scheduled.binary->lowered.contains(atomic_sum_mark) &&
            (has_strayed() || may_gain_terms(instance_, configuration)))
          owner_.may_vary_.insert(configuration.key());
      } else {
        const std::string& log = scheduled.binary ? scheduled.binary->warnings : scheduled.log;
        note_gap("a finalist does not compile with the delays that show races: " +
                 log.substr(0, log.find('\n')));
      }
    }
    worker_.examine(examinees_, slowest_s_);
  }

  /// The tuner's own launches never let the next one start early, so no run would show the lack.
  void require_waits(std::size_t index, const Binary* delayed) {
    constexpr int first_to_overlap = 90;
    const Variant& variant = variants_.at(index);
    for (const Step& step : variant.steps) {
      if (!step.overlap || instance_.device().arch < first_to_overlap) continue;
      const std::string& entry = variant.program.entries[step.entry];
      if (delayed ? waits_for_launch_before(*delayed, entry) : mentions_a_wait(variant.program))
        continue;
      fail(index,
           {Status::wrong_result,
            fmt::format("'{}' has \"overlap\", so it may start before the launch ahead of it "
                        "ends, but it never runs griddepcontrol.wait",
                        entry)});
    }
  }

  void seek_races() {
    for (const RunSchedule schedule : other_schedules) {
      const char* order = schedule == RunSchedule::threads_reversed
                              ? "threads run from the last to the first"
                          : on_host_ ? "blocks run from the last to the first"
                                     : "threads run from the first to the last";
      require({.changes = ordinary_, .schedule = schedule},
              fmt::format("it has a race: where its {}, ", order),
              "A barrier or an atomic may be missing. --no-sanitize leaves this search out");
    }
  }

  void seek_stray_reads() {
    for (const Fence fence : {Fence::after, Fence::before}) {
      if (fence == Fence::after && on_host_) continue;  // each run has that one
      require(
          {.fence = fence},
          fmt::format("it reads outside a buffer: with no memory {} each, ",
                      fence == Fence::after ? "after" : "before"),
          "Guard the read, or give the buffer's whole shape. --no-sanitize leaves this search out");
    }
  }

  void try_in_place() {
    const Space& space = instance_.space();
    for (std::size_t output = 0; output < arguments_.size(); ++output) {
      for (std::size_t input = 0; input < arguments_.size(); ++input) {
        const Argument &to = arguments_[output], &from = arguments_[input];
        if (to.present && from.present && !to.has_role(Role::in) && from.has_role(Role::in) &&
            to.buffer().type == from.buffer().type && to.buffer().shape == from.buffer().shape &&
            space.arguments[output].buffer().compared && !space.arguments[input].symbol)
          try_in_place(output, input);
      }
    }
  }

  void try_in_place(std::size_t output, std::size_t input) {
    HardCase hard_case{.changes = ordinary_, .in_place = std::pair(output, input)};
    if (arguments_[output].has_role(Role::inout)) {
      if (!reference_) return;
      hard_case.changes.push_back({.position = output, .copied = input});
    }
    // A texture would go on reading the input's own memory.
    std::vector<std::size_t> right = left_;
    std::erase_if(right, [&](std::size_t index) {
      return std::ranges::any_of(variants_.at(index).arguments, [&](const Argument& each) {
        const auto* texture = each.as<arg::Texture>();
        return each.present && texture && (texture->source == input || texture->source == output);
      });
    });
    // Threads that read what others write may be right by the luck of one schedule.
    for (const RunSchedule schedule :
         {RunSchedule::natural, other_schedules[0], other_schedules[1]}) {
      hard_case.schedule = schedule;
      const auto leave_out = [&](std::size_t index, const Outcome&) { std::erase(right, index); };
      if (right.empty() || run_case(hard_case, right, leave_out) != Soundness::sound) return;
    }
    for (const std::size_t index : right)
      round_.needs[index].in_place.emplace_back(arguments_[output].name, arguments_[input].name);
  }

  Examiner& owner_;
  DeviceWorker& worker_;
  const Instance& instance_;
  const std::vector<Argument> arguments_ = instance_.shared_arguments();
  const bool on_host_ = instance_.device().is_host();
  Examinees examinees_;
  FinalRound& round_;
  std::vector<std::size_t> left_;  // the finalists that have not failed
  std::optional<Variant> reference_;
  std::map<std::size_t, Variant> variants_;
  std::vector<Change> ordinary_;
  std::set<std::pair<std::size_t, std::string>> held_;  // scalars that a finalist needs as they are
  std::map<std::size_t, std::uint64_t> scheduled_bits_;  // by finalist
  double slowest_s_ = 0;
  bool has_gap_ = false;
};

void Examiner::expect(CompilePool& pool, const Instance& instance,
                      const std::vector<Configuration>& finalists) {
  for (const Configuration& finalist : finalists) {
    if (instance.device().is_host() || delayed_.contains(finalist.key())) continue;
    auto compiling =
        pool.rush({instance.variant(finalist).program}, CompileMode::quick, Addition::delays);
    delayed_.emplace(finalist.key(), std::move(compiling.front()));
  }
}

FinalRound Examiner::hold_round(DeviceWorker& worker, const Instance& instance,
                                const std::vector<CompiledVariant>& variants, bool seek_hazards) {
  FinalRound round = worker.final_round(variants);
  round.needs.resize(variants.size());
  const auto has_failed = [&](std::size_t i) { return round.outcomes[i].status != Status::ok; };

  Examinees examinees{variants, std::vector<CompiledVariant>(variants.size())};
  std::vector<std::size_t> fresh;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    if (has_failed(i)) continue;
    if (!passed_.contains(variants[i].configuration.key())) fresh.push_back(i);
    if (instance.space().reference.kind == spec::Reference::Kind::files &&
        variants[i].configuration == instance.baseline())
      examinees.stand_in = variants[i];
  }
  if (!fresh.empty()) {
    Sitting sitting(*this, worker, instance, std::move(examinees), round, std::move(fresh));
    for (const std::size_t i : sitting.run(seek_hazards))
      passed_[variants[i].configuration.key()] = round.needs[i];
  }
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const std::string key = variants[i].configuration.key();
    round.needs[i] = has_failed(i) ? Needs{} : passed_.at(key);
    if (may_vary_.contains(key)) round.outcomes[i].measurements[std::string(varying_bits)] = 1;
  }
  std::erase_if(round.blind,
                [&](const BlindSpot& spot) { return has_teeth_.contains(spot.argument); });
  if (has_gap_) round.blind.push_back({"", "cases_left_out"});
  return round;
}

}  // namespace varitune
