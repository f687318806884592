#include "tools/injection/injected_run.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>

#include <varitune/error.hpp>

#include "core/support/c_strings.hpp"
#include "core/support/locations.hpp"
#include "launch/compile/toolkit.hpp"
#include "tools/injection/hookable.hpp"
#include "tools/injection/protocol.hpp"

namespace varitune::injection {
namespace {

constexpr const char* library_variable = "CUDA_INJECTION64_PATH";

Path find_library() {
  for (const Path& folder : {executable_dir(), executable_dir() / VARITUNE_LIBRARY_DIR_FROM_BIN}) {
    if (Path library = folder / "libvaritune-injection.so"; exists(library)) return library;
  }
  throw NoDeviceError(
      "this needs CUPTI, whose headers were missing when Varitune was built. Install the CUDA "
      "toolkit's CUPTI, and build again");
}

Path audit_library() { return find_library().replace_filename("libvaritune-audit.so"); }

/// This process's, with the settings in the place of any that it was itself run with.
std::vector<std::string> environment_with(const Settings& settings) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : settings) variables.push_back(name + '=' + value);
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view variable = *each;
    if (!settings.contains(std::string(variable.substr(0, variable.find('=')))) &&
        !variable.starts_with("VARITUNE_INJECTION_"))
      variables.emplace_back(variable);
  }
  return variables;
}

[[noreturn]] void throw_cannot_run(const std::string& program, int error) {
  throw InputError(fmt::format("cannot run {}: {}", program, std::strerror(error)));
}

Descriptor open_stream(const std::optional<Path>& file, int flags) {
  Descriptor opened(file ? open(file->c_str(), flags | O_CLOEXEC, 0600) : -1);
  if (file && !opened) throw_file_error(*file, "open");
  return opened;
}

}  // namespace

Settings with_library(Settings settings, const std::vector<std::string>& hooked) {
  const std::optional<Path> cupti = find_cupti();
  if (!hooked.empty() && can_be_hooked(hooked)) {
    settings["LD_AUDIT"] = audit_library();
  } else if (!cupti) {
    throw NoDeviceError(
        "this needs CUPTI (libcupti.so), which was not found. Set CUDA_HOME to a CUDA toolkit that "
        "has it");
  }
  settings[library_variable] = find_library();
  if (cupti) settings[cupti_variable] = *cupti;
  return settings;
}

bool can_be_hooked(const std::vector<std::string>& command) {
  const Path library = audit_library();
  return library.native().find(':') == std::string::npos && exists(library) &&
         is_hookable(program_of(command));
}

Path program_of(const std::vector<std::string>& command) {
  const std::string& word = command.front();
  return absolute(word.find('/') == word.npos ? find_program(word).value_or(word) : Path(word));
}

bool Ending::was_interrupted() const { return WIFSIGNALED(status) && WTERMSIG(status) == SIGINT; }

Ending run_program(const ProgramRun& run) {
  const std::vector<std::string> variables = environment_with(run.settings);
  const auto words = c_strings(run.command), environment = c_strings(variables);
  const std::array streams{open_stream(run.input, O_RDONLY),
                           open_stream(run.output, O_WRONLY | O_CREAT | O_APPEND),
                           open_stream(run.errors, O_WRONLY | O_CREAT | O_APPEND)};
  std::array<int, 2> ends{};  // the child says here why it could not start
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_cannot_run(run.command.front(), errno);
  const Descriptor reading(ends[0]);
  struct sigaction ignore {
  }, before{};
  ignore.sa_handler = SIG_IGN;
  sigaction(SIGINT, &ignore, &before);
  const auto started = std::chrono::steady_clock::now();
  const pid_t child = fork();
  int error = errno;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGXFSZ, SIG_DFL);
    if (before.sa_handler != SIG_IGN) std::signal(SIGINT, SIG_DFL);
    for (int stream = 0; stream < 3; ++stream) {
      if (streams[stream]) dup2(streams[stream].get(), stream);
    }
    execvpe(words[0], words.data(), environment.data());
    error = errno;
    _exit(write(ends[1], &error, sizeof error) < 0 ? 126 : 127);
  }
  close(ends[1]);
  const bool has_started = child > 0 && read(reading.get(), &error, sizeof error) <= 0;
  Ending ending;
  while (child > 0 && waitpid(child, &ending.status, 0) < 0 && errno == EINTR) {
  }
  ending.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  sigaction(SIGINT, &before, nullptr);

  const std::string& program = run.command.front();
  if (!has_started) throw_cannot_run(program, error);
  if (WIFSIGNALED(ending.status)) {
    ending.failure =
        fmt::format("{} ended by a signal: {}", program, strsignal(WTERMSIG(ending.status)));
  } else if (ending.status != 0) {
    ending.failure = fmt::format("{} ended with status {}", program, WEXITSTATUS(ending.status));
  }
  return ending;
}

void become_program(const std::vector<std::string>& command, const Settings& settings) {
  const std::vector<std::string> variables = environment_with(settings);
  std::signal(SIGXFSZ, SIG_DFL);
  execvpe(command.front().c_str(), c_strings(command).data(), c_strings(variables).data());
  throw_cannot_run(command.front(), errno);
}

}  // namespace varitune::injection
