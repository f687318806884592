#include "tools/library/rivals.hpp"

#include <chrono>
#include <mutex>

#include "core/store/serialise.hpp"
#include "core/support/files.hpp"
#include "launch/device/cuda/gpu.hpp"
#include "launch/runtime/context.hpp"
#include "measure/trial/buffer_kernels.hpp"
#include "measure/trial/statistics.hpp"

namespace varitune {
namespace {

class ClockedCalls final : public RecordedCommands {
 public:
  ClockedCalls(ForeignCall call, int times) : call_(std::move(call)), times_(times) {}

  double time() override {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < times_; ++i) call_(nullptr);
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
        .count();
  }

 private:
  ForeignCall call_;
  int times_;
};

/// It stays for good, since the caller's allocator keeps memory by the stream that used it.
Device& gpu_of_rivals(int index) {
  static std::mutex mutex;
  static auto& opened = *new std::map<int, std::unique_ptr<Device>>;
  const std::lock_guard lock(mutex);
  if (!opened[index]) opened[index] = open_gpu(index, 0);
  return *opened[index];
}

Timing time_rival(const ForeignCall& call, Device* gpu, BufferKernels* flusher,
                  const std::function<void()>& meanwhile) {
  const auto record = [&](int times) -> std::unique_ptr<RecordedCommands> {
    auto queued = gpu ? gpu->record_calls(call, times) : nullptr;
    return queued ? std::move(queued) : std::make_unique<ClockedCalls>(call, times);
  };
  std::unique_ptr<RecordedCommands> recording = record(1);
  recording->time();
  const double estimate_us = recording->time();
  // It has no copies of its arrays to take turns on, so under a cold L2 it runs once a sample.
  const int batch = flusher ? 1 : batch_for(estimate_us, Stage::final);
  if (batch > 1) (recording = record(batch))->time();
  std::vector<double> samples(final_samples(estimate_us * batch));
  for (double& sample : samples) {
    meanwhile();
    if (flusher) flusher->flush_cache();
    sample = recording->time() / batch;
  }
  return rounded(summarise(samples, batch, flusher != nullptr));
}

}  // namespace

std::vector<Rival> time_rivals(const std::vector<RivalCall>& calls, const Card& card, bool cold,
                               const std::function<void()>& meanwhile) {
  std::optional<PatientLock> turn;
  std::optional<UseContext> context;
  std::optional<BufferKernels> flusher;
  Device* gpu = nullptr;
  if (!card.info.is_host()) {
    turn.emplace(card.lock(), meanwhile);
    context.emplace(ContextRef::primary(card.index));
    cuda::check(cuda::driver().cuCtxSynchronize(), "waiting for the device");
    gpu = &gpu_of_rivals(card.index);
    if (cold) flusher.emplace(*gpu, *BufferKernels::compile(*make_compiler(card.info)));
  }
  std::vector<Rival> rivals;
  rivals.reserve(calls.size());
  for (const auto& [name, call] : calls) {
    rivals.push_back({name, time_rival(call, gpu, flusher ? &*flusher : nullptr, meanwhile)});
  }
  return rivals;
}

}  // namespace varitune
