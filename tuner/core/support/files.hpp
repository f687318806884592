// support/ has the plumbing that knows nothing of tuning: files and locks here, and beside them
// text, JSON, hashes and where things are on this machine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "core/support/handle.hpp"

namespace varitune {

using Path = std::filesystem::path;

struct CloseDescriptor {
  void operator()(int descriptor) const;
};
using Descriptor = Handle<int, CloseDescriptor, -1>;

/// Throws Error as "<path>: cannot <action>: <what errno says>".
[[noreturn]] void throw_file_error(const Path& path, std::string_view action);

/// Throws InputError where the file cannot be read or has more than `most` bytes.
std::string read_file(const Path& path, std::size_t most = SIZE_MAX);

/// Writes all of `bytes`, or returns false with errno set.
bool write_all(int descriptor, std::string_view bytes);

/// Asks for the errors that NFS reports only when a file is closed, such as a full quota, and
/// leaves the file open. Returns false with errno set.
bool confirm_written(int descriptor);

enum class Durability { cached, on_disk };

/// Publishes a file by rename, so that readers see the old content or the new and a failure
/// leaves the old. Makes the folders above it. A file keeps its permissions, a link leads to the
/// file that is replaced, and a pipe or a device is written in place. Throws Error.
void write_file(const Path& path, std::string_view content,
                Durability durability = Durability::cached);

/// Waits for `flock` on an open file. Throws Error, also where the file system has no locks, unless
/// `$VARITUNE_NO_LOCKS` is set.
void lock_exclusively(const Descriptor& file, const Path& path);

/// An exclusive lock among processes and threads, which ends with its holder however that dies.
class FileLock {
 public:
  /// Waits for the lock. The path may be a folder; a missing file is made. Throws Error.
  explicit FileLock(const Path& path);

 private:
  Descriptor file_;
};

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

/// Makes a folder that only this user may enter, with those above it, or closes one that is there.
/// Returns false where that fails, or where someone else may have put files in it.
bool make_private_folder(const Path& folder);

/// A new folder that only this user may enter, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  /// Makes `parent` too, where that is missing.
  explicit TemporaryFolder(const Path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace varitune
