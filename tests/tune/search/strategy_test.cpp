#include <algorithm>
#include <set>

#include <varitune/error.hpp>

#include "domains.hpp"
#include "testing/testing.hpp"

namespace varitune {
namespace {

using test::bowl;
using test::Grid;

/// Asks and tells until `count` points are tried or none is left.
std::vector<Point> run(Strategy& strategy, std::size_t count, double centre = 2) {
  std::vector<Point> points;
  while (points.size() < count) {
    const auto point = strategy.ask();
    if (!point) break;
    strategy.tell(*point, bowl(*point, centre));
    points.push_back(*point);
  }
  return points;
}

std::size_t distinct(const std::vector<Point>& points) {
  return std::set(points.begin(), points.end()).size();
}

class EveryStrategy : public testing::TestWithParam<std::string> {
 protected:
  static auto make(const Domain& domain, std::uint64_t seed = 1) {
    return make_strategy(GetParam(), domain, {seed});
  }
};

INSTANTIATE_TEST_SUITE_P(Search, EveryStrategy, testing::ValuesIn(strategy_names()),
                         [](const auto& instance) { return instance.param; });

TEST_P(EveryStrategy, GivesEachPointOnceAndEnds) {
  for (const auto& [domain, size] : {std::pair{Grid(0, 1), 1U},
                                     {Grid(3, 1), 1U},
                                     {Grid(1, 2), 2U},
                                     {Grid(3, 4), 64U},
                                     {Grid(3, 6, 3), 72U}}) {
    const auto strategy = make(domain);
    std::vector<Point> points = run(*strategy, 1000);
    EXPECT_EQ(points.size(), size);
    EXPECT_EQ(distinct(points), size);
    for (Point& point : points) EXPECT_TRUE(domain.admit(point));
    EXPECT_FALSE(strategy->ask());
  }
}

TEST_P(EveryStrategy, EndsWhateverItIsTold) {
  const Grid domain(2, 7);
  for (const std::optional<double> time :
       {std::optional<double>(), {5.0}, {0.0}, {NAN}, {1e-300}}) {
    const auto strategy = make(domain);
    std::vector<Point> points;
    while (const auto point = strategy->ask()) {
      strategy->tell(*point, points.size() == 20 ? 1e300 : time);
      points.push_back(*point);
    }
    EXPECT_EQ(points.size(), 49U);
    EXPECT_EQ(distinct(points), 49U);
  }
}

TEST_P(EveryStrategy, CanBeAskedForEverythingAhead) {
  const Grid domain(3, 8);
  const auto strategy = make(domain);
  std::vector<Point> points = run(*strategy, 12);
  while (const auto point = strategy->ask()) points.push_back(*point);
  EXPECT_EQ(points.size(), 512U);
  EXPECT_EQ(distinct(points), 512U);
}

TEST_P(EveryStrategy, NeverGivesWhatWasClaimedOrTold) {
  const Grid domain(2, 8);
  const auto strategy = make(domain);
  std::vector<Point> points = run(*strategy, 12);
  const std::set early(points.begin(), points.end());
  for (auto walk = domain.walk(); const auto point = walk();) {
    if (early.contains(*point) || (*point)[0] > 3) continue;
    (*point)[1] % 2 == 0 ? strategy->claim(*point) : strategy->tell(*point, 3.0);
    points.push_back(*point);
  }
  for (const Point& point : run(*strategy, 1000)) points.push_back(point);
  EXPECT_EQ(points.size(), 64U);
  EXPECT_EQ(distinct(points), 64U);
}

TEST_P(EveryStrategy, FollowsItsSeed) {
  const Grid domain(4, 8);
  const std::vector<Point> first = run(*make(domain, 7), 30);
  EXPECT_EQ(first, run(*make(domain, 7), 30));
  EXPECT_EQ(first == run(*make(domain, 8), 30), GetParam() == "exhaustive");
}

TEST_P(EveryStrategy, SearchesADomainTooLargeToList) {
  const Grid domain(15, 10, 7);
  std::vector<Point> points = run(*make(domain), 25);
  EXPECT_EQ(distinct(points), 25U);
  for (Point& point : points) EXPECT_TRUE(domain.admit(point));
}

TEST_P(EveryStrategy, FindsTheFewPointsThatManyStoredTrialsLeave) {
  const Grid domain(4, 11);
  const auto strategy = make(domain);
  std::set<Point> left;
  std::size_t count = 0;
  for (auto walk = domain.walk(); const auto point = walk();) {
    if (++count % 3000 == 0) {
      left.insert(*point);
    } else {
      strategy->tell(*point, bowl(*point, 4));
    }
  }
  const std::vector<Point> points = run(*strategy, 1000);
  EXPECT_EQ(std::set(points.begin(), points.end()), left);
  EXPECT_EQ(points.size(), 4U);
}

TEST(Search, AutoIsExhaustiveWhereTheBudgetCoversASmallDomain) {
  const Grid domain(2, 3);
  const auto covering = make_strategy("auto", domain, {0, 9});
  EXPECT_FALSE(covering->needs_results());
  EXPECT_EQ(run(*covering, 4), (std::vector<Point>{{0, 0}, {0, 1}, {0, 2}, {1, 0}}));
  EXPECT_TRUE(make_strategy("auto", domain, {0, 8})->needs_results());
  EXPECT_TRUE(make_strategy("auto", domain, {})->needs_results());
}

TEST(Search, AutoCoversALargerDomainWithTheBestEarly) {
  const Grid domain(3, 7);
  const auto covering = make_strategy("auto", domain, {0, 343});
  EXPECT_FALSE(covering->needs_results());
  covering->claim({0, 0, 0});
  covering->tell({6, 6, 6}, std::nullopt);
  const std::vector<Point> points = run(*covering, 1000, 5);
  EXPECT_EQ(points.size(), 341U);
  EXPECT_EQ(distinct(points), 341U);
  EXPECT_LT(std::ranges::find(points, Point{5, 5, 5}) - points.begin(), 50);
}

TEST(Search, NamesTheStrategiesWhenOneIsUnknown) {
  EXPECT_ERROR(InputError, make_strategy("baies", Grid(1, 2), {}), "'baies'", "'bayes'", "genetic");
}

/// The best time over the time found, as a mean over seeds.
double quality(const Landscape& landscape, const std::string& strategy, SearchOptions options,
               std::size_t in_flight = 1) {
  constexpr int seeds = 6;
  double sum = 0;
  for (options.seed = 0; options.seed < seeds; ++options.seed) {
    const auto evaluations = replay(landscape, strategy, options, in_flight);
    sum += *landscape.best_time_us() / *best_of(evaluations)->time_us;
  }
  return sum / seeds;
}

TEST(Search, LearnersBeatChanceAmongFormsAndFailures) {
  const Landscape landscape(test::forms());
  const double chance = quality(landscape, "random", {0, 80});
  EXPECT_LT(chance, 0.8);
  EXPECT_GT(quality(landscape, "bayes", {0, 80}), 0.97);
  EXPECT_GT(quality(landscape, "bayes", {0, 80}, 16), 0.9);
  EXPECT_GT(quality(landscape, "annealing", {0, 80}), chance + 0.1);
  EXPECT_GT(quality(landscape, "genetic", {0, 80}), chance + 0.1);
}

TEST(Search, BayesClimbsInADomainTooLargeToList) {
  const Grid domain(12, 10);
  const auto best_of_150 = [&](const char* name) {
    double best = HUGE_VAL;
    for (const Point& point : run(*make_strategy(name, domain, {}), 150, 6)) {
      best = std::min(best, bowl(point, 6));
    }
    return best;
  };
  EXPECT_LT(best_of_150("bayes"), 2);
  EXPECT_GT(best_of_150("random"), 3);
}

TEST(Search, BayesLearnsWhereConfigurationsFail) {
  const Grid domain(4, 10);
  const auto strategy = make_strategy("bayes", domain, {});
  int late_failures = 0;
  for (int trial = 0; trial < 80; ++trial) {
    const Point point = *strategy->ask();
    const bool fails = point[0] >= 4;
    strategy->tell(point, fails ? std::nullopt : std::optional(bowl(point, 3)));
    late_failures += trial >= 30 && fails ? 1 : 0;
  }
  EXPECT_LT(late_failures, 10);  // chance gives 30
}

TEST(Search, BayesStillLearnsPastTheTrialsThatItsModelHolds) {
  const Grid domain(8, 10);
  const auto strategy = make_strategy("bayes", domain, {});
  std::vector<Point> points = run(*make_strategy("random", domain, {5}), 1000, 6);
  for (const Point& point : points) strategy->tell(point, bowl(point, 6));
  for (const Point& point : run(*strategy, 300, 6)) points.push_back(point);
  EXPECT_EQ(distinct(points), 1300U);
  EXPECT_TRUE(std::set(points.begin(), points.end()).contains(Point(8, 6)));
}

TEST(Priors, TheBestOfANeighbourIsTriedFirstEvenFromOutsideTheDomain) {
  const Grid domain(3, 9);
  const Prior unrelated{{{{{"P0", 2}}, NAN}}};
  const Prior prior{
      {{{{"P0", 1}, {"P1", 1}, {"P2", 1}}, 9}, {{{"P0", 4}, {"P1", 64}, {"GONE", "x"}}, 2}}};
  for (const char* name : {"bayes", "annealing", "genetic"}) {
    EXPECT_EQ(make_strategy(name, domain, {0, 20, {unrelated, prior}})->ask(), (Point{3, 8, 0}));
  }
}

TEST(Priors, SimilarLandscapesShortenTheSearch) {
  const Landscape landscape(test::forms());
  const std::vector priors{Landscape(test::forms(128, 3)).as_prior(),
                           Landscape(test::forms(96, 4)).as_prior()};
  EXPECT_GT(quality(landscape, "bayes", {0, 12, priors}), 0.95);
  EXPECT_LT(quality(landscape, "bayes", {0, 12}), 0.8);
}

TEST(Priors, AMisleadingOneIsOvercome) {
  const Landscape landscape(test::forms());
  Prior reversed = landscape.as_prior();
  for (Prior::Result& result : reversed.results) result.time_us = 1 / result.time_us;
  EXPECT_GT(quality(landscape, "bayes", {0, 100, {reversed}}), 0.95);
}

TEST(ListedDomain, MovesAParameterThatAnotherPinsToItsOnlyValue) {
  const Landscape landscape(test::forms());
  const Domain& domain = landscape.domain();
  Configuration wanted{
      {"FORM", "tiled"}, {"STAGING", "shared"}, {"BLOCK", 64}, {"ROWS", 2}, {"PAD", 3}};
  Point point = *domain.locate(wanted);
  point[1] = 0;
  ASSERT_TRUE(domain.admit(point));
  wanted.set("STAGING", "global");
  wanted.set("PAD", 0);
  EXPECT_EQ(domain.configuration(point), wanted);
}

}  // namespace
}  // namespace varitune
