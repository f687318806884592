#pragma once

#include <functional>

#include "support/files.hpp"

namespace varitune {

/// As FileLock, but `meanwhile` is called ten times a second while it waits, and may throw.
class PatientLock {
 public:
  PatientLock(const Path& path, const std::function<void()>& meanwhile);

 private:
  Descriptor file_;
};

}  // namespace varitune
