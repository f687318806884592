// CUPTI's range profiler, with a range for each launch.

#include <cuda.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "measure/profile/counters.hpp"
#include "measure/profile/cupti.hpp"

namespace varitune {
namespace {

/// How the counts of a unit's many instances become one number.
enum class Rollup {
  sum,
  mean,
  busy,     // the microseconds that this work takes at the unit's peak rate
  busiest,  // the same, for the instance that has most
};

struct Counter {
  const char* name;
  const char* metric;
  Rollup rollup = Rollup::sum;
};

// The duration comes first, as busy times are shares of it.
constexpr Counter counters[] = {
    // NOLINT(modernize-avoid-c-arrays)
    {"duration_us", "gpu__time_duration"},
    {"active_us", "sm__cycles_active", Rollup::busy},
    {"warps_us", "sm__warps_active", Rollup::busy},
    {"issue_us", "smsp__issue_active", Rollup::busy},
    {"alu_us", "sm__pipe_alu_cycles_active", Rollup::busy},
    {"fma_us", "sm__pipe_fma_cycles_active", Rollup::busy},
    {"multiply_us", "sm__pipe_fmaheavy_cycles_active", Rollup::busy},
    {"double_us", "sm__pipe_fp64_cycles_active", Rollup::busy},
    {"tensor_us", "sm__pipe_tensor_cycles_active", Rollup::busy},
    {"special_us", "sm__inst_executed_pipe_xu", Rollup::busy},
    {"lsu_us", "sm__inst_executed_pipe_lsu", Rollup::busy},
    {"adu_us", "sm__inst_executed_pipe_adu", Rollup::busy},
    {"l1_us", "l1tex__data_pipe_lsu_wavefronts", Rollup::busy},
    {"shared_us", "l1tex__data_pipe_lsu_wavefronts_mem_shared", Rollup::busy},
    {"conflicts_us", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared", Rollup::busy},
    {"shared_atomic_us", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom", Rollup::busy},
    {"texture_filter_us", "l1tex__f_wavefronts", Rollup::busy},
    {"texture_request_us", "l1tex__texin_sm2tex_req_cycles_active", Rollup::busy},
    {"l1_return_us", "l1tex__lsu_writeback_active", Rollup::busy},
    {"to_l2_us", "l1tex__m_l1tex2xbar_req_cycles_active", Rollup::busy},
    {"from_l2_us", "l1tex__m_xbar2l1tex_read_sectors", Rollup::busy},
    {"l2_atomic_us", "lts__d_atomic_input_cycles_active", Rollup::busy},
    {"dram_us", "dram__throughput", Rollup::busy},
    {"constant_us", "idc__request_cycles_active", Rollup::busy},
    {"busiest_sm_us", "sm__cycles_active", Rollup::busiest},
    {"busiest_l2_tag_us", "lts__t_tag_requests", Rollup::busiest},
    {"busiest_l2_atomic_us", "lts__d_atomic_input_cycles_active", Rollup::busiest},
    {"instructions", "smsp__inst_executed"},
    {"lane_instructions", "smsp__thread_inst_executed_pred_on"},
    {"dram_bytes", "dram__bytes"},
    {"texture_requests", "l1tex__t_requests_pipe_tex"},
    {"shared_atomics", "smsp__inst_executed_op_shared_atom"},
    {"warp_cycles", "smsp__warps_active"},
    {"load_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld"},
    {"load_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld"},
    {"store_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st"},
    {"store_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_st"},
    {"atomic_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_atom"},
    {"atomic_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_atom"},
    {"reduction_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_red"},
    {"reduction_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_red"},
    {"local_load_sectors", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld"},
    {"local_store_sectors", "l1tex__t_sectors_pipe_lsu_mem_local_op_st"},
    {"stall_barrier", "smsp__warps_issue_stalled_barrier"},
    {"stall_membar", "smsp__warps_issue_stalled_membar"},
    {"stall_branch_resolving", "smsp__warps_issue_stalled_branch_resolving"},
    {"stall_drain", "smsp__warps_issue_stalled_drain"},
    {"stall_lg_throttle", "smsp__warps_issue_stalled_lg_throttle"},
    {"stall_long_scoreboard", "smsp__warps_issue_stalled_long_scoreboard"},
    {"stall_math_pipe_throttle", "smsp__warps_issue_stalled_math_pipe_throttle"},
    {"stall_mio_throttle", "smsp__warps_issue_stalled_mio_throttle"},
    {"stall_no_instruction", "smsp__warps_issue_stalled_no_instruction"},
    {"stall_short_scoreboard", "smsp__warps_issue_stalled_short_scoreboard"},
    {"stall_sleeping", "smsp__warps_issue_stalled_sleeping"},
    {"stall_tex_throttle", "smsp__warps_issue_stalled_tex_throttle"},
    {"stall_wait", "smsp__warps_issue_stalled_wait"},
    {"cycles", "sm__cycles_elapsed", Rollup::mean},
};

std::string full_name(const Counter& counter) {
  constexpr std::array suffixes{".sum", ".avg", ".avg.pct_of_peak_sustained_elapsed",
                                ".max.pct_of_peak_sustained_elapsed"};
  return counter.metric + std::string(suffixes[static_cast<std::size_t>(counter.rollup)]);
}

/// Our counters that one chip has, scheduled into passes.
class Schedule {
 public:
  explicit Schedule(const std::string& chip)
      : host_(VARITUNE_CUPTI(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
                             .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                             .pChipName = chip.c_str())
                  .pHostObject) {
    for (const Counter& counter : counters) {
      if (!is_known(counter)) {
        missing.emplace_back(counter.name);
        continue;
      }
      known_.push_back(&counter);
      texts_.push_back(full_name(counter));
    }
    for (const std::string& text : texts_) names.push_back(text.c_str());
    VARITUNE_CUPTI(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
                   .pHostObject = host_.get(), .ppMetricNames = names.data(),
                   .numMetrics = names.size());
    image.resize(VARITUNE_CUPTI(cuptiProfilerHostGetConfigImageSize,
                                CUpti_Profiler_Host_GetConfigImageSize_Params,
                                .pHostObject = host_.get())
                     .configImageSize);
    VARITUNE_CUPTI(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
                   .pHostObject = host_.get(), .configImageSize = image.size(),
                   .pConfigImage = image.data());
  }

  Measurements evaluate(const std::vector<std::uint8_t>& data, std::size_t launch) {
    std::vector<double> values(names.size());
    VARITUNE_CUPTI(cuptiProfilerHostEvaluateToGpuValues,
                   CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = host_.get(),
                   .pCounterDataImage = data.data(), .counterDataImageSize = data.size(),
                   .rangeIndex = launch, .ppMetricNames = names.data(), .numMetrics = names.size(),
                   .pMetricValues = values.data());
    const double duration_us = values[0] /= 1e3;
    Measurements measured;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) continue;
      measured[known_[i]->name] =
          known_[i]->rollup >= Rollup::busy ? values[i] / 100 * duration_us : values[i];
    }
    return measured;
  }

  std::vector<std::string> missing;
  std::vector<const char*> names;
  std::vector<std::uint8_t> image;

 private:
  // Adding an unknown metric would spoil the whole schedule.
  bool is_known(const Counter& counter) const {
    const std::string name = full_name(counter);  // CUPTI 12 refuses a bare one
    CUpti_Profiler_Host_GetSubMetrics_Params asked{
        .pHostObject = host_.get(),
        .metricType = std::string_view(counter.metric).ends_with("throughput")
                          ? CUPTI_METRIC_TYPE_THROUGHPUT
                          : CUPTI_METRIC_TYPE_COUNTER,
        .pMetricName = name.c_str()};
    return cupti::attempt("cuptiProfilerHostGetSubMetrics", asked,
                          CUpti_Profiler_Host_GetSubMetrics_Params_STRUCT_SIZE) == CUPTI_SUCCESS &&
           asked.numOfSubmetrics > 0;
  }

  struct ReleaseHost {
    void operator()(CUpti_Profiler_Host_Object* host) const {
      CUpti_Profiler_Host_Deinitialize_Params parameters{.pHostObject = host};
      cupti::attempt("cuptiProfilerHostDeinitialize", parameters,
                     CUpti_Profiler_Host_Deinitialize_Params_STRUCT_SIZE);
    }
  };

  std::unique_ptr<CUpti_Profiler_Host_Object, ReleaseHost> host_;
  std::vector<const Counter*> known_;
  std::vector<std::string> texts_;
};

std::vector<Measurements> count_in_ranges(const Replay& replay, CUpti_ProfilerRange ranges) {
  static Schedule& schedule = *new Schedule(cupti::target().chip);  // CUPTI may unload before it
  CUpti_RangeProfiler_Object* const profiler =
      VARITUNE_CUPTI(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params,
                     .ctx = cupti::target().context)
          .pRangeProfilerObject;
  const cupti::SessionEnd disable([&] {
    VARITUNE_CUPTI(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params,
                   .pRangeProfilerObject = profiler);
  });
  std::vector<std::uint8_t> data(
      VARITUNE_CUPTI(cuptiRangeProfilerGetCounterDataSize,
                     CUpti_RangeProfiler_GetCounterDataSize_Params,
                     .pRangeProfilerObject = profiler, .pMetricNames = schedule.names.data(),
                     .numMetrics = schedule.names.size(), .maxNumOfRanges = replay.launches,
                     .maxNumRangeTreeNodes = static_cast<std::uint32_t>(replay.launches))
          .counterDataSize);
  VARITUNE_CUPTI(cuptiRangeProfilerCounterDataImageInitialize,
                 CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
                 .pRangeProfilerObject = profiler, .counterDataSize = data.size(),
                 .pCounterData = data.data());

  // The passes are replayed here. CUPTI's own replay would save and restore all of the memory, and
  // leave each kernel of a pipeline a cache that the one before it did not.
  VARITUNE_CUPTI(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params,
                 .pRangeProfilerObject = profiler, .configSize = schedule.image.size(),
                 .pConfig = schedule.image.data(), .counterDataImageSize = data.size(),
                 .pCounterDataImage = data.data(), .range = ranges, .replayMode = CUPTI_UserReplay,
                 .maxRangesPerPass = replay.launches, .numNestingLevels = 1, .minNestingLevel = 1,
                 .passIndex = 0, .targetNestingLevel = 1);
  for (bool done = false; !done;) {
    replay.prepare();
    VARITUNE_CUPTI(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params,
                   .pRangeProfilerObject = profiler);
    std::size_t number = 0;
    replay.run([&](const auto& launch) {
      if (ranges == CUPTI_AutoRange) return launch();
      const std::string name = std::to_string(number++);
      VARITUNE_CUPTI(cuptiRangeProfilerPushRange, CUpti_RangeProfiler_PushRange_Params,
                     .pRangeProfilerObject = profiler, .pRangeName = name.c_str());
      launch();
      VARITUNE_CUPTI(cuptiRangeProfilerPopRange, CUpti_RangeProfiler_PopRange_Params,
                     .pRangeProfilerObject = profiler);
    });
    done = VARITUNE_CUPTI(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params,
                          .pRangeProfilerObject = profiler)
               .isAllPassSubmitted != 0;
  }
  VARITUNE_CUPTI(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params,
                 .pRangeProfilerObject = profiler);

  std::vector<Measurements> measured;
  while (measured.size() < replay.launches) {
    measured.push_back(schedule.evaluate(data, measured.size()));
  }
  return measured;
}

}  // namespace

// CUPTI 12 does not hear of launches from a driver for CUDA 13, so it opens no ranges by itself.
// Its own are preferred, since they hold nothing but the kernel.
std::vector<Measurements> count_launches(const Replay& replay) {
  static bool needs_own_ranges = false;
  if (!needs_own_ranges) {
    std::vector<Measurements> measured = count_in_ranges(replay, CUPTI_AutoRange);
    if (std::ranges::all_of(measured, was_counted)) return measured;
  }
  std::vector<Measurements> measured = count_in_ranges(replay, CUPTI_UserRange);
  needs_own_ranges = std::ranges::all_of(measured, was_counted);
  if (!needs_own_ranges)
    throw NoCounters(
        "CUPTI counted nothing. Try the CUPTI of the CUDA version that the driver has");
  std::ranges::for_each(measured, leave_out_idle_time);
  return measured;
}

std::vector<std::string> counted_chips() {
  const auto chips = VARITUNE_CUPTI(cuptiProfilerHostGetSupportedChips,
                                    CUpti_Profiler_Host_GetSupportedChips_Params);
  return {chips.ppChipNames, chips.ppChipNames + chips.numChips};
}

std::vector<std::string> missing_launch_counters(const std::string& chip) {
  return Schedule(chip).missing;
}

}  // namespace varitune
