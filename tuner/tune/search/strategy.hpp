// search/ decides what to try next. A strategy is asked for points and told their times, and knows
// nothing of CUDA. Each has a file, and `replay` runs them on recorded results.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/space/domain.hpp"

namespace varitune {

/// What was measured on another problem or device. Its times compare only with each other.
struct Prior {
  struct Result {
    Configuration configuration;  // it may lie outside the domain
    double time_us;
  };
  std::vector<Result> results;
};

struct SearchOptions {
  std::uint64_t seed = 0;
  std::optional<std::uint64_t> budget;  // how many points will be told in all, where that is known
  std::vector<Prior> priors;            // the most similar first
};

class Strategy {
 public:
  virtual ~Strategy() = default;

  /// A point that has been neither asked for nor told, or nothing once there is none left.
  /// Any number may be asked for before their results are told.
  virtual std::optional<Point> ask() = 0;
  /// A point's time, or nothing where it failed. It need not have been asked for: stored trials
  /// are told too, many at once, so this is cheap.
  virtual void tell(const Point& point, std::optional<double> time_us) = 0;
  /// Says that the caller is trying a point of its own choice, which `ask` then never gives.
  virtual void claim(const Point& point) = 0;
  /// Whether asking far ahead of the results makes it find less within its budget.
  virtual bool needs_results() const = 0;
};

/// `auto` first.
std::vector<std::string> strategy_names();

/// The domain must outlive the strategy. An unknown name is an InputError.
std::unique_ptr<Strategy> make_strategy(std::string_view name, const Domain& domain,
                                        const SearchOptions& options);

/// The strategies that learn from results. `make_strategy` is the way to them.
namespace search {
std::unique_ptr<Strategy> make_bayes(const Domain& domain, const SearchOptions& options);
std::unique_ptr<Strategy> make_annealing(const Domain& domain, const SearchOptions& options);
std::unique_ptr<Strategy> make_genetic(const Domain& domain, const SearchOptions& options);
}  // namespace search

}  // namespace varitune
