// Chooses the launches to record. Launches take turns here, from their call to their return, so
// that none from another thread runs while memory is being saved.
#pragma once

#include "tools/injection/library/kernels.hpp"
#include "tools/injection/library/recorder.hpp"
#include "tools/injection/trace.hpp"

namespace varitune::injection {

class Recordings {
 public:
  Recordings(const Path& folder, std::uint64_t limit);

  /// `kernel` is null where the launch is of nothing that is known.
  void before_launch(const LoadedKernel* kernel, const LaunchCall& call, CUcontext context);
  void after_launch(CUresult result);
  /// Any other call of the driver.
  void observe(CUpti_CallbackId id, const CUpti_CallbackData& call);

  void leave_out(const std::string& reason);

 private:
  /// What `tune capture` has had of a kernel.
  struct Captured {
    std::set<std::string> shapes;
    std::uint64_t launches = 0, next_try = 0;
    bool is_done = false;
  };
  /// A launch that `tune speedup` wants.
  struct Wanted : WantedLaunch {
    std::uint64_t launches = 0;
    std::optional<RecordedCall> node;  // in a graph that has not run yet
    bool is_done = false;
  };

  template <typename Work>
  void guarded(const Work& work);
  void capture(const LoadedKernel& kernel, const LaunchCall& call, CUcontext context);
  void record_if_wanted(Wanted& wanted, const LoadedKernel& kernel, const LaunchCall& call,
                        CUcontext context);
  void record(Wanted& wanted, const RecordedCall& call, CUcontext context);
  std::uint64_t room() const;

  const Path folder_;
  const std::uint64_t limit_;
  const std::set<std::string> with_source_, symbols_;
  std::vector<Wanted> wanted_;
  Views views_;
  std::mutex turn_;
  int graphs_being_built_ = 0;  // waiting for the device would spoil any of them
  std::map<std::string, Captured> captured_;
  std::set<std::string> said_;
  std::string symbol_, shape_;  // of the launch whose turn it is
  std::unique_ptr<Recorder> recorder_;
  int recorded_ = 0;
};

}  // namespace varitune::injection
