#include "tune/search/posterior.hpp"

#include <Eigen/Cholesky>
#include <cmath>
#include <vector>

namespace varitune::search {

Posterior::Posterior(const Kernel& kernel, Index most_trials, Index most_candidates)
    : kernel_(kernel),
      trial_points_(most_trials, kernel.features()),
      candidate_points_(most_candidates, kernel.features()),
      factor_(most_trials, most_trials),
      whitened_(most_candidates, most_trials),
      solved_(Vector::Zero(most_trials)),
      means_(most_candidates),
      variances_(most_candidates) {}

void Posterior::reset(const Kernel& kernel) {
  kernel_ = kernel;
  trials_ = candidates_ = 0;
  solved_.setZero();
}

void Posterior::add_trial(const Vector& point) {
  const Index n = trials_;
  trial_points_.row(n) = point;
  Vector row(n);
  kernel_.covariance(trial_points_.topRows(n), point, row);
  if (n > 0) factor().solveInPlace(row);
  const float unexplained = kernel_.variance(trial_points_.middleRows(n, 1))[0] - row.squaredNorm();
  const float pivot = std::sqrt(std::max(unexplained, 0.0F) + kernel_.noise());
  factor_.row(n).head(n) = row;
  factor_(n, n) = pivot;
  ++trials_;
  if (candidates_ == 0) return;

  auto column = whitened_.col(n).head(candidates_);
  kernel_.covariance(candidate_points_.topRows(candidates_), point, column);
  column.noalias() -= whitened_.topLeftCorner(candidates_, n) * row;
  column /= pivot;
  variances_.head(candidates_) -= column.cwiseAbs2();
}

void Posterior::add_candidates(const Matrix& points) {
  const Index count = points.rows();
  if (count == 0) return;
  Matrix block(count, trials_);
  for (Index trial = 0; trial < trials_; ++trial) {
    kernel_.covariance(points, trial_points_.row(trial), block.col(trial));
  }
  factor_.topLeftCorner(trials_, trials_)
      .transpose()
      .triangularView<Eigen::Upper>()
      .solveInPlace<Eigen::OnTheRight>(block);
  candidate_points_.middleRows(candidates_, count) = points;
  whitened_.block(candidates_, 0, count, trials_) = block;
  variances_.segment(candidates_, count) = kernel_.variance(points) - block.rowwise().squaredNorm();
  predict(candidates_, count);
  candidates_ += count;
}

void Posterior::predict(Index first, Index count) {
  auto means = means_.segment(first, count);
  means = kernel_.expected(candidate_points_.middleRows(first, count)).array() + offset_;
  means.noalias() += whitened_.block(first, 0, count, trials_) * solved_.head(trials_);
}

void Posterior::condition(std::span<const std::optional<float>> targets) {
  const Vector expected = kernel_.expected(trial_points_.topRows(trials_));
  std::vector<Index> running;
  Vector residuals = Vector::Zero(trials_);
  best_ = -HUGE_VALF;
  for (Index i = 0; i < trials_; ++i) {
    if (targets[i]) {
      residuals[i] = *targets[i] - expected[i];
      best_ = std::max(best_, *targets[i]);
    } else {
      running.push_back(i);
    }
  }
  const auto unknowns = static_cast<Index>(running.size());
  const auto finished = static_cast<float>(trials_ - unknowns);
  offset_ = residuals.sum() / finished;
  residuals.array() -= offset_;
  for (const Index i : running) residuals[i] = 0;
  factor().solveInPlace(residuals);

  if (unknowns > 0) {
    // The running trials' posterior means are the values that make the whole vector likeliest,
    // which is a small least-squares problem. Rows above the first of them play no part.
    const Index rows = trials_ - running.front();
    Matrix effects = Matrix::Zero(rows, unknowns);
    for (Index j = 0; j < unknowns; ++j) effects(running[j] - running.front(), j) = 1;
    factor_.block(running.front(), running.front(), rows, rows)
        .triangularView<Eigen::Lower>()
        .solveInPlace(effects);
    const Matrix normal = effects.transpose().lazyProduct(effects);
    const Vector believed = normal.llt().solve(-effects.transpose() * residuals.tail(rows));
    residuals.tail(rows) += effects * believed;
    for (Index j = 0; j < unknowns; ++j) {
      best_ = std::max(best_, believed[j] + offset_ + expected[running[j]]);
    }
  }
  // Where all results are alike, the floor leaves the variances to choose.
  scale_ = std::max(residuals.squaredNorm() / finished, 1e-8F);
  solved_.head(trials_) = residuals;
  predict(0, candidates_);
}

}  // namespace varitune::search
