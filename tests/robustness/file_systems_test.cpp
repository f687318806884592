// Writing on file systems that behave as Lustre and NFS may, and to what is not a plain file.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <future>

#include <varitune/error.hpp>

#include "core/store/journal_file.hpp"
#include "testing/testing.hpp"

namespace {

int flock_failure = 0, close_failure = 0;

int unless_failing(long result, int failure) {
  if (failure != 0) errno = failure;
  return failure != 0 ? -1 : static_cast<int>(result);
}

}  // namespace

// These take the place of the C library's throughout this program.
extern "C" int flock(int descriptor, int operation) noexcept {
  return unless_failing(syscall(SYS_flock, descriptor, operation), flock_failure);
}

extern "C" int close(int descriptor) {
  return unless_failing(syscall(SYS_close, descriptor), close_failure);
}

namespace varitune::test {
namespace {

struct FileSystems : ::testing::Test {
  ~FileSystems() override {
    flock_failure = close_failure = 0;
    unsetenv("VARITUNE_NO_LOCKS");
  }

  Scratch scratch;
  Path file = scratch.write("file", "old");
};

TEST_F(FileSystems, OneWithoutLocksIsUsedOnlyOnRequest) {
  flock_failure = ENOSYS;
  EXPECT_ERROR(Error, FileLock{file}, file, "gives no locks", "VARITUNE_NO_LOCKS");
  setenv("VARITUNE_NO_LOCKS", "1", 1);
  EXPECT_NO_THROW(FileLock{file});
  flock_failure = EIO;
  EXPECT_ERROR(Error, FileLock{file}, "cannot lock");
}

TEST_F(FileSystems, AQuotaThatShowsOnClosingLeavesTheOldFile) {
  close_failure = EDQUOT;
  EXPECT_ERROR(Error, write_file(file, "new"), file, "quota");
  EXPECT_EQ(read_file(file), "old");
}

TEST_F(FileSystems, AJournalHeedsBoth) {
  flock_failure = ENOSYS;
  EXPECT_ERROR(Error, JournalLock{file}, "VARITUNE_NO_LOCKS");
  setenv("VARITUNE_NO_LOCKS", "1", 1);
  close_failure = EDQUOT;
  EXPECT_ERROR(Error, JournalLock(file).append("new"), file, "quota");
  EXPECT_EQ(read_file(file), "old");
}

TEST_F(FileSystems, AReplacedFileKeepsItsPermissions) {
  const auto shared_in_group = std::filesystem::perms(0660);
  permissions(file, shared_in_group);
  write_file(file, "new");
  EXPECT_EQ(status(file).permissions(), shared_in_group);
}

TEST_F(FileSystems, LinksAreWrittenThrough) {
  const Path first = scratch.path() / "first", second = scratch.path() / "second";
  create_symlink("second", first);
  for (const Path target : {"file", "not/there/yet"}) {
    remove(second);
    create_symlink(target, second);
    write_file(first, "new");
    EXPECT_TRUE(is_symlink(first) && is_symlink(second));
    EXPECT_EQ(read_file(scratch.path() / target), "new");
  }
  remove(second);
  create_symlink("first", second);
  EXPECT_ERROR(Error, write_file(first, "new"), first, "symbolic links");
}

TEST_F(FileSystems, APipeIsWrittenInPlace) {
  const Path pipe = scratch.path() / "pipe", link = scratch.path() / "link";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  create_symlink(pipe, link);
  for (const Path& name : {pipe, link}) {
    auto received = std::async(std::launch::async, [&] { return read_file(pipe); });
    write_file(name, "new");
    EXPECT_EQ(received.get(), "new");
  }
  EXPECT_TRUE(is_fifo(pipe) && is_symlink(link));
}

TEST_F(FileSystems, ALinkToAnOpenFileGoesOnWhereThatStands) {
  const Descriptor appending(open(file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  const Path link = scratch.path() / "link";
  create_symlink("/proc/self/fd/" + std::to_string(appending.get()), link);
  write_file(link, ", new");
  EXPECT_EQ(read_file(file), "old, new");
}

}  // namespace
}  // namespace varitune::test
