// What results from other problems and devices say about this domain.
#pragma once

#include "tune/search/neighbourhood.hpp"
#include "tune/search/point_set.hpp"
#include "tune/search/strategy.hpp"

namespace varitune::search {

class Transfer {
 public:
  /// Priors with nothing that fits the domain are dropped, as are all but the first eight.
  Transfer(const Neighbourhood& neighbourhood, const std::vector<Prior>& priors);

  std::size_t size() const { return sources_.size(); }
  /// How good a point was, or probably would have been, in one prior: 1 for its best, down to 0.
  float merit(std::size_t prior, const Point& point) const;
  /// The best points of every prior.
  const std::vector<Point>& favourites() const { return favourites_; }
  /// A few points to try before any other, the first of them last.
  std::vector<Point> openings() const;

 private:
  struct Source {
    PointMap<float> merits;
    std::vector<std::pair<float, Point>> leaders;  // the best first
    float unmeasured = 0;                          // the share of the domain that it lacks
  };

  std::vector<Source> sources_;
  std::vector<Point> favourites_;
};

}  // namespace varitune::search
