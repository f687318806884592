// Finds the untried point of which the model expects the most, without listing the domain.
#pragma once

#include "tune/search/features.hpp"
#include "tune/search/posterior.hpp"
#include "tune/search/untried.hpp"

namespace varitune::search {

/// The features of each point, as a row.
Matrix feature_rows(const Features& features, std::span<const Point> points);

/// A bounded pool of points whose predictions the posterior keeps. It starts from a random sample
/// and grows uphill: the neighbours of the most promising point join it until none beats that.
class Candidates {
 public:
  static constexpr std::size_t capacity = 6144;

  /// All four must outlive it.
  Candidates(const Neighbourhood& neighbourhood, const Features& features, const Untried& untried,
             Posterior& posterior);

  bool crowded() const { return pool_.size() > capacity * 3 / 4; }
  /// Starts again once the posterior has been reset, from `seeds`, the most promising of the old
  /// pool and a new sample.
  void renew(const std::vector<Point>& seeds, Random& random);
  void add_around(const Point& point, Random& random);
  /// Removes and returns the one with the highest expected improvement.
  std::optional<Point> pick(Random& random);

 private:
  struct Candidate {
    Point point;
    float promise = 0;  // the expected improvement
    bool open = true;
    bool expanded = false;
  };

  void add(std::vector<Point> points);
  void score(std::size_t first);
  std::optional<std::size_t> leader();

  const Neighbourhood& neighbourhood_;
  const Features& features_;
  const Untried& untried_;
  Posterior& posterior_;
  std::vector<Candidate> pool_;  // in the posterior's order
  PointSet members_;
};

}  // namespace varitune::search
