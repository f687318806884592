#include "measure/workers/device_worker.hpp"

#include <fmt/format.h>

#include <numeric>

#include <fmt/ranges.h>
#include <chrono>
#include "core/store/explanations.hpp"
#include "core/store/serialise.hpp"
#include "launch/device/cuda/gpu.hpp"
#include "measure/trial/examination.hpp"
#include "measure/workers/messages.hpp"

namespace varitune {
namespace {

bool mentions_shared_memory(const Program& program) {
  return std::ranges::any_of(*program.sources, [](const auto& file) {
    return file.second.find("shared") != std::string::npos;
  });
}

}  // namespace

Assignment make_assignment(CompilePool& pool, const Instance& instance, bool optional) {
  const auto compile_guarded = [&pool, instance] {
    const Program program = trusted_variant(instance).program;
    return pool.rush({program}, CompileMode::quick, Addition::guards).front().get().binary;
  };
  return {instance, pool.compile_setup(instance), optional, !instance.signed_buffers().empty(),
          std::async(std::launch::deferred, compile_guarded)};
}

DeviceWorker::DeviceWorker(Card card, WorkerSettings settings, const std::atomic<bool>& abandon,
                           WaitClock* waits)
    : card_(std::move(card)), settings_(std::move(settings)), abandon_(abandon), waits_(waits) {}

void DeviceWorker::assign(std::shared_ptr<const Assignment> assignment) {
  if (assignment == assignment_) return;
  const auto start = std::chrono::steady_clock::now();
  set_up(std::move(assignment), "prepare");
  setup_s_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  case_limit_s_ = std::max(1.0, 2 * setup_s_);
  if (!signed_inputs_) return;
  probe_limit_s_ = std::max(settings_.timeout_s, 2 * setup_s_);
  const std::optional<std::string> objection = object_to_signed_inputs();
  probe_limit_s_.reset();
  if (!objection) return;
  domain_notice_ = fmt::format(
      "{} where '{}' may be negative, so variants are screened on positive values alone",
      *objection, fmt::join(assignment_->instance.signed_buffers(), "', '"));
  signed_inputs_ = loaded_ = false;
  stashes_[1] = MemoryFile();
}

// The parent decides whether signed inputs suit the kernel, since trying them may kill the worker.
std::optional<std::string> DeviceWorker::object_to_signed_inputs() {
  const auto non_finite = [&](Inputs inputs) {
    Json reply;
    return attempt({{"do", "count_non_finite"}, {"inputs", inputs}}, reply) ? Json()
                                                                            : reply.at("count");
  };
  const Json usual = non_finite(Inputs::first);
  try {
    if (non_finite(Inputs::second) > usual) return "the reference is not finite";
  } catch (const Error&) {
    return "the reference fails";
  }
  if (!mentions_shared_memory(trusted_variant(assignment_->instance).program) ||
      !leaves_arrays(Inputs::second))
    return std::nullopt;
  always_leaves_arrays_ = leaves_arrays(Inputs::first);
  if (always_leaves_arrays_) return std::nullopt;
  return "the reference leaves a shared array";
}

bool DeviceWorker::leaves_arrays(Inputs inputs) {
  const std::shared_ptr<const Binary>& guarded = assignment_->guarded.get();
  if (!guarded) return false;
  Json reply;
  const auto failure =
      attempt({{"do", "run_guarded"}, {"inputs", inputs}, {"binary", to_wire(guarded)}}, reply);
  return failure && failure->outcome.status == Status::fault;
}

bool DeviceWorker::reference_leaves_arrays(const HardCase& hard_case) {
  if (always_leaves_arrays_ || !assignment_->guarded.get()) return false;
  const CaseRequest request{.hard_case = hard_case, .guarded = assignment_->guarded.get()};
  if (try_case(request).soundness != Soundness::strays) return false;
  has_examinees_ = false;  // a request of another kind ends the examination
  return !(always_leaves_arrays_ = leaves_arrays(Inputs::first));
}

Json DeviceWorker::set_up(std::shared_ptr<const Assignment> assignment, const char* request) {
  assignment_ = std::move(assignment);
  given_.hold(assignment_->instance.bundle().given);
  stashes_ = {};
  signed_inputs_ = assignment_->signed_inputs;
  domain_notice_.reset();
  always_leaves_arrays_ = false;
  loaded_ = false;
  may_skip_ = card_.info.is_host() && assignment_->optional;
  Json reply;
  if (const auto failure = attempt({{"do", request}}, reply)) fail_setup(failure->outcome);
  may_skip_ = false;
  return reply;
}

Outcome DeviceWorker::screen(const CompiledVariant& variant, std::optional<double> best_us) {
  const Json request{{"do", "screen"}, {"variant", variant}, {"best_us", to_wire(best_us)}};
  Json reply;
  if (const auto failure = attempt(request, reply)) return failure->outcome;
  return reply.at("outcome").get<Outcome>();
}

void DeviceWorker::assign_briefly(std::shared_ptr<const Assignment> assignment) {
  if (assignment == assignment_) return;
  probe_limit_s_ = settings_.timeout_s;
  try {
    set_up(std::move(assignment), "prepare");
    probe_limit_s_.reset();
  } catch (const Error&) {
    probe_limit_s_.reset();
    assignment_.reset();
    throw;
  }
}

Outcome DeviceWorker::try_once(const CompiledVariant& variant, bool misaligned) {
  Json reply;
  const auto failure =
      attempt({{"do", "try"}, {"variant", variant}, {"misaligned", misaligned}}, reply);
  return failure ? failure->outcome : reply.at("outcome").get<Outcome>();
}

FinalRound DeviceWorker::final_round(const std::vector<CompiledVariant>& variants) {
  std::vector<Outcome> outcomes(variants.size());
  std::vector<std::size_t> left(variants.size());
  std::iota(left.begin(), left.end(), 0);
  while (!left.empty()) {
    Json request{{"do", "final"}, {"variants", Json::array()}};
    for (const std::size_t i : left) request["variants"].push_back(variants[i]);
    Json reply;
    if (const auto failure = attempt(request, reply)) {
      outcomes[left[failure->variant]] = failure->outcome;
      left.erase(left.begin() + static_cast<std::ptrdiff_t>(failure->variant));
      continue;
    }
    auto round = reply.get<FinalRound>();
    for (std::size_t i = 0; i < left.size(); ++i) outcomes[left[i]] = round.outcomes[i];
    round.outcomes = std::move(outcomes);
    return round;
  }
  return {std::move(outcomes)};
}

void DeviceWorker::examine(const Examinees& examinees, double slowest_s) {
  examinees_ = {{"do", "examine"}, {"examinees", examinees}};
  has_examinees_ = false;
  case_limit_s_ = std::max(1.0, 2 * setup_s_) + 20 * slowest_s;
}

CaseResult DeviceWorker::try_case(const CaseRequest& request) {
  variant_may_hang_ = request.hard_case.may_hang();
  Json reply;
  const auto failure = attempt({{"do", "try_case"}, {"request", request}}, reply);
  variant_may_hang_ = false;
  if (!failure) return reply.at("result").get<CaseResult>();
  if (activity_ == Activity::reference_on_hard_case) return {.soundness = Soundness::strays};
  if (!has_begun_variants_) fail_setup(failure->outcome);
  return {.failed = failure->variant, .outcome = failure->outcome};
}

void DeviceWorker::make_room() {
  constexpr std::uint64_t large_bytes = 16 << 20;
  if (!process_ || !loaded_ || !assignment_ || !assignment_->instance.bundle().given.expected ||
      assignment_->instance.buffer_bytes() < large_bytes)
    return;
  Json reply;
  attempt({{"do", "unload"}}, reply);
  loaded_ = false;
}

double DeviceWorker::time_empty_launch() {
  Json reply;
  if (const auto failure = attempt({{"do", "time_empty_launch"}}, reply))
    fail_setup(failure->outcome);
  return reply.at("time_us");
}

std::variant<std::vector<Profile::Launch>, std::string> DeviceWorker::profile(
    const CompiledVariant& variant, Counting counting) {
  Json reply;
  if (const auto failure =
          attempt({{"do", "profile"}, {"variant", variant}, {"counting", counting}}, reply)) {
    return "under the profiler, " + failure->outcome.message;
  }
  if (reply.contains("refused")) return reply["refused"].get<std::string>();
  return reply.at("launches").get<std::vector<Profile::Launch>>();
}

std::map<std::string, Bytes> DeviceWorker::inputs(std::shared_ptr<const Assignment> assignment) {
  return from_wire<std::map<std::string, Bytes>>(
      set_up(std::move(assignment), "inputs").at("inputs"));
}

std::optional<std::string> DeviceWorker::find_difference(
    std::shared_ptr<const Assignment> assignment, const std::vector<CompiledVariant>& finalists,
    const std::vector<RightPart>& piece, const GivenData::Contents& right) {
  GivenFiles files;
  files.hold({right});
  return from_wire<std::optional<std::string>>(
      hold_piecewise(std::move(assignment), finalists, {{"piece", piece}, {"right", files.paths()}})
          .at("difference"));
}

FinalRound DeviceWorker::conclude(std::shared_ptr<const Assignment> assignment,
                                  const std::vector<CompiledVariant>& finalists,
                                  const std::shared_ptr<const Binary>& reference) {
  return hold_piecewise(std::move(assignment), finalists, {{"reference", to_wire(reference)}})
      .get<FinalRound>();
}

Json DeviceWorker::hold_piecewise(std::shared_ptr<const Assignment> assignment,
                                  const std::vector<CompiledVariant>& finalists, Json request) {
  if (assignment != assignment_) set_up(std::move(assignment), "fill");
  request["do"] = "piecewise";
  request["variants"] = finalists;
  Json reply;
  if (const auto failure = attempt(request, reply)) {
    throw Error(fmt::format("{} fails: {}", finalists[failure->variant].configuration.text(),
                            failure->outcome.message));
  }
  return reply;
}

int DeviceWorker::run_under(std::vector<std::string> wrapper, const CompiledVariant& variant) {
  constexpr double limit_s = 1800;
  wrapper.push_back(settings_.program);
  Process process(wrapper, abandon_);
  try {
    process.call(open_request(false), limit_s);  // margins would hide small overruns from it
    process.call(load_request(), limit_s);
    process.call({{"do", "run"}, {"variant", variant}}, limit_s);
  } catch (const DeviceFault&) {  // the wrapper stopped the kernel, and will say why
  }
  process.call({{"do", "quit"}}, limit_s);
  return process.wait_for_exit();
}

// A worker that is lost while no variant runs says nothing of any variant, so it gets a second try.
std::optional<DeviceWorker::WorkerFailure> DeviceWorker::attempt(const Json& request, Json& reply) {
  for (bool last_try = false;; last_try = true) {
    Outcome outcome{Status::fault};
    try {
      if (!process_) {
        loaded_ = false;
        process_ = std::make_unique<Process>(std::vector{settings_.program.string()}, abandon_);
        call(open_request(true));
      }
      has_examinees_ &= loaded_;
      if (!loaded_) call(load_request());
      loaded_ = true;
      if (request.at("do") == "try_case" && !std::exchange(has_examinees_, true)) call(examinees_);
      reply = call(request);
      return std::nullopt;
    } catch (const WatchdogTimeout& timeout) {
      outcome = {.status = Status::timeout, .message = timeout.what(), .retry = true};
    } catch (const HardwareFault& fault) {
      outcome = {.status = Status::fault, .message = fault.what(), .retry = true};
    } catch (const DeviceFault& fault) {
      outcome.message = fault.what();
      if (const std::string words = process_->last_words(); !words.empty()) {
        outcome.message += "\n" + words.substr(words.rfind('\n') + 1);  // such as a failed assert
      }
    } catch (const WorkerLost& lost) {
      const bool late = lost.cause == WorkerLost::Cause::deadline;
      outcome.status = late ? Status::timeout : Status::fault;
      outcome.message = (late ? "it " : "the worker ") + std::string(lost.what());
      outcome.retry = lost.cause == WorkerLost::Cause::killed_from_outside;
    }
    process_.reset();
    if (!last_try && (activity_ == Activity::housekeeping || outcome.retry)) continue;
    if (activity_ == Activity::reference || activity_ == Activity::generator || !loaded_) {
      fail_setup(outcome);
    }
    if (activity_ == Activity::variant_on_signed_inputs && !outcome.retry) {
      outcome.message += '\n' + signed_inputs_advice(assignment_->instance);
    }
    return WorkerFailure{outcome, variant_};
  }
}

Json DeviceWorker::call(const Json& request) {
  activity_ = Activity::housekeeping;
  variant_ = 0;
  has_begun_variants_ = false;
  // Until its first note, the worker may be waiting for another process to leave the card.
  if (waits_ != nullptr) waits_->start();
  return process_->call(request, Process::no_limit, [this](const Json& note) {
    if (waits_ != nullptr) waits_->stop();
    if (note.contains("activity")) activity_ = note["activity"].get<Activity>();
    if (note.contains("variant")) variant_ = note["variant"];
    has_begun_variants_ |= note.contains("variant");
    return limit();
  });
}

double DeviceWorker::limit() const {
  constexpr double host_patience_s = 2;
  if (activity_ == Activity::reference_on_hard_case) return case_limit_s_;
  if (activity_ == Activity::variant && variant_may_hang_) return case_limit_s_;
  if (activity_ == Activity::variant || activity_ == Activity::variant_on_signed_inputs)
    return settings_.timeout_s;
  if (activity_ != Activity::housekeeping && probe_limit_s_) return *probe_limit_s_;
  if (activity_ != Activity::housekeeping && may_skip_) return host_patience_s;
  return std::max(120.0, 10 * settings_.timeout_s);
}

void DeviceWorker::fail_setup(const Outcome& outcome) const {
  const char* what = activity_ == Activity::reference   ? "the reference"
                     : activity_ == Activity::generator ? "a generator kernel"
                                                        : "setting the problem up";
  if (outcome.status == Status::timeout && may_skip_) {
    throw TooSlowForHost(fmt::format(
        "{} takes over {:g} s on the CPU; name the problem with --problem to tune it anyway", what,
        limit()));
  }
  throw Error(fmt::format("{}: {} failed on {{{}}}: {}", assignment_->instance.space().file, what,
                          assignment_->instance.problem().text(", "), outcome.message));
}

Json DeviceWorker::open_request(bool margins) const {
  return {{"do", "open"},
          {"device", card_.info},
          {"index", card_.index},
          {"uuid", card_.uuid},
          {"caller_holds_gpu", card_.index >= 0 && holds_gpu(card_.index)},
          {"margins", margins}};
}

Json DeviceWorker::load_request() const {
  return {{"do", "load"},
          {"bundle", assignment_->instance.bundle()},
          {"given", given_.paths()},
          {"problem", assignment_->instance.problem()},
          {"with_nvcc", assignment_->instance.uses_nvcc()},
          {"binaries", to_wire(assignment_->setup.get())},
          {"stashes", Json::array({stashes_[0].path().string(), stashes_[1].path().string()})},
          {"signed_inputs", signed_inputs_}};
}

}  // namespace varitune
