#pragma once

#include "tune/ranges/size_model.hpp"

namespace varitune {

/// The configurations that are timed at the sizes of a range which get no search. A rule gains more
/// from a new size than from a loser's time, so each size gets just those that look best there.
class Contenders {
 public:
  Contenders(const Space& space, const DeviceInfo& device, const ProblemRange& range,
             const RangeSamples& samples, std::size_t rule_variants)
      : space_(space),
        device_(device),
        range_(range),
        samples_(samples),
        variants_(rule_variants) {}

  /// Picks them anew, with the search at the samples' latest size.
  void note_search();
  std::size_t searches() const { return searched_.size(); }
  std::vector<Configuration> at(const Problem& problem);

 private:
  void fit_model_if_due();

  const Space& space_;
  const DeviceInfo& device_;
  const ProblemRange& range_;
  const RangeSamples& samples_;
  const std::size_t variants_;
  std::vector<std::size_t> searched_, picked_;  // sizes and configurations of the samples
  std::optional<SizeFeatures> features_;
  std::optional<SizeModel> model_;
  std::size_t known_configurations_ = 0;  // to the model
  std::size_t sizes_for_next_fit_ = 16;
};

}  // namespace varitune
