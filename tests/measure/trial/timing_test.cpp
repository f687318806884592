#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

class Timed : public OnEachDevice {};

// It traps unless it finds its data as filled, so a launch on stale data would be a fault.
constexpr const char* once_only = R"(
  __global__ void k(int* data) {
    if (data[threadIdx.x]++ != 7) __trap();
  })";

std::string inout_space(std::string_view cache) {
  return fmt::format(R"(
    "arguments": [{{"name": "data", "type": "int32", "shape": [8], "role": "inout", "fill": {{"constant": 7}}}}],
    "launch": {{"block": [8], "grid": [1]}}, "timing": {{"cache": "{}"}},
    "reference": {{"fills": {{"data": {{"constant": 8}}}}}})",
                     cache);
}

TEST_P(Timed, EveryLaunchOfABatchStartsFromRestoredData) {
  const ProblemResult result = tune(once_only, inout_space("warm"));
  ASSERT_TRUE(came_to(result.trials.at(0).outcome, Status::ok));
  const Timing timing = *result.best->outcome.timing;
  EXPECT_GT(timing.time_us, 0);
  EXPECT_GE(timing.samples, 5);
  EXPECT_FALSE(timing.cold);
  if (!on_host()) {
    EXPECT_GT(timing.batch, 1);
  }
}

TEST_P(Timed, ColdLaunchesAreBatchedOverCopies) {
  const ProblemResult result = tune(once_only, inout_space("cold"));
  ASSERT_TRUE(came_to(result.trials.at(0).outcome, Status::ok));
  EXPECT_TRUE(result.best->outcome.timing->cold);
  if (!on_host()) {
    EXPECT_GT(result.best->outcome.timing->batch, 1);
  }
}

TEST_P(Timed, DataThatASymbolPointsToIsRestoredForEveryLaunch) {
  const ProblemResult result = tune(R"(
    __constant__ struct { int* data; } view;
    __global__ void k() { if (view.data[threadIdx.x]++ != 7) __trap(); })",
                                    R"(
    "arguments": [{"name": "data", "type": "int32", "shape": [5], "role": "inout", "fill": {"constant": 7}},
                  {"name": "view", "fields": ["data"], "symbol": true}],
    "launch": {"block": [5], "grid": [1], "arguments": []},
    "reference": {"fills": {"data": {"constant": 8}}})");
  ASSERT_TRUE(came_to(result.trials.at(0).outcome, Status::ok));
  EXPECT_GT(result.best->outcome.timing->time_us, 0);
}

TEST_P(Timed, TheVariantWithLessWorkWinsAndAnUnusedParameterIsNamed) {
  const ProblemResult result = tune(R"(
    __global__ void k(volatile int* out, int spins) {
      for (int i = 0; i < spins; ++i) *out = i;
      *out = 1;
    })",
                                    R"(
    "parameters": {"SPINS": [2000000, 1, 500000], "TYPO": [1, 2]},
    "arguments": [{"name": "out", "type": "int32", "shape": [1], "role": "out"},
                  {"name": "spins", "type": "int32", "value": "SPINS"}],
    "launch": {"block": [1], "grid": [1]}, "reference": {"parameters": {"SPINS": 1}})");
  EXPECT_EQ(result.best->parameters.at("SPINS"), 1);
  EXPECT_EQ(result.baseline->parameters, (Configuration{{"SPINS", 2000000}, {"TYPO", 1}}));
  EXPECT_TRUE(mentions(warnings, {"every value of TYPO"}));
  EXPECT_FALSE(mentions(warnings, {"SPINS"}));
}

ON_EACH_DEVICE(Timed);

class Shared : public Timed {};

TEST_P(Shared, AnotherProcessOnTheCardGivesAWarning) {
  // The first run's worker holds its context while the second run is timed.
  TuneOptions inner = options;
  inner.cache_dir = scratch.path() / "inner";
  options.progress = [&](const Progress& progress) {
    if (progress.phase == Progress::Phase::done) Tuner(scratch.path() / "k.json").run(inner);
    return true;
  };
  tune(once_only, inout_space("warm"));
  EXPECT_TRUE(mentions(warnings, {"processes were using the GPU"}));
}

INSTANTIATE_TEST_SUITE_P(Gpu, Shared, ::testing::Values("0"));

}  // namespace
}  // namespace varitune::test
