#include "testing/testing.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include <varitune/error.hpp>

#include "core/support/locations.hpp"

namespace varitune::test {

bool has_gpu() {
  static const bool found = [] {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (driver == nullptr) return false;
    const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
    return init != nullptr && init(0) == 0;
  }();
  return found;
}

Path source_dir() { return data_dir().value(); }
Path build_dir() { return executable_dir(); }

::testing::AssertionResult mentions(const std::string& text,
                                    const std::vector<std::string>& parts) {
  for (const std::string& part : parts) {
    if (text.find(part) == std::string::npos) {
      return ::testing::AssertionFailure() << "'" << part << "' is missing from:\n" << text;
    }
  }
  return ::testing::AssertionSuccess();
}

Path Scratch::write(const Path& name, std::string_view content) const {
  write_file(path() / name, content);
  return path() / name;
}

Child::Child(const std::vector<std::string>& command, const Path& folder,
             const Environment& environment) {
  std::vector<std::string> words{"env"};
  for (const auto& [name, value] : environment) words.push_back(name + "=" + value);
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const int create = O_WRONLY | O_CREAT;
  posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, (logs_.path() / "out").c_str(), create, 0600);
  posix_spawn_file_actions_addopen(&actions, 2, (logs_.path() / "err").c_str(), create, 0600);
  if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawnp(&pid_, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error("cannot start " + command.front());
}

Child::~Child() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Finished Child::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(logs_.path() / "out"), read_file(logs_.path() / "err")};
}

Finished run(const std::vector<std::string>& command, const Path& folder,
             const Environment& environment) {
  return Child(command, folder, environment).wait();
}

Finished tune(std::vector<std::string> arguments, const Path& folder,
              const Environment& environment) {
  arguments.insert(arguments.begin(), build_dir() / "tune");
  return run(arguments, folder, environment);
}

}  // namespace varitune::test
