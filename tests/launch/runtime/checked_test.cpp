// Kernel on launches that its winner was not checked for.
#include <numeric>

#include "launch/ptx/ptx.hpp"
#include "launch/runtime/on_fake_driver.hpp"

namespace varitune::test {
namespace {

constexpr unsigned winner_block = 128, baseline_block = 64;

class Unchecked : public KernelTest {
 protected:
  Unchecked() {
    edit(scale_space, "n // 4096", "0");
    store(scale_space, first, tuned,
          {scaling(winner_block, 1, false), scaling(baseline_block, 1, false)});
    amend(scale_space, first, tuned, [](Result& result) {
      for (Finalist& each : result.ranking) each.needs = checked_up_to("n", 8193);
      result.baseline = result.ranking[1];
    });
    std::iota(x.begin(), x.end(), 1);
    fake::set_kernel([this](const fake::Call& call) {
      int* to = call.argument<int*>(2);
      const int n = call.argument<int>(3);
      const int written = call.block == winner_block ? n + winner_overruns_by : n;
      for (int i = 0; i < written; ++i) to[i] = 2 * call.argument<int*>(0)[i % n];
    });
  }

  void set_winner_needs(const std::function<void(Needs&)>& change) {
    amend(scale_space, first, tuned, [&](Result& result) { change(result.ranking[0].needs); });
  }
  /// The block of the launch that reached the application's buffers.
  unsigned served(const Kernel& kernel, int n, int* to, float factor = 1) {
    kernel.launch(count(n), stream(1), x.data(), nullptr, to, n, factor);
    calls = fake::take_calls();
    EXPECT_EQ(calls.back().argument<int*>(2), to);
    return calls.back().block;
  }
  unsigned served(const Kernel& kernel) { return served(kernel, large, y.data()); }

  static constexpr int large = 9000;
  std::vector<int> x = std::vector<int>(large + 8), y = std::vector<int>(large + 8);
  int winner_overruns_by = 0;
  std::vector<fake::Call> calls;
};

TEST_F(Unchecked, AWinnerThatAgreesOnCopiesServesFromTheNextLaunchOn) {
  const Kernel kernel = open_scale();
  EXPECT_EQ(served(kernel), baseline_block);
  EXPECT_EQ(served(kernel), winner_block);
  EXPECT_EQ(calls.size(), 1);
  EXPECT_EQ(kernel.prepare(count(large)).choice().parameters.at("BLOCK"), 128);
  EXPECT_EQ(served(kernel, large + 1, y.data()), baseline_block);
  EXPECT_EQ(warnings, "");
}

TEST_F(Unchecked, AWinnerThatLeavesATailOrStraysNeverReachesTheApplication) {
  for (const int overrun : {-1, 1}) {
    winner_overruns_by = overrun;
    const Kernel kernel = open_scale();
    for (int launch = 0; launch < 10; ++launch) EXPECT_EQ(served(kernel), baseline_block);
    EXPECT_EQ(calls.size(), 1);
    EXPECT_EQ(std::pair(y[large - 1], y[large]), std::pair(2 * large, 0));
    EXPECT_TRUE(mentions(std::exchange(warnings, ""), {"BLOCK=128", "differs", "n=9000"}));
  }
}

TEST_F(Unchecked, AWinnerThatStraysInItsRehearsalNeverRunsWithoutTheFence) {
  std::vector<std::uint64_t> ranges;
  int unfenced = 0;
  fake::set_kernel([&](const fake::Call& call) {
    if (call.block != winner_block) return;
    if (!call.variables->contains(ptx::fence_flag)) return void(++unfenced);
    call.variables->at(ptx::fence_flag)[0] = 1;
    const std::vector<char>& table = call.variables->at(ptx::fence_ranges);
    ranges.resize(table.size() / sizeof ranges[0]);
    std::memcpy(ranges.data(), table.data(), table.size());
    const auto own = std::ranges::find(ranges, call.argument<std::uint64_t>(2));
    ASSERT_NE(own, ranges.end());
    EXPECT_EQ(std::pair(own[1], own[2]), std::pair(large * sizeof(int), large * sizeof(int)));
    const auto input = std::ranges::find(ranges, reinterpret_cast<std::uint64_t>(x.data()));
    ASSERT_NE(input, ranges.end());
    EXPECT_EQ(std::pair(input[1], input[2]), std::pair(large * sizeof(int), std::size_t{0}));
    EXPECT_NE(call.argument<int*>(2), y.data());
  });
  const Kernel kernel = open_scale();
  for (int launch = 0; launch < 10; ++launch) EXPECT_EQ(served(kernel), baseline_block);
  EXPECT_FALSE(ranges.empty());
  EXPECT_EQ(unfenced, 0);
  EXPECT_TRUE(mentions(warnings, {"BLOCK=128", "leaves its buffers", "n=9000"}));
}

TEST_F(Unchecked, ASymbolThatNoCheckVariedCannotBeChangedUnseen) {
  EXPECT_NE(open_scale().prepare(count(4096)).symbol_address("bias"), nullptr);
  set_winner_needs([](Needs& needs) { needs.scalars = {{"bias", 0}}; });
  EXPECT_THROW(open_scale().prepare(count(4096)).symbol_address("bias"), InputError);
}

TEST_F(Unchecked, ARewrittenWinnerGetsItsOwnGridAndOnlyTheScalarsThatItAssumes) {
  Configuration rewritten = scaling(baseline_block, 1, false);
  for (const auto& [name, value] : Values{{"auto.constants", "all"},
                                          {"auto.block_x", 32},
                                          {"auto.block_y", 1},
                                          {"auto.coarsen_x", 4}})
    rewritten.set(name, value);
  amend(scale_space, first, tuned, [&](Result& result) {
    result.ranking[0].parameters = rewritten;
    result.ranking[0].needs = {.probed = true,
                               .sizes = {{.name = "n", .least = 4096, .most = 4096}},
                               .scalars = {{"factor", 1.0}, {"n", 4096}}};
  });
  const Kernel kernel = open_scale();
  EXPECT_EQ(served(kernel, 4096, y.data()), 32);
  EXPECT_EQ(calls.back().grid, 4096 / 32 / 4);
  EXPECT_EQ(calls.back().argument<unsigned>(6), 4096 / baseline_block);
  for (int launch = 0; launch < 3; ++launch) {
    EXPECT_EQ(served(kernel, 4096, y.data(), 2), baseline_block);
    EXPECT_EQ(served(kernel, 4095, y.data()), baseline_block);
  }
}

TEST_F(Unchecked, ABaselineThatWonAtThisSizeIsNotChallenged) {
  const Problem whole{{"n", large}, {"largest", 100}};
  store(scale_space, first, whole, {scaling(baseline_block, 1, false)});
  amend(scale_space, first, whole, [](Result& result) { result.baseline = result.ranking[0]; });
  const Kernel kernel = open_scale();
  for (int launch = 0; launch < 2; ++launch) {
    EXPECT_EQ(served(kernel), baseline_block);
    EXPECT_EQ(calls.size(), 1);
  }
}

TEST_F(Unchecked, AWarmUpOnZerosProvesNothing) {
  const Kernel kernel = open_scale();
  const std::vector<int> real = std::exchange(x, std::vector<int>(x.size()));
  EXPECT_EQ(served(kernel), baseline_block);
  x = real;
  for (int launch = 1; launch <= 8; ++launch) EXPECT_EQ(served(kernel), baseline_block);
  EXPECT_EQ(served(kernel), winner_block);
}

TEST_F(Unchecked, AGraphGetsTheBaselineAndNoCheck) {
  const Kernel kernel = open_scale();
  fake::set_capturing(true);
  for (int launch = 0; launch < 2; ++launch) {
    EXPECT_EQ(served(kernel), baseline_block);
    EXPECT_EQ(calls.size(), 1);
  }
}

TEST_F(Unchecked, AnotherArchitecturesWinnerServesAfterALiveCheck) {
  std::filesystem::remove_all(cache());
  store(scale_space, gpu("Older", 80), tuned, {scaling(winner_block, 1, false)});
  const Kernel kernel = open_scale();
  EXPECT_EQ(served(kernel, 4096, y.data()), baseline_block);
  EXPECT_EQ(served(kernel, 4096, y.data()), winner_block);
}

TEST_F(Unchecked, BuffersOverlapOnlyAsTheyDidInTheCheck) {
  const Kernel apart = open_scale();
  for (int launch = 0; launch < 2; ++launch)
    EXPECT_EQ(served(apart, 4096, x.data()), baseline_block);
  set_winner_needs([](Needs& needs) { needs.in_place = {{"out", "in"}}; });
  const Kernel kernel = open_scale();
  EXPECT_EQ(served(kernel, 4096, x.data()), winner_block);
  EXPECT_EQ(served(kernel, 4096, &x[4092]), baseline_block);
  EXPECT_EQ(served(kernel, 4096, &x[4096]), winner_block);
}

TEST_F(Unchecked, AScalarThatNoCheckVariedKeepsItsValue) {
  set_winner_needs([](Needs& needs) { needs.scalars = {{"factor", 1.0}, {"bias", 0}}; });
  Kernel kernel = open_scale();
  const Prepared early = kernel.prepare(count(4096));
  EXPECT_EQ(served(kernel, 4096, y.data(), 2), baseline_block);
  for (const int bias : {0, 5, 0}) {
    kernel.set_symbol("bias", bias);
    early.launch(stream(1), x.data(), nullptr, y.data(), 4096, 1.F);
    EXPECT_EQ(fake::take_calls().back().block, bias == 0 ? winner_block : baseline_block);
    EXPECT_EQ(served(kernel, 4000, y.data()), bias == 0 ? winner_block : baseline_block);
  }
}

}  // namespace
}  // namespace varitune::test
