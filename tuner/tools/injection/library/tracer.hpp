// Counts each kernel's launches, and where asked, times them through CUPTI's activity records.
#pragma once

#include <atomic>
#include <deque>
#include <unordered_map>

#include "tools/injection/library/kernels.hpp"
#include "tools/injection/trace.hpp"

namespace varitune::injection {

struct KernelTally {
  std::atomic<std::uint64_t> launches = 0, replaced = 0, agreed = 0, differed = 0;

  // The rest is under the tracer's lock.
  TracedKernel traced;
  std::uint64_t direct_launches = 0;
  std::unordered_map<std::string, std::size_t> places;  // of its calls, by shape and arguments
  std::vector<std::uint64_t> longest;                   // by call
};

/// Any thread may use it.
class Tracer {
 public:
  /// With no folder, it only counts.
  explicit Tracer(std::optional<Path> folder) : folder_(std::move(folder)) {}

  KernelTally& tally_of(LoadedKernel& kernel);
  /// `real` is the launch that the GPU gets.
  void note(LoadedKernel& kernel, const LaunchCall& call, const ptx::Launch& real,
            std::uint32_t correlation);
  void add_time(const CUpti_ActivityKernel9& record);

  Trace trace();

 private:
  struct Place {
    KernelTally* tally;
    std::size_t call;
    std::uint64_t ordinal;
  };

  const std::optional<Path> folder_;
  std::mutex mutex_;
  std::deque<KernelTally> tallies_;
  std::unordered_map<std::uint32_t, Place> pending_;  // by correlation
  /// A launch of a graph does not say which node a record is of, so those go by name and shape.
  std::unordered_map<std::string, Place> nodes_;
};

}  // namespace varitune::injection
