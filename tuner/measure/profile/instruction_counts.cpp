// CUPTI's SASS metrics: exact counts for each instruction.

#include <cuda.h>
#include <cupti_sass_metrics.h>

#include <array>

#include <optional>
#include "measure/profile/counters.hpp"
#include "measure/profile/cupti.hpp"

namespace varitune {
namespace {

struct InstructionCount {
  const char* name;
  const char* metric;
};

constexpr std::array instruction_counts{
    InstructionCount{"instructions", "smsp__sass_inst_executed"},
    InstructionCount{"lanes", "smsp__sass_thread_inst_executed_pred_on"},
    InstructionCount{"loads", "smsp__sass_inst_executed_op_global_ld"},
    InstructionCount{"atomics", "smsp__sass_inst_executed_op_atom"},
    InstructionCount{"atomics", "smsp__sass_inst_executed_op_global_red"},
    InstructionCount{"local", "smsp__sass_inst_executed_op_local"},
    InstructionCount{"textures", "smsp__sass_inst_executed_op_texture"},
    InstructionCount{"sectors", "smsp__sass_sectors_mem_global"},
    InstructionCount{"ideal_sectors", "smsp__sass_sectors_mem_global_ideal"},
    InstructionCount{"wavefronts", "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared"},
    InstructionCount{"ideal_wavefronts", "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal"},
};

/// CUPTI's number for it, where the chip has it.
std::optional<std::uint64_t> find_metric(const std::string& chip, const InstructionCount& count) {
  CUpti_SassMetrics_GetProperties_Params asked{.pChipName = chip.c_str(),
                                               .pMetricName = count.metric};
  const CUptiResult result = cupti::attempt("cuptiSassMetricsGetProperties", asked,
                                            CUpti_SassMetrics_GetProperties_Params_STRUCT_SIZE);
  return result == CUPTI_SUCCESS ? std::optional(asked.metric.metricId) : std::nullopt;
}

/// Once for a process: CUPTI runs out of memory on a second configuration. Gives our
/// names by its numbers.
std::map<std::uint64_t, const char*> configure(const cupti::Target& target) {
  std::map<std::uint64_t, const char*> names;
  std::vector<CUpti_SassMetrics_Config> wanted;
  for (const InstructionCount& count : instruction_counts) {
    if (const auto id = find_metric(target.chip, count)) {
      names[*id] = count.name;
      wanted.push_back({*id, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
    }
  }
  VARITUNE_CUPTI(cuptiSassMetricsSetConfig, CUpti_SassMetricsSetConfig_Params,
                 .numOfMetricConfig = wanted.size(), .pConfigs = wanted.data(),
                 .deviceIndex = target.device);
  return names;
}

/// What has been counted since the last call.
std::map<std::uint64_t, Measurements> flush_counts(
    const std::map<std::uint64_t, const char*>& names) {
  CUcontext context = cupti::target().context;
  const auto size = VARITUNE_CUPTI(cuptiSassMetricsGetDataProperties,
                                   CUpti_SassMetricsGetDataProperties_Params, .ctx = context);
  std::vector<CUpti_SassMetrics_Data> records(size.numOfPatchedInstructionRecords);
  std::vector<CUpti_SassMetrics_InstanceValue> values(records.size() * size.numOfInstances);
  if (values.empty()) return {};
  for (std::size_t i = 0; i < records.size(); ++i) {
    records[i] = {.structSize = sizeof records[i],
                  .pInstanceValues = &values[i * size.numOfInstances]};
  }
  VARITUNE_CUPTI(cuptiSassMetricsFlushData, CUpti_SassMetricsFlushData_Params, .ctx = context,
                 .numOfPatchedInstructionRecords = records.size(),
                 .numOfInstances = size.numOfInstances, .pMetricsData = records.data());
  std::map<std::uint64_t, Measurements> counts;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto name = names.find(values[i].metricId);
    if (name == names.end() || values[i].value == 0) continue;
    counts[records[i / size.numOfInstances].pcOffset][name->second] +=
        static_cast<double>(values[i].value);
  }
  return counts;
}

}  // namespace

std::vector<std::map<std::uint64_t, Measurements>> count_instructions(const Replay& replay) {
  const cupti::Target& target = cupti::target();
  static const std::map<std::uint64_t, const char*> names = configure(target);
  replay.prepare();
  VARITUNE_CUPTI(cuptiSassMetricsEnable, CUpti_SassMetricsEnable_Params, .ctx = target.context,
                 .enableLazyPatching = 1);
  const cupti::SessionEnd disable([&] {
    VARITUNE_CUPTI(cuptiSassMetricsDisable, CUpti_SassMetricsDisable_Params, .ctx = target.context);
  });
  std::vector<std::map<std::uint64_t, Measurements>> launches;
  replay.run([&](const auto& launch) {
    launch();
    launches.push_back(flush_counts(names));
  });
  return launches;
}

std::vector<std::string> missing_instruction_counts(const std::string& chip) {
  std::vector<std::string> missing;
  for (const InstructionCount& count : instruction_counts) {
    if (!find_metric(chip, count)) missing.emplace_back(count.name);
  }
  return missing;
}

}  // namespace varitune
