// Kernels that are called with arrays: all of the Python package that is not about Python.
// A Call is checked, its problem is inferred from it, and a Launcher for its device gives a
// BoundLaunch. That is remembered for every later call with the same shapes and sizes.
#pragma once

#include <mutex>
#include <unordered_map>

#include "tools/arrays/drafted_space.hpp"
#include "tools/arrays/launcher.hpp"

namespace varitune {

/// A call that no stored winner serves.
struct Untuned {
  /// `read` are the outputs that the reference reads.
  using MakeBundle = std::function<std::shared_ptr<const Bundle>(const DraftedSpace::Names& read)>;

  MakeBundle bundle;
  Problem problem;
  int device;
  std::string origin;  // see Result::origin
};

/// How a kernel tunes what it lacks.
struct Autotuning {
  std::function<void(const Untuned&)> tune;
  /// Called now and then while another process tunes the same. It may throw.
  std::function<void()> meanwhile;
};

/// Any thread may call it.
class ArrayKernel {
 public:
  /// `reference` tells the caller's references apart. It is empty where the space's own is used.
  ArrayKernel(const std::shared_ptr<const Bundle>& bundle, Path cache_dir, std::string reference);
  ArrayKernel(DraftedSpace drafted, Path cache_dir, std::string reference);

  const CallForm& form() const { return form_; }
  bool is_drafted() const { return drafted_.has_value(); }

  /// Null unless a like call has been bound. It takes no time to speak of.
  std::shared_ptr<const BoundLaunch> find(const Call& call) const;
  /// Checks the call, tunes where it may and has to, compiles and loads. Throws InputError.
  std::shared_ptr<const BoundLaunch> bind(const Call& call, const Autotuning* autotuning);

  void set_symbol(const std::string& name, const Bytes& bytes);

 private:
  /// A space as it was last read from the cache.
  struct Reading {
    std::shared_ptr<const CalledSpace> space;
    std::string origin;
    std::unique_ptr<Launcher> on_gpus, on_host;
  };
  struct Wanted {
    Problem problem;
    int device;
    std::string kind;  // of its draft, if any
    bool only_exact;
  };

  Reading& read(const std::shared_ptr<const Bundle>& bundle, const std::string& kind,
                bool may_tune);
  Launcher& launcher(Reading& reading, int device);
  const DeviceInfo& describe(int device);
  std::string key_of(const Call& call) const;
  bool is_tuned_for(const Reading& reading, const Wanted& wanted);
  Reading& tune_once(const Reading& known, const Wanted& wanted, const Untuned::MakeBundle& make,
                     const Autotuning& autotuning);

  const std::shared_ptr<const Bundle> bundle_;
  const std::optional<DraftedSpace> drafted_;
  const CallForm form_;
  const Path cache_dir_;
  const std::string reference_;

  std::mutex binding_;  // guards all but `bound_`
  /// Earlier readings stay, since queued work and graphs may still run their code.
  std::vector<std::unique_ptr<Reading>> readings_;
  std::map<std::string, Reading*> latest_;  // by kind
  std::set<std::string> tuned_here_;        // origins with their problems
  std::map<int, DeviceInfo> devices_;
  std::map<std::string, Bytes> symbols_;

  mutable std::mutex finding_;
  std::unordered_map<std::string, std::shared_ptr<const BoundLaunch>> bound_;
};

}  // namespace varitune
