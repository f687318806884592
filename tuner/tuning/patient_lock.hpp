#pragma once

#include <functional>

#include "support/files.hpp"

namespace varitune {

/// As FileLock, but `meanwhile` is called ten times a second while it waits, and may throw. A
/// thread may take one that it holds, as when a reference calls a kernel of the same name.
class PatientLock {
 public:
  PatientLock(const Path& path, const std::function<void()>& meanwhile);
  PatientLock(const PatientLock&) = delete;
  PatientLock& operator=(const PatientLock&) = delete;
  ~PatientLock();

 private:
  Path path_;
  Descriptor file_;
};

}  // namespace varitune
