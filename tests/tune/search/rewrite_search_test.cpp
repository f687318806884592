// The search among rewrites, on made-up times.
#include "tune/search/rewrite_search.hpp"

#include <algorithm>
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

class RewriteSearching : public ::testing::Test {
 protected:
  /// The original takes 100 µs.
  Rewrites winner(const std::function<std::optional<double>(const Rewrites&)>& time_of) {
    return search_rewrites(subject, 100, [&](const std::vector<Rewrites>& batch, bool) {
      tried.insert(tried.end(), batch.begin(), batch.end());
      std::vector<std::optional<double>> times;
      std::ranges::transform(batch, std::back_inserter(times), time_of);
      return times;
    });
  }

  RewriteSubject subject{.launch = {{256, 256}, {16, 16}},
                         .allowed = rewrite_names(),
                         .sm_count = 132,
                         .accepts = [](const Rewrites&) { return true; }};
  std::vector<Rewrites> tried;
};

TEST_F(RewriteSearching, KeepsOnlyThePartsThatPay) {
  EXPECT_EQ(winner([](const Rewrites& r) {
              return (r.restricted ? 50 : 100) * (r.coarsen_y == 4 && r.adjacent_y ? 0.5 : 1);
            }),
            (Rewrites{.restricted = 1, .coarsen_y = 4, .adjacent_y = 1}));
  EXPECT_LT(tried.size(), 200);
}

TEST_F(RewriteSearching, KeepsTheOriginalAgainstNoiseAndFailures) {
  EXPECT_EQ(
      winner([](const Rewrites& r) { return r.unroll > 0 ? std::nullopt : std::optional(99.9); }),
      Rewrites{});
}

TEST_F(RewriteSearching, TriesOnlyWhatIsAllowedAndSuitsTheKernel) {
  subject.facts.barriers = true;
  subject.allowed = {"coarsen", "remap", "unroll"};
  winner([](const Rewrites& r) { return 100.0 / r.coarsen_x; });
  ASSERT_FALSE(tried.empty());
  for (const Rewrites& r : tried)
    EXPECT_EQ(r.constants + r.restricted + r.block_x + r.unroll + r.fast_math + r.load_cache, 0);
}

TEST_F(RewriteSearching, MakesOnlyManyBlocksPersistent) {
  subject.facts.barriers = true;
  const auto time_of = [](const Rewrites& r) { return r.turns == 16 ? 30.0 : 100.0; };
  EXPECT_EQ(winner(time_of), Rewrites{.turns = 16});
  subject.launch.grid = {256, 4};
  EXPECT_EQ(winner(time_of), Rewrites{});
}

TEST_F(RewriteSearching, GivesALargeKernelFewCopies) {
  subject.facts.instructions = 1000;
  EXPECT_EQ(winner([](const Rewrites& r) { return 100.0 / r.coarsen_x; }).coarsen_x, 2);
}

}  // namespace
}  // namespace varitune::test
