// The Gaussian process's covariance function, and how it is learned.
#pragma once

#include <Eigen/Core>

#include "tune/search/features.hpp"

namespace varitune::search {

using Vector = Eigen::VectorXf;
using Matrix = Eigen::MatrixXf;

/// With gap_f the difference in feature f, cut off at 1, and D = sum of weight_f * gap_f:
///
///   k(x, y) = exp(-D)                               parameters that act together
///           + additive * (sum of weights - D)       parameters that act alone
///           + linear * (prior merits of x . of y)   how far each prior holds here
///           + 1                                     the unknown mean
///
/// Its overall scale has a closed form, and is left to the posterior.
class Kernel {
 public:
  explicit Kernel(const Features& source);

  Eigen::Index features() const { return weights_.size(); }
  float noise() const { return noise_; }

  /// What is believed beforehand of each row of `points`: the process's mean.
  Vector expected(const Eigen::Ref<const Matrix>& points) const;
  /// k(x, x) for each row of `points`.
  Vector variance(const Eigen::Ref<const Matrix>& points) const;
  /// k(x, point) for each row of `points`.
  void covariance(const Eigen::Ref<const Matrix>& points, const Vector& point,
                  Eigen::Ref<Vector> result) const;

  /// Moves the parameters towards those most probable given these results: the marginal
  /// likelihood times a log-normal prior, which keeps a few results from deciding too much.
  void fit(const Matrix& points, const Vector& targets);

 private:
  void assign(const Vector& logarithms);
  Vector gradient(const Matrix& gaps, const Matrix& products, const Vector& residuals) const;

  Eigen::Index priors_;
  Vector slopes_;
  Vector logarithms_;  // of the weights, then of the three below
  Vector usual_;       // the logarithms before any result
  Vector weights_;
  float additive_ = 0, linear_ = 0, noise_ = 0;
};

}  // namespace varitune::search
