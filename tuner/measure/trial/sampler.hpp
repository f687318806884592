#pragma once

#include "measure/trial/runner.hpp"
#include "measure/trial/statistics.hpp"

namespace varitune {

/// Takes timing samples of a variant that has been checked.
class Sampler {
 public:
  /// The batch is smaller than `wanted` where there is no room for the copies that it needs, or
  /// where the pipeline is long. `estimate_us` is about what one execution takes.
  Sampler(Runner& runner, LoadedVariant& variant, int wanted, double estimate_us);

  int batch() const { return batch_; }
  bool cold() const { return cold_; }
  /// How many copies of the buffers a batch runs on.
  int copies() const { return restoring_ ? 1 : batch_; }
  /// Microseconds for one execution.
  double sample();
  /// Brings the variant's data back into a warm L2, after other work has pushed it out.
  void warm_up();

 private:
  bool record_in_place(double estimate_us);

  Runner& runner_;
  LoadedVariant& variant_;
  bool cold_;
  int batch_;
  std::unique_ptr<RecordedCommands> recording_;
  std::unique_ptr<RecordedCommands> restoring_;  // the part of it that does not count, if any
};

/// One variant's samples in a round.
class SampleSeries {
 public:
  /// Sizes the batch from one launch, which a check has warmed up. A finalist of a space with
  /// `sustained_s` then takes all of its samples at once.
  SampleSeries(Runner& runner, LoadedVariant& variant, Stage stage);

  /// Takes the fewest samples where it clearly loses to `best_us`.
  void screen(std::optional<double> best_us);
  bool needs_final_sample() const;
  void take_final_sample();

  int copies() const { return sampler_->copies(); }
  Timing timing() const;

 private:
  void sustain(double seconds);

  std::unique_ptr<Sampler> sampler_;
  double estimate_us_, sustained_s_ = 0;
  std::vector<double> samples_;
};

/// The rate of a large copy, with reads and writes both counted. 0 where memory is short.
double copy_gb_per_s(Device& device);

}  // namespace varitune
