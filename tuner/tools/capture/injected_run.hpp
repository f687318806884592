#pragma once

#include <vector>

#include "core/support/files.hpp"

namespace varitune::capture {

/// Runs programs with the recording library in them.
class InjectedRun {
 public:
  /// Throws NoDeviceError where that library or CUPTI is missing.
  InjectedRun();

  /// The program keeps this process's streams and terminal. Returns how it ended, or nothing for
  /// status 0. Throws InputError where it cannot be started.
  std::string run(const std::vector<std::string>& command, const Path& folder,
                  std::uint64_t limit_bytes) const;

 private:
  Path library_, cupti_;
};

}  // namespace varitune::capture
