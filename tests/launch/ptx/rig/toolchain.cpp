#include "toolchain.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>
#include <varitune/error.hpp>

#include "core/support/files.hpp"
#include "core/support/locations.hpp"
#include "launch/compile/nvrtc.hpp"
#include "launch/compile/toolkit.hpp"

namespace varitune::ptx::rig {

std::string compile_to_ptx(const std::string& source, std::vector<std::string> options) {
  for (const Path& folder : toolkit().include_dirs) options.push_back("-I" + folder.string());
  nvrtc::Result result = nvrtc::compile({"kernel.cu", source, stand_ins(), std::move(options)});
  if (result.ptx.empty()) throw Error("NVRTC failed: " + result.log);
  return std::move(result.ptx);
}

bool has_ptxas() { return find_program("ptxas").has_value(); }

std::string assemble(const std::string& ptx, const std::string& architecture) {
  const TemporaryFolder folder;
  const Path input = folder.path() / "kernel.ptx", output = folder.path() / "kernel.cubin",
             log = folder.path() / "log";
  write_file(input, ptx);
  const char* command[] = {"ptxas",        "-arch",       architecture.c_str(), "-o",
                           output.c_str(), input.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, command[0], &actions, nullptr, const_cast<char**>(command), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error("cannot start ptxas, which has to be on the PATH");
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) throw Error("ptxas failed: " + read_file(log));
  return read_file(output);
}

void on_all_cores(const std::function<void()>& work) {
  std::vector<std::future<void>> running(std::max(1U, std::thread::hardware_concurrency()));
  for (auto& one : running) one = std::async(std::launch::async, work);
  for (auto& one : running) one.get();
}

}  // namespace varitune::ptx::rig
