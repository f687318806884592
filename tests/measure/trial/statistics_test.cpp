#include "measure/trial/statistics.hpp"

#include "launch/device/cuda/monitor.hpp"
#include "testing/testing.hpp"

namespace varitune {
namespace {

TEST(Statistics, OneOutlierMovesNeitherMedianNorSpread) {
  const Timing timing = summarise({12, 10, 9000, 11, 13}, 7, true);
  EXPECT_EQ(timing.time_us, 12);
  EXPECT_EQ(timing.spread_us, 2);
  EXPECT_EQ(timing.samples, 5);
  EXPECT_EQ(timing.batch, 7);
  EXPECT_TRUE(timing.cold);
  EXPECT_EQ(summarise({4, 2}, 1, false).time_us, 3);
  EXPECT_EQ(summarise({4}, 1, false).spread_us, 0);
}

TEST(Statistics, OnlyShortKernelsAreBatched) {
  EXPECT_EQ(batch_for(2, Stage::screening), 100);
  EXPECT_EQ(batch_for(0, Stage::final), 200);
  EXPECT_EQ(batch_for(150, Stage::final), 10);
  EXPECT_EQ(batch_for(5000, Stage::final), 1);
}

TEST(Statistics, LosersGetFewerSamplesThanContenders) {
  const auto samples_taken = [](double time_us, std::optional<double> best_us) {
    std::vector<double> samples;
    while (!screened_enough(samples, 1, best_us)) samples.push_back(time_us);
    return samples.size();
  };
  EXPECT_EQ(samples_taken(500, std::nullopt), 5U);
  EXPECT_EQ(samples_taken(500, 450), 5U);
  EXPECT_EQ(samples_taken(500, 300), 2U);
  EXPECT_EQ(samples_taken(50'000, 300), 1U);
  EXPECT_EQ(samples_taken(50'000, 50'000), 3U);
}

TEST(Statistics, OneDisturbedSampleDoesNotDropAContender) {
  EXPECT_FALSE(screened_enough(std::vector{900.0}, 1, 100));
  EXPECT_FALSE(screened_enough(std::vector{900.0, 101.0}, 1, 100));
}

TEST(Monitor, WarnsOfThrottlingAndOfOtherProcesses) {
  constexpr unsigned long long idle = 0x01, power_cap = 0x04, thermal = 0x40;
  EXPECT_TRUE(cuda::describe_disturbances(idle, 1).empty());
  const auto warnings = cuda::describe_disturbances(power_cap | thermal, 3);
  ASSERT_EQ(warnings.size(), 2U);
  EXPECT_TRUE(test::mentions(warnings[0], {"power limit", "heat"}));
  EXPECT_TRUE(test::mentions(warnings[1], {"3 processes"}));
}

}  // namespace
}  // namespace varitune
