#include "measure/workers/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/support/c_strings.hpp"
#include "core/support/text.hpp"
#include "measure/workers/messages.hpp"

namespace varitune {
namespace {

Descriptor make_memory_file() {
  Descriptor file(memfd_create("varitune", MFD_CLOEXEC));
  if (!file) throw_file_error("a file in memory", "create");
  return file;
}

pid_t spawn(const std::vector<std::string>& command, int socket, int log) {
  const std::vector<char*> argv = c_strings(command);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  std::error_code ignored;  // glibc has closefrom for this only since 2.34
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int open = std::stoi(entry.path().filename());
    if (open > STDERR_FILENO) posix_spawn_file_actions_addclose(&actions, open);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) throw_file_error(command.front(), "start");
  return pid;
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const std::atomic<bool>& abandon)
    : abandon_(abandon), log_(make_memory_file()) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_file_error(command.front(), "connect to");
  }
  channel_.emplace(Descriptor(ends[0]));
  const Descriptor theirs(ends[1]);
  pid_ = spawn(command, theirs.get(), log_.get());
}

Process::~Process() { end(); }

Json Process::call(const Json& request, double limit_s, const Watch& watch) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point since = Clock::now(), awake = since;
  const auto idle = [&] {
    if (abandon_) throw Abandoned{};
    // `idle` runs many times a second. A longer gap means that the job was stopped, as by Ctrl-Z.
    const Clock::time_point now = Clock::now();
    if (now - awake > std::chrono::milliseconds(500)) since += now - awake;
    awake = now;
    if (std::chrono::duration<double>(now - since).count() < limit_s) return;
    end();
    throw WorkerLost(WorkerLost::Cause::deadline,
                     fmt::format("did not end within {:g} s", limit_s));
  };
  if (!channel_->send(request, idle)) report_death();
  for (Json message;; since = awake = Clock::now()) {
    if (!channel_->receive(message, idle)) report_death();
    if (!message.contains("note")) {
      throw_if_error(message);
      return message;
    }
    if (abandon_) throw Abandoned{};
    if (watch) limit_s = watch(message["note"]);
  }
}

int Process::wait_for_exit() {
  siginfo_t info{};
  while (waitid(P_PID, pid_, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
  const int status = end();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string Process::last_words() const {
  std::string text(2000, '\0');
  const off_t from = std::max<off_t>(0, lseek(log_.get(), 0, SEEK_END) - std::ssize(text));
  text.resize(std::max<ssize_t>(0, pread(log_.get(), text.data(), text.size(), from)));
  if (from > 0) text.erase(0, text.find('\n') + 1);
  return std::string(trim(text));
}

// Waits until it is gone: a kernel that it left running would disturb the next measurement.
int Process::end() {
  int status = 0;
  if (pid_ == 0) return status;
  kill(-pid_, SIGKILL);
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return status;
}

void Process::report_death() {
  const int status = end();
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  std::string message = signal != 0
                            ? fmt::format("died of signal {} ({})", signal, strsignal(signal))
                            : fmt::format("exited with status {}", WEXITSTATUS(status));
  if (const std::string words = last_words(); !words.empty()) message += "\n" + words;
  const bool outside = signal == SIGKILL || signal == SIGTERM;
  throw WorkerLost(outside ? WorkerLost::Cause::killed_from_outside : WorkerLost::Cause::crash,
                   message);
}

MemoryFile::MemoryFile() : file_(make_memory_file()) {}

Path MemoryFile::path() const { return fmt::format("/proc/{}/fd/{}", getpid(), file_.get()); }

}  // namespace varitune
