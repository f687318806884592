#include "launch/compile/compile_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include <varitune/error.hpp>
#include "core/support/c_strings.hpp"

namespace varitune {
namespace {

namespace fs = std::filesystem;

/// Code from here is run, so nobody else may be able to write to it.
Path private_folder() {
  Path folder =
      fs::absolute(fs::temp_directory_path()) / fmt::format("varitune-host-{}", geteuid());
  if (make_private_folder(folder)) return folder;
  throw Error(folder.string() + ": cannot make a private folder to compile in; set TMPDIR");
}

std::vector<std::string> environment_in(const Path& folder) {
  std::vector<std::string> variables{"LC_ALL=C", "TMPDIR=" + folder.string()};
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view variable = *each;
    if (!variable.starts_with("LC_ALL=") && !variable.starts_with("TMPDIR=")) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

std::string read_to_end(int descriptor) {
  constexpr std::size_t most_kept = 64 << 20;
  std::string text;
  char buffer[4096];
  while (true) {
    const ssize_t count = read(descriptor, buffer, sizeof buffer);
    if (count == 0 || (count < 0 && errno != EINTR)) return text;
    if (count > 0 && text.size() < most_kept) text.append(buffer, count);
  }
}

}  // namespace

CompileFolder::CompileFolder() {
  const Path all = private_folder();
  for (int number = 0;; ++number) {
    path_ = all / std::to_string(number);
    mkdir(path_.c_str(), 0700);
    lock_ = Descriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!lock_) throw_file_error(path_, "make a folder to compile in");
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) break;
    if (errno != EWOULDBLOCK) throw_file_error(path_, "lock");
  }
  clear();
}

CompileFolder::~CompileFolder() { clear(); }

void CompileFolder::clear() const {
  std::error_code error, ignored;
  for (fs::directory_iterator each(path_, error), end; !error && each != end;
       each.increment(error)) {
    fs::remove_all(each->path(), ignored);
  }
}

CompileFolder::Result CompileFolder::run(std::vector<std::string> command, const Path& folder,
                                         const Path& input) const {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_file_error(command.front(), "make a pipe for");
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, writing.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, writing.get(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, lock_.get(), lock_.get());  // keeps it open
  // posix_spawn can change the folder itself only since glibc 2.29.
  const std::string program = command.front();
  command.insert(command.begin(), {"/bin/sh", "-c", R"(cd "$0" && exec "$@")", absolute(folder)});
  std::vector<std::string> variables = environment_in(path_);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                                 c_strings(command).data(), c_strings(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {false, fmt::format("cannot run {}: {}", program, std::strerror(error))};

  writing = Descriptor();
  Result result{.output = read_to_end(reading.get())};
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  result.succeeded = status == 0;
  if (WIFSIGNALED(status)) {
    result.output += fmt::format("error: the compiler crashed: {}\n", strsignal(WTERMSIG(status)));
  } else if (status != 0 && result.output.empty()) {
    result.output = fmt::format("error: the compiler ended with status {}\n", WEXITSTATUS(status));
  }
  return result;
}

}  // namespace varitune
