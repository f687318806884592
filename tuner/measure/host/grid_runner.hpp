#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "launch/device/device.hpp"
#include "measure/host/block_runner.hpp"

namespace varitune::host {

/// Spreads the blocks of a launch over the cores, the caller's among them.
class GridRunner {
 public:
  /// Installs the signal handlers that turn a kernel's crash into a fault.
  GridRunner();
  ~GridRunner();

  /// Runs a launch that has been checked. After a fault, whose text then names the kernel, the
  /// block and the thread, it must not run again.
  std::optional<BlockFault> run(const Launch& launch, std::uint32_t dirty_word);

 private:
  struct Job;
  struct Core;

  void help();

  std::unique_ptr<Core> own_core_;
  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  std::condition_variable posted_, left_;
  Job* job_ = nullptr;  // while it has blocks that nobody has taken
  int helping_ = 0;
  bool closing_ = false;
};

}  // namespace varitune::host
