#include <gtest/gtest.h>

#include "core/support/text.hpp"
#include "measure/profile/counters.hpp"

namespace varitune {
namespace {

TEST(CounterNames, AreKnownOnEverySupportedChip) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "CUPTI opens its libraries with RTLD_DEEPBIND, which the sanitizers refuse";
#endif
  std::vector<std::string> chips;
  try {
    chips = counted_chips();
  } catch (const NoCounters& reason) {
    GTEST_SKIP() << "no names of counters: " << reason.what();
  }
  // Volta has no range profiler, and the chips that end in B are Tegra's, which have no DRAM unit.
  std::erase_if(chips, [](auto& chip) { return chip.starts_with("GV") || chip.ends_with('B'); });
  EXPECT_GE(chips.size(), 15U);
  for (const std::string& chip : chips) {
    // These have one pipe for all multiplications.
    const bool has_one_pipe = chip.starts_with("TU") || chip == "GA100";
    EXPECT_EQ(join(missing_launch_counters(chip), " "), has_one_pipe ? "multiply_us" : "") << chip;
    EXPECT_EQ(join(missing_instruction_counts(chip), " "), "") << chip;
  }
}

TEST(Counters, ThatAreAllZeroAreNone) {
  EXPECT_FALSE(was_counted({{"duration_us", 0}, {"instructions", 0}}));
  EXPECT_FALSE(was_counted({{"duration_us", 3}}));
  EXPECT_TRUE(was_counted({{"duration_us", 3}, {"instructions", 1}}));
}

TEST(Counters, ARangeAroundALaunchLosesItsIdleTimeAndKeepsItsClockAndItsWork) {
  Measurements launch{{"duration_us", 50}, {"cycles", 1e5}, {"busiest_sm_us", 10}, {"dram_us", 8}};
  leave_out_idle_time(launch);
  EXPECT_EQ(
      launch,
      (Measurements{{"duration_us", 10}, {"cycles", 2e4}, {"busiest_sm_us", 10}, {"dram_us", 8}}));
}

}  // namespace
}  // namespace varitune
