#include "tools/capture/injected_run.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <varitune/error.hpp>

#include "core/support/c_strings.hpp"
#include "core/support/locations.hpp"
#include "launch/compile/toolkit.hpp"
#include "tools/capture/protocol.hpp"

namespace varitune::capture {
namespace {

Path find_injection_library() {
  for (const Path& folder : {executable_dir(), executable_dir() / VARITUNE_LIBRARY_DIR_FROM_BIN}) {
    if (Path library = folder / "libvaritune-capture.so"; exists(library)) return library;
  }
  throw NoDeviceError(
      "capture needs CUPTI, whose headers were missing when Varitune was built. Install the CUDA "
      "toolkit's CUPTI, and build again");
}

Path require_cupti() {
  if (const auto library = find_cupti()) return *library;
  throw NoDeviceError(
      "capture needs CUPTI (libcupti.so), which was not found. Set CUDA_HOME to a CUDA toolkit "
      "that has it");
}

}  // namespace

InjectedRun::InjectedRun() : library_(find_injection_library()), cupti_(require_cupti()) {}

std::string InjectedRun::run(const std::vector<std::string>& command, const Path& folder,
                             std::uint64_t limit_bytes) const {
  std::vector<std::string> variables{
      "CUDA_INJECTION64_PATH=" + library_.string(),
      fmt::format("{}={}", folder_variable, absolute(folder).string()),
      fmt::format("{}={}", cupti_variable, cupti_.string()),
      fmt::format("{}={}", limit_variable, limit_bytes)};
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view variable = *each;
    if (!variable.starts_with("CUDA_INJECTION64_PATH=") &&
        !variable.starts_with("VARITUNE_INJECTION_"))
      variables.emplace_back(variable);
  }

  // Ctrl-C is for the program. What was recorded by then still becomes spaces.
  const auto on_interrupt = std::signal(SIGINT, SIG_IGN);
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGXFSZ);
  if (on_interrupt != SIG_IGN) sigaddset(&restored, SIGINT);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), nullptr, &attributes,
                                 c_strings(command).data(), c_strings(variables).data());
  posix_spawnattr_destroy(&attributes);
  int status = 0;
  while (error == 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::signal(SIGINT, on_interrupt);

  if (error != 0)
    throw InputError(fmt::format("cannot run {}: {}", command.front(), std::strerror(error)));
  if (WIFSIGNALED(status))
    return fmt::format("{} ended by a signal: {}", command.front(), strsignal(WTERMSIG(status)));
  return status == 0 ? ""
                     : fmt::format("{} ended with status {}", command.front(), WEXITSTATUS(status));
}

}  // namespace varitune::capture
