// A Gaussian process's predictions for a set of candidates, kept up to date as trials are added.
#pragma once

#include <optional>
#include <span>

#include "tune/search/kernel.hpp"

namespace varitune::search {

/// With K = L L' the trials' covariance, it keeps inverse(L) k for every candidate. One more trial
/// then costs O(trials x candidates), not O(trials^2 x candidates). None of that depends on the
/// results, so a trial is added when it starts, and narrows the variances around it from then on.
class Posterior {
 public:
  using Index = Eigen::Index;

  Posterior(const Kernel& kernel, Index most_trials, Index most_candidates);

  /// Forgets all trials and candidates.
  void reset(const Kernel& kernel);
  void add_trial(const Vector& point);
  /// A row for each. They are predicted from the latest `condition`.
  void add_candidates(const Matrix& points);

  /// Takes a target for each trial. One that is still running is believed to come out as the
  /// finished ones predict. At least one has finished.
  void condition(std::span<const std::optional<float>> targets);

  float mean(Index candidate) const { return means_[candidate]; }
  float variance(Index candidate) const { return scale_ * std::max(variances_[candidate], 0.0F); }
  /// The highest target, measured or believed.
  float best() const { return best_; }

 private:
  auto factor() const {
    return factor_.topLeftCorner(trials_, trials_).triangularView<Eigen::Lower>();
  }
  void predict(Index first, Index count);

  Kernel kernel_;
  Index trials_ = 0, candidates_ = 0;
  Matrix trial_points_, candidate_points_;
  Matrix factor_;    // L
  Matrix whitened_;  // a row for each candidate: inverse(L) k
  Vector solved_;    // inverse(L) residuals
  Vector means_, variances_;
  float offset_ = 0, scale_ = 1, best_ = 0;
};

}  // namespace varitune::search
