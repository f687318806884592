#include "domains.hpp"
#include "testing/testing.hpp"
#include "tune/search/candidates.hpp"
#include "tune/search/targets.hpp"

namespace varitune::search {
namespace {

class Model : public testing::Test {
 protected:
  std::vector<Point> sample(std::size_t count) {
    std::vector<Point> points;
    while (points.size() < count) points.push_back(*untried.take_any(random));
    return points;
  }
  Matrix rows(const std::vector<Point>& points) const { return feature_rows(features, points); }
  Vector row(const Point& point) const { return rows({point}).transpose(); }
  float covariance(const Point& a, const Point& b) const {
    Vector result(1);
    kernel.covariance(rows({a}), row(b), result);
    return result[0];
  }

  test::Grid domain{3, 6};
  Random random{1};
  Untried untried{domain};
  Neighbourhood neighbourhood{domain};
  Transfer transfer{neighbourhood, {}};
  Features features{neighbourhood, transfer};
  Kernel kernel{features};
};

TEST_F(Model, PredictsAsTheTextbookFormulaDoesForTwoTrials) {
  const Point a{0, 1, 2}, b{4, 1, 5}, x{1, 1, 3};
  Posterior posterior(kernel, 2, 1);
  posterior.add_trial(row(a));
  posterior.add_candidates(rows({x}));
  posterior.add_trial(row(b));
  posterior.condition(std::vector<std::optional<float>>{1, 0});

  const float own = covariance(a, a) + kernel.noise(), cross = covariance(a, b);
  const float ka = covariance(x, a), kb = covariance(x, b);
  const float explained =
      (own * (ka * ka + kb * kb) - 2 * cross * ka * kb) / (own * own - cross * cross);
  const float scale = 0.25F / (own - cross);
  EXPECT_NEAR(posterior.mean(0), 0.5 + 0.5 * (ka - kb) / (own - cross), 1e-4);
  EXPECT_NEAR(posterior.variance(0), scale * (covariance(x, x) - explained), 1e-4);
}

TEST_F(Model, RunningTrialsNarrowTheVarianceAndLeaveTheMean) {
  const std::vector<Point> trials = sample(20);
  const std::vector<Point> candidates = sample(30);
  Posterior with(kernel, 20, 30), without(kernel, 20, 30);
  std::vector<std::optional<float>> some, finished;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    with.add_trial(row(trials[i]));
    some.emplace_back();
    if (i % 4 == 1) continue;  // results arrive out of order
    without.add_trial(row(trials[i]));
    some.back() = finished.emplace_back(1 / test::bowl(trials[i], 2));
  }
  with.condition(some);
  without.condition(finished);
  with.add_candidates(rows(candidates));
  without.add_candidates(rows(candidates));
  for (int i = 0; i < 30; ++i) {
    EXPECT_NEAR(with.mean(i), without.mean(i), 1e-3);
    EXPECT_LT(with.variance(i), without.variance(i));
  }
}

TEST_F(Model, LearnsWhichParameterMatters) {
  const std::vector<Point> trials = sample(60);
  Vector targets(60);
  for (int i = 0; i < 60; ++i) targets[i] = static_cast<float>(std::sin(trials[i][1]));
  const auto loss = [&](const Point& moved) {
    return covariance({0, 0, 0}, {0, 0, 0}) - covariance({0, 0, 0}, moved);
  };
  EXPECT_NEAR(loss({0, 3, 0}), loss({3, 0, 0}), 1e-6);
  kernel.fit(rows(trials), targets);
  EXPECT_GT(loss({0, 3, 0}), 5 * loss({3, 0, 0}));
}

TEST(Targets, KeepTheOrderAndPutFailuresLast) {
  const std::vector<float> targets = targets_of(std::vector<double>{2, HUGE_VAL, 1, 500, 1.1});
  EXPECT_EQ(targets[2], 1);
  EXPECT_GT(targets[4], targets[0]);
  EXPECT_GT(targets[0], targets[3]);
  EXPECT_GT(targets[3], targets[1]);
  EXPECT_EQ(targets[1], 0);
}

TEST(Scale, FindsTheNearestValueInAnyOrder) {
  const Axis numbers{"N", {64, 8, 256, 32}};
  EXPECT_EQ(Scale(numbers).rank(0), 2U);
  EXPECT_EQ(Scale(numbers).nearest(60), 0U);
  EXPECT_EQ(Scale(numbers).nearest(1), 1U);
  EXPECT_EQ(Scale(numbers).nearest(1024), 2U);
  EXPECT_EQ(Scale(numbers).nearest("wide"), std::nullopt);
  const Axis words{"W", {"shared", "global"}};
  EXPECT_EQ(Scale(words).nearest("global"), 1U);
  EXPECT_EQ(Scale(words).nearest("texture"), std::nullopt);
}

}  // namespace
}  // namespace varitune::search
