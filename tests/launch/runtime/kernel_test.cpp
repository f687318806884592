#include <latch>
#include <set>
#include <thread>

#include "launch/runtime/on_fake_driver.hpp"

namespace varitune::test {
namespace {

int symbol(const Prepared& prepared, std::string_view name, int index = 0) {
  return static_cast<const int*>(prepared.symbol_address(name))[index];
}

TEST_F(KernelTest, LaunchesTheWinnerWithTheCallersArguments) {
  store(scale_space, first, tuned, {scaling(128, 4, true)});
  const fake::Call call = scale_once(open_scale(), 5000);
  EXPECT_EQ(call.stream, stream(1));
  EXPECT_EQ(call.block, 128);
  EXPECT_EQ(call.grid, 10);
  EXPECT_EQ(call.argument<int*>(0), &in);
  EXPECT_EQ(call.argument<CUtexObject>(1), texture);
  EXPECT_EQ(call.argument<int*>(2), &out);
  EXPECT_EQ(call.argument<int>(3), 5000);
  EXPECT_EQ(call.argument<int>(4), 4);
  EXPECT_EQ(call.argument<float>(5), 2.5F);
}

TEST_F(KernelTest, ChoosesAfreshForEachProblemAndLoadsOnce) {
  store(scale_space, first, tuned, {scaling(128, 4, true)});
  store(scale_space, first, {{"n", 65536}, {"largest", 100}}, {scaling(64, 1, false)});
  const Kernel kernel = open_scale();
  EXPECT_EQ(scale_once(kernel, 4096).block, 128);
  EXPECT_EQ(scale_once(kernel, 4100).block, 128);
  EXPECT_EQ(fake::counts().modules, 1);
  EXPECT_EQ(kernel.prepare(count(4096)).choice().match, Match::exact);
  EXPECT_TRUE(kernel.prepare(count(4096)).uses("in_tex"));

  const fake::Call large = scale_once(kernel, 60000);
  EXPECT_EQ(large.block, 64);
  EXPECT_EQ(large.argument<CUtexObject>(1), 0);
  const Prepared prepared = kernel.prepare(count(60000));
  EXPECT_EQ(prepared.choice().match, Match::nearest_problem);
  EXPECT_FALSE(prepared.uses("in_tex"));
  EXPECT_TRUE(prepared.uses("in"));
  EXPECT_ERROR(InputError, prepared.uses("intex"), "in_tex");
}

TEST_F(KernelTest, PassesOverAStaleWinner) {
  store(scale_space, first, tuned, {scaling(128, 4, true)});
  const Path header = folder.path() / "kernels/scale_symbols.cuh";
  write_file(header, read_file(header) + "constexpr int edited = 1;\n");
  EXPECT_EQ(open_scale().prepare(count(4096)).choice().match, Match::baseline);
  EXPECT_TRUE(mentions(warnings, {"source has changed"}));
}

TEST_F(KernelTest, TakesTheRunnerUpWhereTheWinnerDoesNotCompile) {
  store(scale_space, first, tuned, {scaling(512, 1, false), scaling(128, 4, true)});
  EXPECT_EQ(scale_once(open_scale(), 4096).block, 128);
  EXPECT_TRUE(mentions(warnings, {"BLOCK=512", "is not supported"}));
}

TEST_F(KernelTest, RefusesWrongArgumentsAndLaunchesNothing) {
  const Kernel kernel = open_scale();
  const Prepared scale = kernel.prepare(count(4096));
  EXPECT_ERROR(InputError, scale.launch(nullptr, &in, &out), "scale.json",
               "5 arguments (in, in_tex, out, n, factor)", "given 2");
  EXPECT_ERROR(InputError, scale.launch(nullptr, &in, texture, &out, 1, 2.5), "'factor'", "float32",
               "8 bytes");
  EXPECT_ERROR(InputError, scale.launch(nullptr, &in, texture, &out, 1, 2), "'factor'",
               "an integer");
  EXPECT_ERROR(InputError, scale.launch(nullptr, &in, texture, &out, 1L, 2.5F), "'n'", "8 bytes");
  EXPECT_ERROR(InputError, kernel.prepare({{"largest", 100}}), "needs n");
  EXPECT_ERROR(InputError, kernel.prepare({{"m", 100}}), "'m'");
  EXPECT_TRUE(fake::take_calls().empty());
  scale.launch(nullptr, nullptr, nullptr, &out, 1U, 2.5F);
  EXPECT_EQ(fake::take_calls().at(0).argument<int*>(0), nullptr);
}

TEST_F(KernelTest, NeedsItsSourcesAndASpaceThatAgreesWithThem) {
  store(scale_space, first, tuned, {scaling(128, 4, true)});
  EXPECT_ERROR(InputError, Kernel("scale", cache()), "no such space file");
  folder.write("kernels/total.cu",
               "__global__ void accumulate(int) {}\n__global__ void finish() {}");
  EXPECT_ERROR(InputError, open_total().prepare(count(64)), "'job'", "accumulate");
  std::filesystem::remove(folder.path() / "kernels/total.cu");
  EXPECT_ERROR(InputError, open_total(), "total.cu");
}

TEST_F(KernelTest, SymbolsHoldForEveryVariant) {
  Kernel kernel(scale_space.string(), cache());
  const Prepared early = kernel.prepare(count(4096));
  EXPECT_ERROR(InputError, scale_once(kernel, 4096), "table::weights", "set_symbol");
  kernel.set_symbol("table::weights", weights);
  scale_once(kernel, 4096);
  const Prepared late = kernel.prepare(count(8192));
  EXPECT_EQ(symbol(early, "table::weights", 3), 4);
  EXPECT_EQ(symbol(late, "table::weights", 3), 4);
  EXPECT_EQ(symbol(early, "bias"), 1);  // from the space, for each problem
  EXPECT_EQ(symbol(late, "bias"), 2);

  kernel.set_symbol("bias", 9);
  EXPECT_EQ(symbol(early, "bias"), 9);
  EXPECT_EQ(symbol(kernel.prepare(count(65536)), "bias"), 9);
  EXPECT_ERROR(InputError, kernel.set_symbol("bias", 1.0), "bias", "4 bytes");
  EXPECT_ERROR(InputError, kernel.set_symbol("weights", weights), "table::weights, bias");
  EXPECT_EQ(symbol(kernel.prepare(count(20000)), "bias"), 9);
}

TEST_F(KernelTest, RunsAPipelineOnItsOwnScratch) {
  const Kernel kernel = open_total();
  kernel.launch(count(4096), stream(1), Job{&in, -1, nullptr, 4000}, &out);
  const std::vector<fake::Call> calls = fake::take_calls();
  ASSERT_EQ(calls.size(), 3);
  int* const bins = calls[0].argument<int*>(0);
  EXPECT_EQ(calls[0].name, "clear");
  EXPECT_EQ(calls[0].argument<std::size_t>(1), (8 + 64) * sizeof(int));
  const auto job = calls[1].argument<Job>(0);
  EXPECT_EQ(std::tuple(job.in, job.sign, job.bins, job.n), std::tuple(&in, -1, bins, 4000));
  EXPECT_EQ(calls[2].argument<int*>(0), bins);
  EXPECT_EQ(calls[2].argument<int>(1), 8);
  EXPECT_EQ(calls[2].argument<int*>(2), &out);

  kernel.launch(count(0), stream(1), Job{}, &out);
  EXPECT_EQ(fake::take_calls().size(), 2);  // the step with no blocks is skipped
}

TEST_F(KernelTest, BuildsAStructThatDependsOnAParameter) {
  edit(total_space, R"("int16", "value": 1)", R"("int16", "value": "-BINS")");
  open_total().launch(count(100), nullptr, &in, &out);
  const std::vector<fake::Call> calls = fake::take_calls();
  const auto job = calls.at(1).argument<Job>(0);
  EXPECT_EQ(std::tuple(job.in, job.sign, job.bins, job.n),
            std::tuple(&in, -8, calls[0].argument<int*>(0), 100));
}

TEST_F(KernelTest, ComputesASymbolThatDependsOnAParameter) {
  edit(scale_space, "n // 4096", "BLOCK");
  Kernel kernel = open_scale();
  EXPECT_EQ(symbol(kernel.prepare(count(8)), "bias"), 64);
  EXPECT_ERROR(InputError, kernel.set_symbol("bias", 1), "bias", "depends on a parameter");
}

TEST_F(KernelTest, NeedsTheProblemValuesThatTheCodeReads) {
  edit(scale_space, R"("arguments")", R"("defines": {"LIMIT": "largest + 1"}, "arguments")");
  open_scale().prepare(count(8));
  edit(folder.path() / "kernels/scale.cu", "+ bias", "+ LIMIT + bias");
  EXPECT_ERROR(InputError, open_scale().prepare(count(8)), "needs largest");
}

TEST_F(KernelTest, KeepsScratchForEachStream) {
  const Kernel kernel = open_total();
  kernel.prepare(count(4096));
  EXPECT_EQ(fake::counts().allocations, 1);
  void* const own = total_once(kernel, 4096, stream(1));
  EXPECT_EQ(total_once(kernel, 64, stream(1)), own);
  EXPECT_EQ(fake::counts().allocations, 1);
  EXPECT_NE(total_once(kernel, 4096, stream(2)), own);
  EXPECT_NE(total_once(kernel, 100'000, stream(1)), own);
  EXPECT_EQ(fake::counts().allocations, 3);  // a graph may still use the outgrown one

  void* on_other_thread = nullptr;
  std::thread([&] { on_other_thread = total_once(kernel, 64, CU_STREAM_PER_THREAD); }).join();
  EXPECT_NE(total_once(kernel, 64, CU_STREAM_PER_THREAD), on_other_thread);
}

TEST_F(KernelTest, TakesAWorkspaceInstead) {
  const Prepared total = open_total().prepare(count(4096), ScratchMemory::workspace);
  alignas(256) std::array<char, 1024> lent{};
  ASSERT_EQ(total.workspace_bytes(), 512);
  total.launch({lent.data(), 512}, stream(1), Job{}, &out);
  EXPECT_EQ(fake::take_calls().at(1).argument<Job>(0).bins, static_cast<void*>(lent.data()));
  EXPECT_EQ(fake::counts().allocations, 0);
  EXPECT_ERROR(InputError, total.launch({lent.data(), 511}, stream(1), Job{}, &out), "needs 512");
  EXPECT_ERROR(InputError, total.launch({&lent[4], 512}, stream(1), Job{}, &out), "aligned");
}

TEST_F(KernelTest, DoesNotBreakAGraphCapture) {
  const Kernel kernel = open_total();
  fake::set_capturing(true);
  total_once(kernel, 4096, stream(1));
  EXPECT_EQ(fake::counts().mistakes, 0);
}

TEST_F(KernelTest, FollowsTheCurrentContext) {
  store(scale_space, first, tuned, {scaling(128, 4, true)});
  store(scale_space, second, tuned, {scaling(64, 1, false)});
  Kernel kernel = open_scale();
  const Prepared on_first = kernel.prepare(count(4096));  // with no context current
  fake::set_device(1);
  const fake::Call call = scale_once(kernel, 4096);
  EXPECT_EQ(std::pair(call.device, call.block), std::pair(1, 64U));

  on_first.launch(nullptr, &in, texture, &out, 1, 1.F);
  EXPECT_EQ(fake::take_calls().at(0).device, 0);
  kernel.set_symbol("bias", 5);
  EXPECT_EQ(symbol(on_first, "bias"), 5);
  EXPECT_EQ(scale_once(kernel, 4096).device, 1);
}

TEST_F(KernelTest, SurvivesADeviceReset) {
  const Kernel kernel = open_total();
  const Prepared before = kernel.prepare(count(4096));
  fake::reset_device(0);
  EXPECT_ERROR(Error, before.launch(nullptr, Job{}, &out), "prepare it again");
  EXPECT_NE(total_once(kernel, 4096, nullptr), nullptr);
}

TEST_F(KernelTest, EightThreadsShareKernels) {
  constexpr int thread_count = 8;
  store(scale_space, first, tuned, {scaling(128, 4, true)});
  Kernel scale = open_scale();
  const Kernel total = open_total();
  const Lookup lookup(scale_space.string(), cache());
  std::array<void*, thread_count> scratch{};
  std::latch start(thread_count);
  const auto work = [&](int thread) {
    fake::set_device(thread % 2);
    start.arrive_and_wait();
    for (int round = 0; round < 40; ++round) {
      const int n = 4096 + 512 * ((round + thread) % 6);
      const fake::Call call = scale_once(scale, n);
      EXPECT_EQ(std::tuple(call.device, call.grid, call.argument<int>(3)),
                std::tuple(thread % 2, n / 512U, n));
      total_once(total, n * (1 + round / 10), stream(100));
      total.prepare(count(n));
      scratch[thread] = total_once(total, n, stream(thread + 1));
      if (round % 8 != thread) continue;
      scale.set_symbol("bias", round);
      EXPECT_EQ(lookup.find({first.name}, count(n)).parameters, scaling(128, 4, true));
    }
  };
  {
    std::array<std::jthread, thread_count> threads;
    for (int thread = 0; thread < thread_count; ++thread)
      threads[thread] = std::jthread(work, thread);
  }
  EXPECT_EQ(std::set(scratch.begin(), scratch.end()).size(), thread_count);
  EXPECT_EQ(fake::counts().modules, 4);  // each kernel once on each device
}

}  // namespace
}  // namespace varitune::test
