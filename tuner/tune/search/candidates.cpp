#include "tune/search/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace varitune::search {
namespace {

constexpr std::size_t sampled = 1024;
constexpr std::size_t survivors = 256;
constexpr int most_climbs = 6;
/// Constraints often tie two parameters together, so that neither can move alone.
constexpr int double_moves = 8;

float expected_improvement(float gain, float variance) {
  const float deviation = std::sqrt(variance) + 1e-9F;
  const float z = gain / deviation;
  // Further out the terms cancel in single precision. This keeps the order, below all others.
  if (z < -5) return z;
  const float density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi_v<float>;
  constexpr float root_two = std::numbers::sqrt2_v<float>;
  return deviation * (z * std::erfc(-z / root_two) / 2 + density / root_two);
}

}  // namespace

Matrix feature_rows(const Features& features, std::span<const Point> points) {
  std::vector<float> numbers;
  numbers.reserve(points.size() * features.size());
  for (const Point& point : points) features.append(point, numbers);
  return Eigen::Map<const Matrix>(numbers.data(), std::ssize(features), std::ssize(points))
      .transpose();
}

Candidates::Candidates(const Neighbourhood& neighbourhood, const Features& features,
                       const Untried& untried, Posterior& posterior)
    : neighbourhood_(neighbourhood),
      features_(features),
      untried_(untried),
      posterior_(posterior) {}

void Candidates::renew(const std::vector<Point>& seeds, Random& random) {
  std::erase_if(pool_, [](const Candidate& candidate) { return !candidate.open; });
  std::stable_sort(pool_.begin(), pool_.end(),
                   [](const Candidate& a, const Candidate& b) { return a.promise > b.promise; });
  std::vector<Point> points = seeds;
  for (std::size_t i = 0; i < std::min(survivors, pool_.size()); ++i) {
    points.push_back(std::move(pool_[i].point));
  }
  pool_.clear();
  members_.clear();

  const Domain& domain = neighbourhood_.domain();
  if (const Domain::Size size = domain.size(); size.exact && size.count <= sampled) {
    for (auto walk = domain.walk(); auto point = walk();) points.push_back(std::move(*point));
  } else {
    for (std::size_t i = 0; i < sampled; ++i) {
      auto point = domain.sample(random);
      if (!point) break;
      points.push_back(std::move(*point));
    }
  }
  random.shuffle(points);  // ties go to the first
  add(std::move(points));
}

void Candidates::add_around(const Point& point, Random& random) {
  std::vector<Point> points = neighbourhood_.around(point, random);
  for (int i = 0; i < double_moves; ++i) {
    Point moved = point;
    if (neighbourhood_.mutate(moved, 2, random)) points.push_back(std::move(moved));
  }
  random.shuffle(points);
  add(std::move(points));
}

void Candidates::add(std::vector<Point> points) {
  std::vector<Point> fresh;
  for (Point& point : points) {
    if (pool_.size() + fresh.size() == capacity) break;
    if (untried_.contains(point) && members_.insert(point).second) {
      fresh.push_back(std::move(point));
    }
  }
  posterior_.add_candidates(feature_rows(features_, fresh));
  for (Point& point : fresh) pool_.push_back({std::move(point)});
}

void Candidates::score(std::size_t first) {
  for (auto i = static_cast<Eigen::Index>(first); i < std::ssize(pool_); ++i) {
    pool_[i].promise =
        expected_improvement(posterior_.mean(i) - posterior_.best(), posterior_.variance(i));
  }
}

std::optional<std::size_t> Candidates::leader() {
  for (;;) {
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < pool_.size(); ++i) {
      if (pool_[i].open && (!best || pool_[i].promise > pool_[*best].promise)) best = i;
    }
    if (!best || untried_.contains(pool_[*best].point)) return best;
    pool_[*best].open = false;  // the caller has claimed it since
  }
}

std::optional<Point> Candidates::pick(Random& random) {
  score(0);
  auto best = leader();
  if (!best) return std::nullopt;
  for (int climb = 0; climb < most_climbs && !pool_[*best].expanded; ++climb) {
    pool_[*best].expanded = true;
    const std::size_t first = pool_.size();
    add_around(Point(pool_[*best].point), random);  // a copy, since the pool may move
    score(first);
    best = leader();
  }
  pool_[*best].open = false;
  return pool_[*best].point;
}

}  // namespace varitune::search
