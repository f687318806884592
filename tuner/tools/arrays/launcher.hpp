#pragma once

#include <varitune/kernel.hpp>

#include "core/lookup/catalog.hpp"
#include "tools/arrays/packing.hpp"

namespace varitune {

/// The launch of one problem on one device, for any call like the one that it was made for.
class BoundLaunch {
 public:
  virtual ~BoundLaunch() = default;

  virtual const Choice& choice() const = 0;
  /// What the caller may lend. Without a workspace, the launch has memory of its own.
  virtual std::size_t workspace_bytes() const = 0;
  /// On `host` it returns when the kernel has run. Any thread may call it.
  virtual void launch(const Call& call, Stream stream, const Workspace* workspace) const = 0;
  /// Tries a drafted kernel's call on copies, and waits. Throws LaunchError where it cannot.
  virtual bool keeps_to_its_arrays(const Call& call, Stream stream) const = 0;
};

/// One space with its winners, and how it is called.
struct CalledSpace {
  Catalog catalog;
  std::vector<std::size_t> arguments;  // see launch_arguments
  CallForm form;
  /// Whether a variant that lacks only a check gets one, which a launch has to wait for.
  bool checks_live = true;

  /// What the pointers of a call that could need it are aligned to.
  std::size_t alignment_of(const Call& call) const;
  /// Refuses a call that leaves out an array which `uses` says that the variant needs.
  void require_arrays(const Call& call, const std::function<bool(std::size_t)>& uses) const;
};

/// Compiles and loads a space's winners on one kind of device. For one thread at a time. It has to
/// outlive its launches.
class Launcher {
 public:
  virtual ~Launcher() = default;

  /// The call has passed its checks. `problem` may leave values out, and the instance's does not.
  virtual std::shared_ptr<const BoundLaunch> bind(const Instance& instance, const Problem& problem,
                                                  const Call& call, int device) = 0;
  /// Compiles and loads each variant that the instance's device may be served.
  virtual void load_all(const Instance& instance, int device) = 0;
  virtual void set_symbol(const std::string& name, const Bytes& bytes) = 0;
};

std::unique_ptr<Launcher> make_gpu_launcher(std::shared_ptr<const CalledSpace> space);
std::unique_ptr<Launcher> make_host_launcher(std::shared_ptr<const CalledSpace> space);

}  // namespace varitune
