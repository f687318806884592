#include "tune/search/kernel.hpp"

#include <Eigen/Cholesky>
#include <cmath>

namespace varitune::search {
namespace {

using Eigen::Index;

constexpr float usual_additive = 0.2F;
constexpr float usual_linear = 1;
constexpr float usual_noise = 0.01F;
/// The standard deviation of each parameter's logarithm about its usual value.
constexpr float prior_spread = 1;
/// The furthest that a logarithm may move, which keeps the covariance matrix well enough
/// conditioned for single precision.
constexpr float prior_reach = 3;
constexpr int fit_steps = 8;

/// A row for each pair i > j of points, in column-major order, and a column for each feature.
Matrix pair_gaps(const Matrix& points) {
  const Index n = points.rows();
  Matrix gaps(n * (n - 1) / 2, points.cols());
  for (Index f = 0; f < points.cols(); ++f) {
    for (Index j = 0, pair = 0; j < n; pair += n - ++j) {
      gaps.col(f).segment(pair, n - j - 1) =
          (points.col(f).tail(n - j - 1).array() - points(j, f)).abs().min(1.0F);
    }
  }
  return gaps;
}

}  // namespace

Kernel::Kernel(const Features& source)
    : priors_(static_cast<Index>(source.priors())),
      slopes_(std::ssize(source)),
      usual_(std::ssize(source) + 3),
      weights_(std::ssize(source)) {
  for (Index f = 0; f < features(); ++f) {
    slopes_[f] = source.beliefs()[f].slope;
    usual_[f] = std::log(source.beliefs()[f].weight);
  }
  usual_.tail(3) << std::log(usual_additive), std::log(usual_linear), std::log(usual_noise);
  assign(usual_);
}

void Kernel::assign(const Vector& logarithms) {
  logarithms_ = logarithms;
  weights_ = logarithms.head(features()).array().exp();
  additive_ = std::exp(logarithms[features()]);
  linear_ = std::exp(logarithms[features() + 1]);
  noise_ = std::exp(logarithms[features() + 2]);
}

Vector Kernel::expected(const Eigen::Ref<const Matrix>& points) const { return points * slopes_; }

Vector Kernel::variance(const Eigen::Ref<const Matrix>& points) const {
  Vector result = Vector::Constant(points.rows(), 2 + additive_ * weights_.sum());
  for (Index f = features() - priors_; f < features(); ++f) {
    result += linear_ * points.col(f).cwiseAbs2();
  }
  return result;
}

void Kernel::covariance(const Eigen::Ref<const Matrix>& points, const Vector& point,
                        Eigen::Ref<Vector> result) const {
  auto values = result.array();
  values = 0;
  for (Index f = 0; f < features(); ++f) {
    values += weights_[f] * (points.col(f).array() - point[f]).abs().min(1.0F);
  }
  values = (-values).exp() + additive_ * (weights_.sum() - values) + 1;
  for (Index f = features() - priors_; f < features(); ++f) {
    result += linear_ * point[f] * points.col(f);
  }
}

// Of the log marginal likelihood, with the scale at its optimum, by each parameter's logarithm.
// That is half the sum over all entries of (a a' / scale - inverse(K)) times dK, with K a = y.
Vector Kernel::gradient(const Matrix& gaps, const Matrix& products, const Vector& residuals) const {
  const Index n = residuals.size();
  const float total = weights_.sum();
  const Vector distance = gaps * weights_;
  const Vector joint = (-distance.array()).exp();
  const Vector below = joint.array() + additive_ * (total - distance.array()) + 1;
  Matrix k = linear_ * products;
  k.diagonal().array() += 2 + additive_ * total + noise_;
  for (Index j = 0, pair = 0; j < n; pair += n - ++j) {
    k.col(j).tail(n - j - 1) += below.segment(pair, n - j - 1);
  }

  Vector result = Vector::Zero(logarithms_.size());
  const Eigen::LLT<Matrix> cholesky(k);
  if (cholesky.info() != Eigen::Success) {
    result[features() + 2] = static_cast<float>(n);  // more noise mends it
    return result;
  }
  Matrix pull = Matrix::Identity(n, n);
  cholesky.solveInPlace(pull);
  const Vector a = pull * residuals;
  const float scale = a.dot(residuals) / static_cast<float>(n);
  if (!(scale > 1e-12F)) return result;
  Vector pull_below(gaps.rows());
  for (Index j = 0, pair = 0; j < n; pair += n - ++j) {
    pull.col(j) = a * (a[j] / scale) - pull.col(j);
    pull_below.segment(pair, n - j - 1) = pull.col(j).tail(n - j - 1);
  }

  const float all = pull.sum() / 2;
  const Vector by_distance = pull_below.array() * (joint.array() + additive_);
  const Vector by_gap = gaps.transpose() * by_distance;
  result.head(features()) = weights_.array() * (additive_ * all - by_gap.array());
  result.tail(3) << additive_ * (total * all - pull_below.dot(distance)),
      linear_ * pull.cwiseProduct(products).sum() / 2, noise_ * pull.trace() / 2;
  return result;
}

// Resilient propagation: it reads only the gradient's signs, so it needs no line search.
void Kernel::fit(const Matrix& points, const Vector& targets) {
  const Matrix gaps = pair_gaps(points);
  const Matrix products =
      points.rightCols(priors_).lazyProduct(points.rightCols(priors_).transpose());
  Vector residuals = targets - expected(points);
  residuals.array() -= residuals.mean();

  Vector steps = Vector::Constant(usual_.size(), 0.25F);
  Vector before = Vector::Zero(usual_.size());
  for (int step = 0; step < fit_steps; ++step) {
    const Vector slope = gradient(gaps, products, residuals) -
                         (logarithms_ - usual_) / (prior_spread * prior_spread);
    Vector next = logarithms_;
    for (Index i = 0; i < next.size(); ++i) {
      if (slope[i] * before[i] != 0) steps[i] *= slope[i] * before[i] > 0 ? 1.2F : 0.5F;
      if (slope[i] != 0) next[i] += std::copysign(steps[i], slope[i]);
      next[i] = std::clamp(next[i], usual_[i] - prior_reach, usual_[i] + prior_reach);
    }
    assign(next);
    before = slope;
  }
}

}  // namespace varitune::search
