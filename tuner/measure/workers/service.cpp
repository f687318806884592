#include "measure/workers/service.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <future>

#include "core/store/explanations.hpp"
#include "core/store/serialise.hpp"
#include "core/support/resources.hpp"
#include "launch/compile/binary_cache.hpp"
#include "launch/device/cuda/gpu.hpp"
#include "measure/host/host.hpp"
#include "measure/profile/counters.hpp"
#include "measure/profile/profiler.hpp"
#include "measure/workers/cards.hpp"
#include "measure/workers/given_files.hpp"
#include "measure/workers/instrumenting.hpp"
#include "measure/workers/messages.hpp"

namespace varitune {

EmbeddedFiles prebuilt_kernels();

namespace {

std::shared_ptr<const Binary> buffer_kernels_for(const DeviceInfo& device) {
  const std::string_view prebuilt = prebuilt_kernels().front().content;
  const Json binaries = prebuilt.empty() ? Json::object() : decode(prebuilt);
  const auto found = binaries.find(code_target(device));
  if (found == binaries.end()) return BufferKernels::compile(*make_compiler(device));
  return std::make_shared<const Binary>(found->get<Binary>());
}

/// A cubin does not show that its kernels take stack in this way.
bool mentions_alloca(std::string_view text) {
  constexpr std::string_view word = "alloca";
  for (auto at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
    if (!text.substr(at + word.size()).starts_with('t')) return true;  // unlike "allocate"
  }
  return false;
}

}  // namespace

Json Service::answer(const Json& request) {
  const Json& verb = request.at("do");
  if (verb == "compile") return compile(request);

  if (verb == "open" && request.at("index") >= 0) {
    card_lock_ = Card{.uuid = request.at("uuid")}.lock();
  }
  std::optional<FileLock> turn;
  if (!card_lock_.empty()) turn.emplace(card_lock_);
  announce(Activity::housekeeping);

  if (verb == "try_case")
    return {{"result", examination_->run(request.at("request").get<CaseRequest>())}};
  examination_.reset();
  if (verb == "examine") {
    examination_ =
        std::make_unique<Examination>(*testbed_, request.at("examinees").get<Examinees>(),
                                      [this](std::size_t variant) { blame(variant); });
  }
  if (verb == "screen") {
    const auto best_us = from_wire<std::optional<double>>(request.at("best_us"));
    return {{"outcome", screen(*testbed_, request.at("variant").get<CompiledVariant>(), best_us)}};
  }
  if (verb == "final") return run_final(request);
  if (verb == "piecewise") return hold_piecewise(request);
  if (verb == "profile") return profile(request);
  if (verb == "time_empty_launch") return {{"time_us", time_empty_launch(*kernels_)}};
  if (verb == "inputs") return read_inputs();
  if (verb == "count_non_finite") {
    return {{"count", testbed_->use(request.at("inputs").get<Inputs>()).count_non_finite()}};
  }
  if (verb == "run_guarded") {
    testbed_->use(request.at("inputs").get<Inputs>());
    run_guarded(*testbed_, *from_wire<std::shared_ptr<const Binary>>(request.at("binary")), {});
  }
  if (verb == "try") {
    const auto variant = request.at("variant").get<CompiledVariant>();
    return {{"outcome", request.value("misaligned", false) ? try_misaligned(*testbed_, variant)
                                                           : try_once(*testbed_, variant)}};
  }
  if (verb == "open") open(request);
  if (verb == "load") load(request);
  if (verb == "unload") testbed_.reset();
  if (verb == "fill") testbed_->fill_only();
  if (verb == "prepare") testbed_->use(Inputs::first);
  if (verb == "run") run_once(request.at("variant").get<CompiledVariant>());
  return Json::object();
}

Json Service::compile(const Json& request) {
  if (compilers_.empty()) {
    // Compiling fills every core, and must not hold up the process that feeds the GPU.
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 3);
    keep_freed_memory();
  }
  const auto program = request.at("program").get<Program>();
  std::unique_ptr<Compiler>& compiler = compilers_[program.with_nvcc];
  const auto device = request.at("device").get<DeviceInfo>();
  if (!compiler) compiler = make_compiler(device, program.with_nvcc);
  const CompileMode mode = request.at("alone") ? CompileMode::alone : CompileMode::quick;
  const auto addition = request.at("addition").get<Addition>();
  const Compilation compiled =
      addition == Addition::none     ? BinaryCache().compile(*compiler, program, mode)
      : addition == Addition::delays ? compile_with_delays(*compiler, program)
      : device.is_host()
          ? BinaryCache().compile(*make_host_compiler(/*guards=*/true), program, mode)
          : compile_with_guards(*compiler, program, device.arch);
  keep_ptx(*compiler, program, compiled);
  return {{"log", compiled.log}, {"retry", compiled.retry}, {"binary", to_wire(compiled.binary)}};
}

void Service::open(const Json& request) {
  constexpr std::size_t margin = 64 << 10;
  const auto info = request.at("device").get<DeviceInfo>();
  auto kernels = std::async(std::launch::async, buffer_kernels_for, info);
  if (info.is_host()) {
    device_ = open_host_device();
  } else {
    chmod(card_lock_.c_str(), 0666);
    device_ = open_gpu(request.at("index"), request.at("margins") ? margin : 0,
                       request.at("caller_holds_gpu") ? 1 : 0);
  }
  kernels_ = std::make_unique<BufferKernels>(*device_, *kernels.get());
}

void Service::load(const Json& request) {
  testbed_.reset();
  const auto bundle = std::make_shared<Bundle>(request.at("bundle").get<Bundle>());
  for (const auto& [name, text] : *bundle->sources) {
    if (mentions_alloca(text)) device_->provide_stack();
  }
  bundle->give(GivenFiles::read(request.at("given")));
  const Instance instance(bundle, request.at("problem").get<Problem>(), device_->info());
  Testbed::Setup setup{from_wire<Binaries>(request.at("binaries")),
                       {request.at("stashes").at(0).get<std::string>(),
                        request.at("stashes").at(1).get<std::string>()},
                       request.at("signed_inputs")};
  testbed_ = std::make_unique<Testbed>(*kernels_, instance.with_nvcc(request.at("with_nvcc")),
                                       std::move(setup),
                                       [this](Activity activity) { announce(activity); });
}

Json Service::read_inputs() {
  testbed_->fill_only();
  const Buffers& buffers = testbed_->runner().buffers();
  Json inputs = Json::object();
  for (const std::size_t position : buffers.positions()) {
    if (buffers.argument(position).has_role(Role::out)) continue;
    Bytes bytes(buffers.memory(position).size);
    device_->download(bytes, buffers.original(position));
    inputs[buffers.argument(position).name] = to_wire(bytes);
  }
  return {{"inputs", std::move(inputs)}};
}

Json Service::run_final(const Json& request) {
  const auto variants = request.at("variants").get<std::vector<CompiledVariant>>();
  return run_final_round(*testbed_, variants, [this](std::size_t variant) { blame(variant); });
}

Json Service::hold_piecewise(const Json& request) {
  Runner& runner = testbed_->runner();
  if (!runner.buffers().has_originals()) testbed_->fill_only();  // it replaces a lost worker
  const auto variants = request.at("variants").get<std::vector<CompiledVariant>>();
  PiecewiseRound round(runner, variants, [this](std::size_t variant) { blame(variant); });
  if (!request.contains("piece"))
    return round.conclude(from_wire<std::shared_ptr<const Binary>>(request.at("reference")).get());

  auto piece = request.at("piece").get<std::vector<RightPart>>();
  const GivenData right = GivenFiles::read(request.at("right"));
  for (RightPart& part : piece) {
    const Bytes& content = *right.inputs.at(runner.buffers().argument(part.position).name);
    part.right = reinterpret_cast<Address>(content.data());
  }
  return {{"difference", to_wire(round.find_difference(piece))}};
}

Json Service::profile(const Json& request) {
  try {
    return {{"launches", profile_variant(*testbed_, request.at("variant").get<CompiledVariant>(),
                                         request.at("counting").get<Counting>())}};
  } catch (const NoCounters& reason) {
    return {{"refused", reason.what()}};
  } catch (const LaunchError& error) {  // patched code may need more registers than a block has
    return {{"refused", error.what()}};
  }
}

void Service::run_once(const CompiledVariant& compiled) {
  testbed_->fill_only();
  LoadedVariant variant(testbed_->runner().buffers(),
                        testbed_->instance().variant(compiled.configuration), *compiled.binary);
  testbed_->runner().execute(variant, poisons[0], Activity::variant);
}

void Service::announce(Activity activity) { channel_.send({{"note", {{"activity", activity}}}}); }

void Service::blame(std::size_t variant) { channel_.send({{"note", {{"variant", variant}}}}); }

}  // namespace varitune
