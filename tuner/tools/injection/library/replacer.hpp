// Puts the variants that `tune speedup` stored in the place of the launches that they fit.
#pragma once

#include <chrono>
#include <set>

#include "tools/injection/library/tracer.hpp"
#include "tools/injection/replacements.hpp"

namespace varitune::injection {

/// Any thread may use it.
class Replacer {
 public:
  /// With `compares`, a sample of the launches that it replaces is compared with the original.
  Replacer(Path folder, bool compares, Tracer& tracer);

  /// What to launch in the place of `call`, if anything. Its arguments last until this thread's
  /// next. Throws where something is wrong, and then leaves that kernel alone from there on.
  std::optional<LaunchCall> replace(LoadedKernel& kernel, const LaunchCall& call);

  /// When the driver has taken the launch.
  static void after_launch();

  /// Makes a node that the program reads back look as it wrote it. Otherwise it could give a
  /// variant other arguments, which nothing would test.
  void disguise(CUDA_KERNEL_NODE_PARAMS& node);

 private:
  struct Original {
    CUfunction function;
    CUkernel kernel;
    ptx::Extent block;
    std::optional<std::size_t> grid_argument;  // where a variant takes the original's grid
  };

  void look_up(LoadedKernel& kernel);
  std::optional<LaunchCall> choose(LoadedKernel& kernel, const LaunchCall& call);
  std::optional<LaunchCall> prepare(LoadedKernel& kernel, std::size_t variant,
                                    const LaunchCall& call, std::vector<void*>& arguments);
  bool can_afford_comparison(const LoadedReplacements& loaded, std::size_t variant,
                             const LaunchValues& values);
  void require_obedient_driver(const LaunchCall& original, const LaunchCall& replaced,
                               std::size_t arguments);

  const Path folder_;
  const bool compares_;
  Tracer& tracer_;
  std::set<std::string> prefixes_;  // of the folder's files
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();

  std::mutex mutex_;
  std::map<CUfunction, Original> originals_;  // by variant
  double compared_s_ = 0;
  std::mutex testing_;
  std::map<LaunchCall::Api, bool> obeys_;
};

}  // namespace varitune::injection
