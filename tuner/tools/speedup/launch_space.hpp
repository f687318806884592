// One recorded launch as a space over its kernel's PTX, and that space's winners as replacements.
#pragma once

#include "core/store/winners.hpp"
#include "core/variant/instance.hpp"
#include "tools/injection/recording.hpp"
#include "tools/injection/replacements.hpp"
#include "tools/speedup/kernel_ptx.hpp"
#include "tools/speedup/plan.hpp"

namespace varitune::speedup {

class LaunchSpace {
 public:
  /// Writes the space, and moves the recording's data beside it. Throws Error.
  LaunchSpace(const KernelPtx& kernel, const LaunchGroup& group, injection::Recording recording,
              const DeviceInfo& device, bool inexact, const Path& folder);

  const std::shared_ptr<const Bundle>& bundle() const { return bundle_; }
  /// Adds the finalists that are clearly faster than the original.
  void add_replacements(const Result& result, injection::KernelReplacements& to) const;

 private:
  injection::Recording::Region* region_at(const ptx::Field& field);
  injection::LaunchValues values() const;
  std::uint64_t allocation_of(std::uint64_t address) const;
  void find_buffers();
  Json document();
  injection::CheckedLaunches checked_launches() const;
  injection::Replacement replacement_of(const Finalist& finalist) const;

  const KernelPtx& kernel_;
  const LaunchGroup& group_;
  injection::Recording recording_;
  const DeviceInfo device_;
  const bool rounds_;  // whether the outputs' bits may change
  const Path folder_;
  std::vector<const void*> arguments_;
  std::vector<injection::KernelReplacements::Buffer> buffers_;
  std::vector<ptx::SeparatePair> separate_;
  bool shares_allocations_ = false;
  std::shared_ptr<const Bundle> bundle_;
};

}  // namespace varitune::speedup
