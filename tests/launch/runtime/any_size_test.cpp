// Kernel at sizes that it was not tuned for.
#include <algorithm>
#include <chrono>
#include <thread>

#include "core/support/random.hpp"
#include "launch/runtime/on_fake_driver.hpp"

namespace varitune::test {
namespace {

class AnySize : public KernelTest {
 protected:
  /// The winner needs 4 to divide n, and aligned pointers. The runner-up needs nothing.
  AnySize() {
    edit(scale_space, "n // 4096", "0");
    store(scale_space, first, tuned, {scaling(128, 4, false), scaling(64, 1, false)});
    amend(scale_space, first, tuned, [](Result& result) {
      result.ranking[0].needs = {true, {{"n", 4}}, true};
    });
  }

  unsigned block_at(const Kernel& kernel, int n, int offset = 0) {
    kernel.launch(count(n), stream(1), &in, nullptr, &out + offset, n, 1.F);
    return fake::take_calls().at(0).block;
  }
};

TEST_F(AnySize, ServesAVariantOnlyWhereItsNeedsHold) {
  const Kernel kernel = open_scale();
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(block_at(kernel, 4096, 1), 64);
    EXPECT_EQ(block_at(kernel, 5000), 128);
    EXPECT_EQ(block_at(kernel, 5001), 64);
    EXPECT_EQ(block_at(kernel, 5000, 2), 64);
    EXPECT_EQ(block_at(kernel, 5000, 4), 128);
  }
  EXPECT_EQ(warnings, "");
}

TEST_F(AnySize, AResizedLaunchHasTheVariantAndTheGridOfAPreparedOne) {
  const Kernel kernel = open_scale();
  EXPECT_FALSE(prepare_by_resizing(kernel, count(5000), wide_alignment));
  kernel.warm_up();
  for (const auto& [n, offset] : {std::pair(5000, 0), {5001, 0}, {5000, 1}, {8, 0}}) {
    const std::size_t alignment = offset == 0 ? wide_alignment : sizeof out;
    for (const Prepared& each : {prepare_by_resizing(kernel, count(n), alignment).value(),
                                 kernel.prepare(count(n), ScratchMemory::owned, alignment)})
      each.launch(stream(1), &in, nullptr, &out + offset, n, 1.F);
    const std::vector<fake::Call> calls = fake::take_calls();
    EXPECT_EQ(std::tie(calls.at(0).grid, calls.at(0).block, calls.at(0).arguments),
              std::tie(calls.at(1).grid, calls.at(1).block, calls.at(1).arguments));
  }
}

TEST_F(AnySize, MisalignedPointersGetNoVariantThatWasNeverProbed) {
  store(scale_space, first, {{"n", 65536}, {"largest", 100}}, {scaling(128, 1, false)});
  amend(scale_space, first, {{"n", 65536}, {"largest", 100}},
        [](Result& result) { result.ranking[0].needs = {}; });
  EXPECT_EQ(block_at(open_scale(), 65536), 128);
  EXPECT_EQ(block_at(open_scale(), 65536, 1), 64);
}

TEST_F(AnySize, APreparedLaunchRefusesPointersThatItCannotTake) {
  const Kernel kernel = open_scale();
  EXPECT_ERROR(InputError, kernel.prepare(count(8)).launch(nullptr, &in, nullptr, &out + 1, 8, 1.F),
               "'out'", "16");
  EXPECT_TRUE(fake::take_calls().empty());
  kernel.prepare(count(8), ScratchMemory::owned, 4).launch(nullptr, &in, nullptr, &out + 1, 8, 1.F);
  EXPECT_EQ(fake::take_calls().at(0).block, 64);
}

TEST_F(AnySize, AResizedLaunchIsTheOneThatPlanningAfreshGives) {
  edit(total_space, R"("int16", "value": 1)", R"("int16", "value": "n % 7 - BINS")");
  const Kernel resizing = open_total(), planning = open_total();
  resizing.warm_up();
  Random random(1);
  for (int i = 0; i < 100; ++i) {
    const int n = 1 + static_cast<int>(random.below(100'000));
    resizing.launch(count(n), stream(1), &in, &out);
    const std::vector<fake::Call> got = fake::take_calls();
    planning.prepare(count(n)).launch(stream(1), &in, &out);
    const std::vector<fake::Call> want = fake::take_calls();
    ASSERT_EQ(got.size(), want.size());
    EXPECT_EQ(got[0].arguments.at(1), want[0].arguments.at(1)) << n;
    const auto job = got[1].argument<Job>(0), right = want[1].argument<Job>(0);
    EXPECT_EQ(std::tuple(got[1].grid, job.sign, job.n), std::tuple(want[1].grid, right.sign, n));
  }
}

TEST_F(AnySize, WarmingUpLoadsAllThatLaterSizesNeed) {
  const Kernel kernel = open_scale();
  kernel.warm_up();
  EXPECT_EQ(fake::counts().modules, 2);
  for (int n = 1; n < 50; ++n) EXPECT_EQ(block_at(kernel, n), n % 4 == 0 ? 128 : 64);
  EXPECT_EQ(fake::counts().modules, 2);
}

TEST_F(AnySize, ALoadedVariantStandsInWhileThreadsCompileABetterOne) {
  Kernel kernel = open_scale();
  kernel.compile_in_background();
  EXPECT_EQ(block_at(kernel, 5001), 64);  // nothing is loaded, so this one waits
  EXPECT_EQ(block_at(kernel, 5000), 64);
  for (int i = 0; i < 6000 && block_at(kernel, 5004 + 4 * i) == 64; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_EQ(block_at(kernel, 5000), 128);
  EXPECT_EQ(block_at(kernel, 5001), 64);
}

TEST_F(AnySize, ScratchIsBoundedHoweverManyStreamsCome) {
  const Kernel kernel = open_total();
  for (int i = 1; i <= 1000; ++i) total_once(kernel, 64, stream(i));
  const int allocations = fake::counts().allocations;
  for (int i = 1001; i <= 2000; ++i) total_once(kernel, 64, stream(i));
  EXPECT_EQ(fake::counts().allocations, allocations);
  EXPECT_LE(allocations, 64);

  // Streams that share a block wait for each other.
  fake::take_event_calls();
  total_once(kernel, 64, stream(5000));
  EXPECT_EQ(fake::take_event_calls(), "wait record ");
}

}  // namespace
}  // namespace varitune::test
