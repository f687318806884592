#pragma once

#include <memory>

#include "core/space/formulas.hpp"
#include "tune/ranges/boosted_trees.hpp"
#include "tune/ranges/samples.hpp"

namespace varitune {

/// A configuration at a size, as numbers that a model can learn from. Beside the sizes, the
/// parameters and the defines, they are those of the launch itself: its blocks, its waves, and each
/// thread's work.
class SizeFeatures {
 public:
  SizeFeatures(const Space& space, const DeviceInfo& device, const ProblemRange& range,
               const std::vector<Configuration>& configurations);
  ~SizeFeatures();

  bool is_valid(const Problem& problem, std::size_t configuration) const;
  std::vector<float> row(const Problem& problem, std::size_t configuration) const;

 private:
  struct Described;

  const Space& space_;
  const DeviceInfo& device_;
  const ProblemRange& range_;
  std::vector<std::unique_ptr<const Described>> described_;
  std::vector<std::size_t> divisors_;  // the parameters that sizes are set against
};

/// Predicts the share of the best speed that a configuration reaches at a size. One model serves
/// all configurations, so what one shows of a size carries over to those that are like it.
class SizeModel {
 public:
  /// Learns from the given sizes of `samples`, at each of which something took time.
  SizeModel(const SizeFeatures& features, const RangeSamples& samples,
            std::span<const std::size_t> sizes);

  double share(const Problem& problem, std::size_t configuration) const;

 private:
  const SizeFeatures& features_;
  std::optional<BoostedTrees> trees_;
};

}  // namespace varitune
