#include "measure/profile/profiler.hpp"

#include <algorithm>

#include "measure/profile/code_map.hpp"
#include "measure/profile/counters.hpp"
#include "measure/trial/loaded_variant.hpp"

namespace varitune {
namespace {

Measurements describe_launch(const Launch& launch) {
  const Function::Usage usage = launch.function->usage();
  const std::uint64_t threads = volume(launch.block);
  const auto number = [](auto value) { return static_cast<double>(value); };
  return {{"blocks", number(volume(launch.grid))},
          {"threads", number(threads)},
          {"registers", number(usage.registers)},
          {"shared_bytes", number(usage.static_shared_bytes + launch.shared_bytes)},
          {"local_bytes", number(usage.local_bytes)},
          {"overlaps", number(launch.overlap)},
          {"blocks_per_sm", number(launch.function->blocks_per_sm(threads, launch.shared_bytes))}};
}

Replay make_replay(Runner& runner, LoadedVariant& variant, std::size_t launches) {
  Replay replay{launches};
  replay.run = [&device = runner.device(), &variant](const Replay::Around& around) {
    for (const Command& command : variant.commands()) {
      const auto run = [&] {
        device.enqueue(command);
        device.finish();
      };
      std::holds_alternative<Launch>(command) ? around(run) : run();
    }
  };
  replay.prepare = [&runner, &variant] {
    runner.announce(Activity::housekeeping);
    runner.buffers().restore_inout(1);
    variant.set_symbols();
    if (runner.instance().space().cache == CacheMode::cold) runner.kernels().flush_cache();
    runner.device().finish();
  };
  return replay;
}

}  // namespace

std::vector<Profile::Launch> profile_variant(Testbed& testbed, const CompiledVariant& variant,
                                             Counting counting) {
  testbed.use(Inputs::first);
  Runner& runner = testbed.runner();
  LoadedVariant loaded(runner.buffers(), testbed.instance().variant(variant.configuration),
                       *variant.binary);
  std::vector<Profile::Launch> launches;
  for (const auto& step : loaded.plan().steps) {
    if (const auto* call = std::get_if<LaunchPlan::Call>(&step)) {
      launches.push_back({call->entry, describe_launch(call->launch)});
    }
  }

  std::vector<std::map<std::uint64_t, Measurements>> counts(launches.size());
  const Replay replay = make_replay(runner, loaded, launches.size());
  if (counting == Counting::launches && !launches.empty()) {
    replay.prepare();
    replay.run_plainly();  // so that the first pass finds the caches as the others do
    std::vector<Measurements> counted = count_launches(replay);
    for (std::size_t i = 0; i < launches.size(); ++i) launches[i].measurements.merge(counted[i]);
  }
  if (counting == Counting::instructions) counts = count_instructions(replay);
  for (std::size_t i = 0; i < launches.size(); ++i) {
    launches[i].lines = sum_lines(map_code(loaded.variant().program, variant.binary->image,
                                           variant.binary->lowered.at(launches[i].entry)),
                                  counts[i]);
  }
  return launches;
}

double time_empty_launch(BufferKernels& kernels) {
  constexpr int batch = 100;
  const std::unique_ptr<Memory> memory = kernels.device().allocate(32);
  const std::vector<Command> launches(batch,
                                      kernels.copy(memory->address, memory->address + 16, 0));
  const std::unique_ptr<RecordedCommands> recording = kernels.device().record(launches);
  return std::min({recording->time(), recording->time(), recording->time()}) / batch;
}

}  // namespace varitune
