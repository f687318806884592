// Runs a strategy against times that were recorded earlier.
#pragma once

#include "tune/search/listed_domain.hpp"
#include "tune/search/recording.hpp"
#include "tune/search/strategy.hpp"

namespace varitune {

/// A recording as something to search. A strategy gets the domain, which holds no times.
class Landscape {
 public:
  /// It has at least one row. Of rows with the same configuration, the last counts.
  explicit Landscape(const Recording& recording);

  const Domain& domain() const { return *domain_; }
  /// Nothing where the point failed.
  std::optional<double> time_us(const Point& point) const;
  /// Nothing where all failed.
  std::optional<double> best_time_us() const;
  Prior as_prior() const;

 private:
  std::unique_ptr<ListedDomain> domain_;
  std::vector<std::optional<double>> times_;  // by position
};

struct Evaluation {
  Point point;
  std::optional<double> time_us;
};

/// Each evaluation in order, until the budget or the domain is used up. A result is told only once
/// `in_flight` proposals are waiting, as when that many compile at once.
std::vector<Evaluation> replay(const Landscape& landscape, std::string_view strategy,
                               const SearchOptions& options, std::size_t in_flight = 1);

/// The fastest, or null where all failed.
const Evaluation* best_of(const std::vector<Evaluation>& evaluations);

}  // namespace varitune
