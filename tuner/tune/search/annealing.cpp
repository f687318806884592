// Simulated annealing. Proposals in flight all start from the current point, and each result is
// weighed against whichever point is current when it arrives.
#include <algorithm>

#include "tune/search/strategy.hpp"
#include "tune/search/targets.hpp"
#include "tune/search/transfer.hpp"
#include "tune/search/untried.hpp"

namespace varitune::search {
namespace {

constexpr std::uint64_t random_starts = 8;
/// At temperature T, a point that is slower by the factor 1 + T is accepted about one time in e.
constexpr double hot = 0.1, cold = 0.005;
/// A longer search reheats, from its best point, after this many results.
constexpr std::uint64_t longest_cycle = 200;

class Annealing final : public Strategy {
 public:
  Annealing(const Domain& domain, const SearchOptions& options)
      : random_(options.seed),
        untried_(domain),
        neighbourhood_(domain),
        openings_(Transfer(neighbourhood_, options.priors).openings()),
        cycle_(
            std::clamp<std::uint64_t>(options.budget.value_or(longest_cycle), 1, longest_cycle)) {}

  std::optional<Point> ask() override {
    if (auto point = untried_.take_from(openings_)) return point;
    if (current_ && results_ >= random_starts) {
      // As the near neighbours are used up, it reaches further.
      for (int attempt = 0; attempt < 128; ++attempt) {
        Point point = current_->point;
        if (neighbourhood_.mutate(point, 1 + attempt / 32, random_) && untried_.take(point)) {
          return point;
        }
      }
    }
    return untried_.take_any(random_);
  }

  void tell(const Point& point, std::optional<double> time_us) override {
    untried_.take(point);
    if (time_us && usable(*time_us)) {
      if (!best_ || *time_us < best_->time) best_ = {point, *time_us};
      if (!current_ || accepts(*time_us)) current_ = {point, *time_us};
    }
    if (++results_ % cycle_ == 0 || results_ == random_starts) current_ = best_;
  }

  void claim(const Point& point) override { untried_.take(point); }
  bool needs_results() const override { return true; }

 private:
  struct Result {
    Point point;
    double time;
  };

  bool accepts(double time) {
    const double progress = static_cast<double>(results_ % cycle_) / static_cast<double>(cycle_);
    const double temperature = hot * std::pow(cold / hot, progress);
    return random_.unit() < std::pow(current_->time / time, 1 / temperature);
  }

  Random random_;
  Untried untried_;
  Neighbourhood neighbourhood_;
  std::vector<Point> openings_;
  std::uint64_t cycle_;
  std::uint64_t results_ = 0;
  std::optional<Result> current_, best_;
};

}  // namespace

std::unique_ptr<Strategy> make_annealing(const Domain& domain, const SearchOptions& options) {
  return std::make_unique<Annealing>(domain, options);
}

}  // namespace varitune::search
