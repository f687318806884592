#include "tuning/patient_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <thread>

namespace varitune {

PatientLock::PatientLock(const Path& path, const std::function<void()>& meanwhile) {
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  file_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file_) file_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) throw_file_error(path, "lock");
  // Where the file system has no locks, it goes on without one.
  while (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    meanwhile();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

}  // namespace varitune
