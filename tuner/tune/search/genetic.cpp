// A steady-state genetic algorithm. It has no generations to wait for, so any number of children
// can be in flight.
#include <algorithm>

#include "tune/search/strategy.hpp"
#include "tune/search/targets.hpp"
#include "tune/search/transfer.hpp"
#include "tune/search/untried.hpp"

namespace varitune::search {
namespace {

constexpr std::size_t population_size = 16;

class Genetic final : public Strategy {
 public:
  Genetic(const Domain& domain, const SearchOptions& options)
      : random_(options.seed),
        untried_(domain),
        neighbourhood_(domain),
        openings_(Transfer(neighbourhood_, options.priors).openings()) {}

  std::optional<Point> ask() override {
    if (auto point = untried_.take_from(openings_)) return point;
    if (population_.size() >= population_size / 2) {
      // A population that has converged breeds only known points, and so mutates more.
      for (int attempt = 0; attempt < 96; ++attempt) {
        Point child = crossover();
        const int changes = static_cast<int>(random_.below(2)) + attempt / 24;
        if (neighbourhood_.mutate(child, changes, random_) && untried_.take(child)) return child;
      }
    }
    return untried_.take_any(random_);
  }

  void tell(const Point& point, std::optional<double> time_us) override {
    untried_.take(point);
    if (!time_us || !usable(*time_us)) return;
    const auto place = std::partition_point(population_.begin(), population_.end(),
                                            [&](const Member& m) { return m.time <= *time_us; });
    population_.insert(place, {point, *time_us});
    if (population_.size() > population_size) population_.pop_back();
  }

  void claim(const Point& point) override { untried_.take(point); }
  bool needs_results() const override { return true; }

 private:
  struct Member {
    Point point;
    double time;
  };

  /// The winner of a tournament of three.
  const Point& parent() {
    const std::size_t size = population_.size();
    return population_[std::min({random_.below(size), random_.below(size), random_.below(size)})]
        .point;
  }

  Point crossover() {
    Point child = parent();
    const Point& other = parent();
    for (std::size_t axis = 0; axis < child.size(); ++axis) {
      if (random_.below(2) == 0) child[axis] = other[axis];
    }
    return child;
  }

  Random random_;
  Untried untried_;
  Neighbourhood neighbourhood_;
  std::vector<Point> openings_;
  std::vector<Member> population_;  // the fastest first
};

}  // namespace

std::unique_ptr<Strategy> make_genetic(const Domain& domain, const SearchOptions& options) {
  return std::make_unique<Genetic>(domain, options);
}

}  // namespace varitune::search
