#include "measure/trial/sampler.hpp"

#include <algorithm>
#include <chrono>

namespace varitune {

Sampler::Sampler(Runner& runner, LoadedVariant& variant, int wanted, double estimate_us)
    : runner_(runner),
      variant_(variant),
      cold_(runner.instance().space().cache == CacheMode::cold) {
  constexpr int most_commands = 400;
  const int steps = std::max(static_cast<int>(variant.commands().size()), 1);
  batch_ = std::clamp(most_commands / steps, 1, wanted);
  Buffers& buffers = runner.buffers();
  const bool tied = buffers.any_rotates() && variant.is_tied_to_buffers();
  if (batch_ > 1 && !cold_ && (tied || buffers.outgrow_cache(batch_)) &&
      record_in_place(estimate_us))
    return;
  batch_ = static_cast<int>(buffers.provide_copies(tied ? 1 : batch_));
  std::vector<Command> commands;
  for (int copy = 0; copy < batch_; ++copy) {
    for (Command& command : variant.commands(copy)) commands.push_back(std::move(command));
  }
  recording_ = runner.device().record(commands);
}

// An application's loop works on one buffer, which stays in L2 as a rotation over copies would not.
// So the data is put back before each launch, and the time of that alone is taken off. That is too
// noisy where putting it back takes far longer than the kernel.
bool Sampler::record_in_place(double estimate_us) {
  std::vector<Command> restores, both;
  const std::vector<CopyBytes> copies = runner_.buffers().restoring();
  if (copies.empty()) return false;
  for (int launch = 0; launch < batch_; ++launch) {
    for (const auto& [to, from, size] : copies) {
      both.push_back(restores.emplace_back(runner_.kernels().copy(to, from, size)));
    }
    for (Command& command : variant_.commands()) both.push_back(std::move(command));
  }
  std::unique_ptr<RecordedCommands> restoring = runner_.device().record(restores);
  if (restoring->time() > 3 * batch_ * estimate_us) return false;
  restoring_ = std::move(restoring);
  recording_ = runner_.device().record(both);
  return true;
}

double Sampler::sample() {
  const double restoring_us = restoring_ ? restoring_->time() : 0;
  if (!restoring_) runner_.buffers().restore_inout(batch_);
  if (cold_) runner_.kernels().flush_cache();
  runner_.announce(Activity::variant);
  const double total_us = recording_->time();
  runner_.announce(Activity::housekeeping);
  // The bound is for a CPU, where either time can be several times too long.
  return std::max(total_us - restoring_us, total_us / 16) / batch_;
}

void Sampler::warm_up() {
  if (cold_ || batch_ == 1) return;
  runner_.buffers().restore_inout(1);
  runner_.announce(Activity::variant);
  for (const Command& command : variant_.commands()) runner_.device().enqueue(command);
}

SampleSeries::SampleSeries(Runner& runner, LoadedVariant& variant, Stage stage)
    : sampler_(std::make_unique<Sampler>(runner, variant, 1, 0)), estimate_us_(sampler_->sample()) {
  if (const int batch = batch_for(estimate_us_, stage); batch > 1) {
    sampler_ = std::make_unique<Sampler>(runner, variant, batch, estimate_us_);
    if (stage == Stage::final) sampler_->sample();
  } else {
    samples_.push_back(estimate_us_);
  }
  const double seconds = runner.instance().space().sustained_s;
  if (stage == Stage::final && seconds > 0) sustain(seconds);
}

void SampleSeries::screen(std::optional<double> best_us) {
  while (!screened_enough(samples_, sampler_->batch(), best_us))
    samples_.push_back(sampler_->sample());
}

bool SampleSeries::needs_final_sample() const {
  return std::ssize(samples_) < final_samples(estimate_us_ * sampler_->batch());
}

void SampleSeries::take_final_sample() {
  sampler_->warm_up();
  samples_.push_back(sampler_->sample());
}

Timing SampleSeries::timing() const {
  Timing timing = summarise(samples_, sampler_->batch(), sampler_->cold());
  timing.sustained_s = sustained_s_;
  return timing;
}

/// Runs for `seconds` to bring the card to its steady clocks, and as long again for the samples.
void SampleSeries::sustain(double seconds) {
  for (int half = 0; half < 2; ++half) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    samples_.clear();
    while (std::chrono::steady_clock::now() < end || (half == 1 && needs_final_sample()))
      samples_.push_back(sampler_->sample());
  }
  sustained_s_ = seconds;
}

double copy_gb_per_s(Device& device) {
  // Several times any L2. The driver picks its method by size, and is slower for 512 MiB on an
  // H100.
  const std::size_t size = device.info().is_host()
                               ? 16 << 20
                               : std::max<std::size_t>(192 << 20, 3 * device.info().l2_bytes);
  const int batch = device.info().is_host() ? 1 : 8;
  if (device.free_bytes() < 4 * size) return 0;
  const std::unique_ptr<Memory> from = device.allocate(size);
  const std::unique_ptr<Memory> to = device.allocate(size);
  device.enqueue(SetBytes{from->address, size, 0xA7});
  const std::vector<Command> copies(batch, CopyBytes{to->address, from->address, size});
  const std::unique_ptr<RecordedCommands> recording = device.record(copies);
  std::vector<double> samples(5);
  for (double& sample : samples) sample = recording->time() / batch;
  return 2e-3 * static_cast<double>(size) / summarise(samples, batch, false).time_us;
}

}  // namespace varitune
