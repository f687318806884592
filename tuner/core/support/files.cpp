#include "core/support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <random>
#include <set>
#include <system_error>
#include <thread>
#include <tuple>

#include <varitune/error.hpp>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

std::string describe_errno(const Path& path, std::string_view action) {
  const std::string cause = std::generic_category().message(errno);
  return fmt::format("{}: cannot {}: {}", path.string(), action, cause);
}

/// The descriptor of this process that a path such as /dev/fd/3 names.
std::optional<int> descriptor_named(const Path& path) {
  const std::string name = path.filename().string();
  int number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  std::error_code ignored;
  if (error != std::errc{} || end != name.data() + name.size() ||
      !std::filesystem::equivalent(path.parent_path(), "/proc/self/fd", ignored)) {
    return std::nullopt;
  }
  return number;
}

/// Where a chain of links ends, whether or not a file is there yet.
Path follow_links(const Path& path) {
  constexpr int most_links = 40;  // as in Linux
  Path at = path;
  for (int count = 0; count <= most_links; ++count) {
    std::error_code not_a_link;
    const Path target = std::filesystem::read_symlink(at, not_a_link);
    if (not_a_link || descriptor_named(at)) return at;
    at = at.parent_path() / target;
  }
  errno = ELOOP;
  throw_file_error(path, "write");
}

/// As far as this user may, and the file system can.
void copy_permissions(const Path& from, const Descriptor& to) {
  struct stat old {};
  if (stat(from.c_str(), &old) != 0) return;
  if (fchown(to.get(), old.st_uid, old.st_gid) != 0) std::ignore = fchown(to.get(), -1, old.st_gid);
  fchmod(to.get(), old.st_mode & 0777);
}

}  // namespace

void CloseDescriptor::operator()(int descriptor) const { close(descriptor); }

void throw_file_error(const Path& path, std::string_view action) {
  throw Error(describe_errno(path, action));
}

std::string read_file(const Path& path, std::size_t most) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) throw InputError(describe_errno(path, "read"));
  const auto check_size = [&](std::size_t size) {
    if (size <= most) return;
    throw InputError(fmt::format("{}: the file is larger than the limit of {}", path.string(),
                                 format_bytes(most)));
  };
  check_size(status.st_size);
  std::string content;
  try {
    content.reserve(status.st_size);
  } catch (const std::bad_alloc&) {
    throw InputError(fmt::format("{}: it has {}, which is more than fits in memory", path.string(),
                                 format_bytes(status.st_size)));
  }
  std::array<char, 1 << 16> block;
  while (const ssize_t got = read(file.get(), block.data(), block.size())) {
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw InputError(describe_errno(path, "read"));
    content.append(block.data(), got);
    check_size(content.size());
  }
  return content;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

bool confirm_written(int descriptor) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  return copy >= 0 && (close(copy) == 0 || errno == EINTR);
}

void write_file(const Path& path, std::string_view content, Durability durability) {
  const Path target = follow_links(path);
  // Opening /dev/stdout anew would lose the place in the file that the shell has opened.
  if (const std::optional<int> descriptor = descriptor_named(target)) {
    if (!write_all(*descriptor, content)) throw_file_error(path, "write");
    return;
  }
  std::error_code error;
  if (std::filesystem::is_other(path, error)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !write_all(file.get(), content)) throw_file_error(path, "write");
    return;
  }
  std::filesystem::create_directories(target.parent_path(), error);
  const Path draft = fmt::format("{}.{:08x}.tmp", target.string(), std::random_device{}());
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file) copy_permissions(target, file);
  if (file && write_all(file.get(), content) &&
      (durability == Durability::cached ? confirm_written(file.get()) : fsync(file.get()) == 0) &&
      rename(draft.c_str(), target.c_str()) == 0) {
    return;
  }
  const std::string message = describe_errno(path, "write");
  unlink(draft.c_str());
  throw Error(message);
}

void lock_exclusively(const Descriptor& file, const Path& path) {
  while (flock(file.get(), LOCK_EX) != 0) {
    if (errno == EINTR) continue;
    if (errno != ENOSYS && errno != ENOLCK && errno != EOPNOTSUPP) throw_file_error(path, "lock");
    const std::string failure = describe_errno(path, "lock");
    if (environment("VARITUNE_NO_LOCKS")) return;
    throw Error(failure +
                ". Its file system gives no locks. Use a folder on another, or set "
                "VARITUNE_NO_LOCKS=1 and let only one run at a time write there");
  }
}

FileLock::FileLock(const Path& path) {
  // NFS locks only what is open for writing. Folders and other users' files open read-only.
  file_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  const int cause = errno;
  if (!file_) file_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) {
    errno = cause;
    throw_file_error(path, "lock");
  }
  lock_exclusively(file_, path);
}

bool make_private_folder(const Path& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat link {};
  struct stat status {};
  return lstat(folder.c_str(), &link) == 0 && link.st_uid == geteuid() &&
         stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         S_ISDIR(status.st_mode) && (status.st_mode & S_IWOTH) == 0 &&
         ((status.st_mode & (S_IRWXG | S_IRWXO)) == 0 || chmod(folder.c_str(), S_IRWXU) == 0);
}

TemporaryFolder::TemporaryFolder() : TemporaryFolder(std::filesystem::temp_directory_path()) {}

TemporaryFolder::TemporaryFolder(const Path& parent) {
  std::error_code ignored;  // mkdtemp says what is wrong
  std::filesystem::create_directories(parent, ignored);
  std::string pattern = parent / "varitune-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw_file_error(pattern, "create");
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

/// The PatientLocks that this thread holds.
static thread_local std::set<Path> own_locks;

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
