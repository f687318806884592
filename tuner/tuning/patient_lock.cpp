#include "tuning/patient_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <set>
#include <thread>

namespace varitune {
namespace {

thread_local std::set<Path> own_locks;

}  // namespace

PatientLock::PatientLock(const Path& path, const std::function<void()>& meanwhile) : path_(path) {
  if (own_locks.contains(path)) return;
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
  own_locks.insert(path);
}

PatientLock::~PatientLock() {
  if (file_) own_locks.erase(path_);
}

}  // namespace varitune
