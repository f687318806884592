// Every kind of argument and fill reaches the kernel as the space describes it. The expected
// outputs are formulas, so no device code vouches for other device code.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/data/array_file.hpp"
#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

class Arguments : public OnEachDevice {
 protected:
  static void expect_all_ok(const ProblemResult& result, std::size_t count) {
    EXPECT_EQ(result.trials.size(), count);
    for (const TrialResult& trial : result.trials) {
      EXPECT_TRUE(came_to(trial.outcome, Status::ok)) << trial.parameters;
    }
  }
};

TEST_P(Arguments, ScalarsStructsAndSymbols) {
  expect_all_ok(tune(R"(
    struct Job { char tag; const int* in; double scale; };
    namespace table { __constant__ int offsets[8]; }
    __constant__ float bias;
    __global__ void k(Job job, int2 pair, const int* absent, int* out) {
      const int i = threadIdx.x;
      out[i] = job.in[i] * job.scale + job.tag + pair.y + table::offsets[i % 2] + bias + (absent != nullptr);
    })",
                     R"j(
    "parameters": {"MODE": [0, 1]},
    "arguments": [
      {"name": "in", "type": "int32", "shape": [6], "fill": {"expression": "i"}},
      {"name": "job", "fields": [{"type": "int8", "value": -3}, "in", {"type": "float64", "value": 2}]},
      {"name": "pair", "type": "int32x2", "value": [1, 20]},
      {"name": "absent", "type": "int32", "shape": [1], "when": "MODE == 5"},
      {"name": "out", "type": "int32", "shape": [6], "role": "out"},
      {"name": "table::offsets", "type": "int32", "shape": [2], "symbol": true, "fill": {"values": [100, 200]}},
      {"name": "bias", "type": "float32", "value": 1000, "symbol": true}],
    "launch": {"block": [6], "grid": [1], "arguments": ["job", "pair", "absent", "out"]},
    "reference": {"fills": {"out": {"expression": "2 * i + 1017 + [100, 200][i % 2]"}}})j"),
                2);
}

TEST_P(Arguments, TexturesOfEachLayout) {
  expect_all_ok(tune(R"(
    __global__ void k(const short*, cudaTextureObject_t line, cudaTextureObject_t rows,
                      cudaTextureObject_t array, int* out, int width) {
      const int x = threadIdx.x, y = blockIdx.x;
      out[y * width + x] = line ? tex1Dfetch<short>(line, y * width + min(x + 1, width - 1))
                                : tex2D<short>(rows ? rows : array, x + 1.5f, y + 0.5f);
    })",
                     R"j(
    "problems": [{"width": 7}], "parameters": {"MODE": ["linear", "pitched", "array"]},
    "arguments": [
      {"name": "in", "type": "int16", "shape": [3, "width"], "fill": {"expression": "-i"}},
      {"name": "line", "texture": "in", "layout": "linear", "when": "MODE == 'linear'"},
      {"name": "rows", "texture": "in", "layout": "pitched", "when": "MODE == 'pitched'"},
      {"name": "array", "texture": "in", "layout": "array", "when": "MODE == 'array'"},
      {"name": "out", "type": "int32", "shape": [3, "width"], "role": "out"},
      {"name": "width", "type": "int32", "value": "width"}],
    "launch": {"block": ["width"], "grid": [3]},
    "reference": {"fills": {"out": {"expression": "-i - (i % width < width - 1)"}}})j"),
                3);
}

TEST_P(Arguments, PipelinesGeneratorsAndFiles) {
  const std::vector<int> total{3 * 4950};
  write_npy(scratch.path() / "total.npy", ElementType::parse("int32"), {1},
            std::as_bytes(std::span(total)));
  const ProblemResult result = tune(R"(
    __global__ void make(int* a, int* b, unsigned seed) {
      a[threadIdx.x] = threadIdx.x + seed % 1000, b[threadIdx.x] = 2 * threadIdx.x - seed % 1000;
    }
    __global__ void k(const int* a, const int* b, int* bins, int count) {
      atomicAdd(&bins[threadIdx.x % count], a[threadIdx.x] + b[threadIdx.x]);
    }
    __global__ void sum(const int* bins, int count, int* total) {
      for (*total = 0; count-- > 0;) *total += bins[count];
    }
    __global__ void never() { __trap(); })",
                                    R"j(
    "parameters": {"MODE": [1, 5, 9]},
    "arguments": [
      {"name": "a", "type": "int32", "shape": [100],
       "fill": {"kernel": {"entry": "make", "block": [100], "grid": [1], "arguments": ["a", "b", "seed"]}}},
      {"name": "b", "type": "int32", "shape": [100]},
      {"name": "bins", "type": "int32", "shape": ["MODE"], "role": "scratch"},
      {"name": "count", "type": "int32", "value": "MODE"},
      {"name": "total", "type": "int32", "shape": [1], "role": "out"}],
    "launch": [{"clear": ["bins"], "when": "MODE != 9"},
               {"block": [100], "grid": [1], "arguments": ["a", "b", "bins", "count"]},
               {"entry": "never", "block": [4096], "grid": [0], "arguments": []},
               {"entry": "sum", "block": [1], "grid": [1], "arguments": ["bins", "count", "total"]}],
    "reference": {"files": {"total": "total.npy"}})j");
  EXPECT_TRUE(came_to(mode(result, 1), Status::ok));
  EXPECT_TRUE(came_to(mode(result, 5), Status::ok));
  EXPECT_TRUE(
      came_to(mode(result, 9), Status::wrong_result, {"'total'"}));  // scratch starts poisoned
}

TEST_P(Arguments, RandomFillsHaveTheirDistributions) {
  scratch.write("k.cu", "__global__ void k(char*, float*, float*, int* out) { *out = 0; }");
  SpaceBuilder space("k", "k.cu", "k");
  space.buffer("dice", "int8", {"20000"})
      .buffer("bell", "float32", {"20000"})
      .buffer("plain", "float32", {"20000"});
  space.buffer("out", "int32", {"1"}, "out").launch({"1"}, {"1"});
  space.set("/arguments/0/fill", R"({"uniform": [-2, 3]})")
      .set("/arguments/1/fill", R"({"normal": [10, 2]})");
  Tuner tuner(space, scratch.path());
  int calls = 0;
  tuner.set_reference([&](const HostBuffers& buffers) {
    ++calls;
    const auto dice = buffers.get<std::int8_t>("dice");
    for (int face = -2; face <= 3; ++face)
      EXPECT_NEAR(std::count(dice.begin(), dice.end(), face), 3333, 250);
    const auto bell = buffers.get<float>("bell");
    const double mean = std::accumulate(bell.begin(), bell.end(), 0.0) / 20000;
    const double squares = std::inner_product(bell.begin(), bell.end(), bell.begin(), 0.0) / 20000;
    EXPECT_NEAR(mean, 10, 0.1);
    EXPECT_NEAR(std::sqrt(squares - mean * mean), 2, 0.1);
    const auto [low, high] = std::ranges::minmax(buffers.get<float>("plain"));
    EXPECT_GT(low, 0);
    EXPECT_GT(high, 2 * low);
  });
  expect_all_ok(tuner.run(options).at(0), 1);
  EXPECT_EQ(calls, 1);
}

TEST_P(Arguments, LimitsAreLaunchErrors) {
  const ProblemResult result = tune(R"(
    static_assert(MODE != 1, "what the limits rule out is not compiled");
    __global__ void __launch_bounds__(64) k(char*) {})",
                                    R"j(
    "parameters": {"MODE": "range(5)"},
    "arguments": [{"name": "room", "type": "uint8", "shape": ["2**50 if MODE == 4 else 1"], "role": "scratch"}],
    "launch": {"block": ["[64, 2048, 128, 64, 64][MODE]"], "grid": [1, "70000 if MODE == 3 else 1"]},
    "reference": "none")j");
  EXPECT_TRUE(came_to(mode(result, 0), Status::ok));
  EXPECT_FALSE(result.best->outcome.validated);
  for (const int past : {1, 2, 3, 4})
    EXPECT_TRUE(came_to(mode(result, past), Status::launch_error)) << past;
}

ON_EACH_DEVICE(Arguments);

class Launches : public Arguments {};

TEST_P(Launches, ClustersAndCooperativeGrids) {
  expect_all_ok(tune(R"(
    #include <cooperative_groups.h>
    __global__ void k(int* out, int mode) {
      if (mode == 0) cooperative_groups::this_grid().sync();
      *out = mode == 0 ? 2 : cooperative_groups::this_cluster().num_blocks();
    })",
                     R"j(
    "parameters": {"MODE": [0, 1]},
    "arguments": [{"name": "out", "type": "int32", "shape": [1], "role": "out"},
                  {"name": "mode", "type": "int32", "value": "MODE"}],
    "launch": {"block": [256], "grid": ["device.sm_count // 2 * 2 * kernel.blocks_per_sm"],
               "cooperative": "MODE == 0", "cluster": ["MODE + 1"]},
    "reference": {"fills": {"out": {"constant": 2}}})j"),
                2);
}

INSTANTIATE_TEST_SUITE_P(Gpu, Launches, ::testing::Values("0"));

}  // namespace
}  // namespace varitune::test
