#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include <varitune/value.hpp>

namespace varitune {

/// The times of some configurations at some sizes of one range.
class RangeSamples {
 public:
  struct Size {
    Problem problem;
    std::map<std::size_t, std::optional<double>> times_us;  // by configuration; nothing: it failed
    bool is_partial = false;  // just a few contenders were tried, so the true best may be faster
  };

  void add(const Problem& problem, const Configuration& parameters, std::optional<double> time_us);
  void mark_as_partial(const Problem& problem) {
    sizes_[size_numbers_.at(problem.key())].is_partial = true;
  }
  /// Keeps a configuration out of every rule, and its times out of every best.
  void bar(const Configuration& parameters);

  const std::vector<Size>& sizes() const { return sizes_; }
  const std::vector<Configuration>& configurations() const { return configurations_; }
  std::vector<Configuration> barred() const;
  /// Those that have shares.
  std::vector<std::size_t> timed_sizes() const;

  /// The best time at a size over each configuration's there, or 0 where that failed. It is empty
  /// where nothing took any time.
  std::map<std::size_t, double> shares(std::size_t size) const;

 private:
  std::size_t number_of(const Configuration& parameters);

  std::vector<Size> sizes_;
  std::vector<Configuration> configurations_;
  std::vector<bool> is_barred_;
  std::unordered_map<std::string, std::size_t> size_numbers_, configuration_numbers_;
};

/// Picks up to `most` columns, one by one, for the greatest sum over the rows of the best share
/// among them. It stops where a further one would add less than `least_gain` to the mean.
std::vector<std::size_t> pick_covering(const std::vector<std::map<std::size_t, double>>& shares,
                                       std::size_t most, double least_gain);

}  // namespace varitune
