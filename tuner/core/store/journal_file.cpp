#include "core/store/journal_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "core/store/journal_line.hpp"
#include "core/store/serialise.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

bool is_at(const Descriptor& file, const Path& path) {
  struct stat held {
  }, named{};
  if (fstat(file.get(), &held) != 0 || stat(path.c_str(), &named) != 0) {
    if (errno == ENOENT || errno == ESTALE) return false;
    throw_file_error(path, "write");
  }
  return held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/// Calls `take` with each finished line, and returns what follows the last.
std::string for_each_line(const Descriptor& file, const Path& path,
                          const std::function<void(std::string_view)>& take) {
  constexpr std::size_t block_size = 1 << 16;
  constexpr std::size_t longest = 1 << 22;  // no trial is longer, so the rest need not be kept
  std::string block(block_size, '\0'), started;
  while (const ssize_t got = read(file.get(), block.data(), block.size())) {
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw_file_error(path, "read");
    std::string_view rest(block.data(), got);
    for (std::size_t end; (end = rest.find('\n')) != std::string_view::npos;) {
      take(started.empty() ? rest.substr(0, end) : started.append(rest.substr(0, end)));
      started.clear();
      rest.remove_prefix(end + 1);
    }
    if (started.size() < longest) started += rest;
  }
  return started;
}

bool is_being_written(const Descriptor& file) {
  return flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/// `feed` hands each line of a journal to the function that it is given.
void read_lines(const Path& path, const Warn& warn, const auto& take, const auto& feed) {
  std::uint64_t number = 0, damaged = 0, first_damaged = 0;
  const auto read_line = [&](std::string_view line) {
    ++number;
    line = trim(line);
    if (line.empty()) return;
    ParsedLine parsed = parse_line(line);
    if (parsed.format > journal_format) {
      refuse_newer(fmt::format("{}:{}", path.string(), number), parsed.format, journal_format);
    }
    if (parsed.trial)
      take(line, std::move(*parsed.trial));
    else if (damaged++ == 0)
      first_damaged = number;
  };
  feed(read_line);

  if (damaged == 0 || !warn) return;
  warn(fmt::format("{}:{}: passed over {}", path.string(), first_damaged,
                   damaged == 1 ? "a torn or damaged line"
                                : plural(damaged, "torn or damaged line") + ", from this one on"));
}

}  // namespace

JournalLock::JournalLock(Path path) : path_(std::move(path)) {
  // A merge replaces the file by rename, so the one that was locked may no longer be the journal.
  do {
    std::error_code error;
    if (path_.has_parent_path()) std::filesystem::create_directories(path_.parent_path(), error);
    if (error) {
      errno = error.value();
      throw_file_error(path_.parent_path(), "create");
    }
    file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!file_) throw_file_error(path_, "write");
    lock_exclusively(file_, path_);
  } while (!is_at(file_, path_));
}

void JournalLock::append(std::string_view line) {
  const off_t size = lseek(file_.get(), 0, SEEK_END);
  char last = '\n';
  if (size < 0 || (size > 0 && pread(file_.get(), &last, 1, size - 1) < 0)) {
    throw_file_error(path_, "read");
  }
  if (write_all(file_.get(), fmt::format("{}{}\n", last == '\n' ? "" : "\n", line)) &&
      confirm_written(file_.get())) {
    return;
  }
  const int cause = errno;
  std::ignore = ftruncate(file_.get(), size);  // failing that, the next append starts a fresh line
  errno = cause;
  throw_file_error(path_, "write");
}

void scan_lines(const Path& path, const Warn& warn,
                const std::function<void(std::string_view, Trial&&)>& take) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return;
  if (!file) throw_file_error(path, "read");

  read_lines(path, warn, take, [&](const auto& read_line) {
    const std::string tail = for_each_line(file, path, read_line);
    if (!tail.empty() && (parse_line(tail).trial || !is_being_written(file))) read_line(tail);
  });
}

void scan_journal(std::string_view text, const Path& path, const Warn& warn,
                  const std::function<void(Trial&&)>& take) {
  read_lines(
      path, warn, [&](std::string_view, Trial&& trial) { take(std::move(trial)); },
      [&](const auto& read_line) { std::ranges::for_each(split(text, '\n'), read_line); });
}

}  // namespace varitune
