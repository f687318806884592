// Variants that are right by the luck of a schedule, or of where their buffers lie.
#include "examined.hpp"
#include "measure/workers/instrumenting.hpp"

namespace varitune::test {
namespace {

using enum Status;

class Hazards : public Examined {};

// The first warp writes and the second reads, after work that lets it win the race every time.
constexpr const char* lucky_read = R"(
  __shared__ volatile float tile[32], busy[64];
  __shared__ volatile int flag;
  const int t = threadIdx.x;
  if (t < 32) tile[t] = in[i];
  if (t == 0 || mode == 1) flag = 1;
  if (mode != 2) __syncthreads();
  for (int step = 0; step < 100; ++step) busy[t] = busy[t] + 1;
  __syncwarp();
  out[i] = in[i] + flag * tile[t % 32];)";

TEST_P(Hazards, AMissingBarrierIsFoundAndStoresOfOneValueAreNoRace) {
  const ProblemResult result =
      examine({"const float* in, float* out", {buffer("in"), buffer("out")}, lucky_read, 3});
  EXPECT_TRUE(are_right(result, 2));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"it has a race", "--no-sanitize"}));
  EXPECT_EQ(warnings.find("left out"), std::string::npos) << warnings;
}

TEST_P(Hazards, AReferenceThatLeavesAnArrayExcusesNoRace) {
  const ProblemResult result = examine({"const float* in, float* out",
                                        {buffer("in"), buffer("out")},
                                        std::string(R"(
    __shared__ float unused[64];
    if (unused[int(fminf(fmaxf(in[i], -1), 1) * 4)] == 12345) out[i] = 0;)") +
                                            lucky_read,
                                        3});
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"it has a race"}));
}

TEST_P(Hazards, NoSanitizeLeavesTheSearchOutUntilALaterRunAsksForIt) {
  const Kernel kernel{"const float* in, float* out", {buffer("in"), buffer("out")}, lucky_read, 3};
  options.no_sanitize = true;
  EXPECT_TRUE(are_right(examine(kernel), 3));
  options.no_sanitize = false;
  EXPECT_TRUE(came_to(mode(examine(kernel), 2), wrong_result, {"it has a race"}));
}

TEST_P(Hazards, AReadOutsideABufferIsFoundThoughItsValueIsDropped) {
  const ProblemResult result = examine({"const volatile float* in, float* out",
                                        {buffer("in"), buffer("out")},
                                        R"(
    const float before = i > 0 || mode == 1 ? in[i - 1] : 0;
    const float after = i < 255 || mode == 2 ? in[i + 1] : 0;
    out[i] = (i > 0 ? before : 0) + (i < 255 ? 2 * after : 0);)",
                                        3});
  EXPECT_TRUE(are_right(result, 1));
  EXPECT_TRUE(came_to(mode(result, 1), fault, {"reads outside a buffer", "no memory before"}));
  EXPECT_TRUE(came_to(mode(result, 2), fault, {on_host() ? "" : "no memory after"}));
}

TEST_P(Hazards, AStepThatOverlapsHasToWait) {
  Kernel kernel{"const float* in, float* out",
                {buffer("in"), buffer("out")},
                "out[i] = 2 * in[i];",
                2,
                R"("block": [64], "grid": [4], "overlap": "MODE == 1")"};
  const ProblemResult result = examine(kernel);
  if (read_winners(result.stored, [](const std::string&) {})->device.arch < 90)
    GTEST_SKIP() << "steps never overlap before sm_90";
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result, {"never runs griddepcontrol.wait"}));
  kernel.body.insert(0, R"(
    #ifdef __CUDA_ARCH__
    asm volatile("griddepcontrol.wait;" ::: "memory");
    #endif
  )");
  EXPECT_TRUE(are_right(examine(kernel), 2));
}

ON_EACH_DEVICE(Hazards);

TEST(Delays, AssembleAroundBarriersAndCallsAndTellWhichEntriesWait) {
  const Program program{.sources = std::make_shared<const Sources>(Sources{{"k.cu", R"(
        __constant__ int table[2] = {1, 2};
        __device__ __noinline__ int vote(int x) { return __syncthreads_or(x); }
        __global__ void waits(int* out) {
          asm volatile("griddepcontrol.wait;" ::: "memory");
          for (int i = 0; i < *out; ++i) __syncthreads();
          out[1] = vote(table[*out]);
        }
        __global__ void hurries(int* out) {
          asm volatile("// griddepcontrol.wait;");
          printf("%d", *out);
        })"}}),
                        .main = "k.cu",
                        .entries = {"waits", "hurries"}};
  const Compilation delayed = compile_with_delays(*make_gpu_compiler(90), program);
  ASSERT_TRUE(delayed.binary) << delayed.log;
  EXPECT_TRUE(mentions(delayed.binary->image, {"varitune_schedule"})) << delayed.binary->warnings;
  EXPECT_TRUE(waits_for_launch_before(*delayed.binary, "waits"));
  EXPECT_FALSE(waits_for_launch_before(*delayed.binary, "hurries"));
}

TEST(Delays, GoIntoThePtxThatScreeningKept) {
  const auto program_with = [](const char* body) {
    const std::string source = fmt::format("__global__ void k() {{ {} }}", body);
    return Program{.sources = std::make_shared<const Sources>(Sources{{"k.cu", source}}),
                   .main = "k.cu",
                   .entries = {"k"}};
  };
  // A source that does not compile shows that the compiler is not asked again.
  const Program broken = program_with("no such statement;");
  const std::unique_ptr<Compiler> compiler = make_gpu_compiler(90);
  keep_ptx(*compiler, broken, compiler->compile(program_with(""), CompileMode::alone));
  const Compilation delayed = compile_with_delays(*compiler, broken);
  ASSERT_TRUE(delayed.binary) << delayed.log;
  EXPECT_TRUE(mentions(delayed.binary->image, {"varitune_schedule"}));
}

}  // namespace
}  // namespace varitune::test
