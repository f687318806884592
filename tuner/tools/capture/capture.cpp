#include "tools/capture/capture.hpp"

#include <fmt/format.h>
#include <regex.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <varitune/error.hpp>

#include "core/support/c_strings.hpp"
#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "launch/compile/toolkit.hpp"
#include "measure/workers/cards.hpp"
#include "tools/capture/source_finder.hpp"

namespace varitune::capture {
namespace {

class KernelPattern {
 public:
  explicit KernelPattern(const std::string& text) {
    if (const int error = regcomp(&compiled_, text.c_str(), REG_EXTENDED | REG_NOSUB); error != 0) {
      std::array<char, 256> cause{};
      regerror(error, &compiled_, cause.data(), cause.size());
      throw InputError(
          fmt::format("--kernel: '{}' is not a regular expression: {}", text, cause.data()));
    }
  }
  KernelPattern(const KernelPattern&) = delete;
  KernelPattern& operator=(const KernelPattern&) = delete;
  ~KernelPattern() { regfree(&compiled_); }

  bool matches(const std::string& name) const {
    return regexec(&compiled_, name.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
};

DeviceInfo first_gpu() {
  try {
    return select_cards("0").front().info;
  } catch (const NoDeviceError&) {
    throw NoDeviceError(
        "capture needs a GPU, and there is none here. `tune devices` says why, and `tune init` "
        "drafts a space without one");
  }
}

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

/// Runs the program with the library injected. Returns how it ended, unless that was with status 0.
std::string run_injected(const Request& request, const Path& library, const Path& cupti,
                         const Path& folder) {
  const std::vector<std::string>& command = request.command;
  std::vector<std::string> variables{
      "CUDA_INJECTION64_PATH=" + library.string(),
      fmt::format("{}={}", folder_variable, absolute(folder).string()),
      fmt::format("{}={}", cupti_variable, cupti.string()),
      fmt::format("{}={}", limit_variable, request.limit_bytes)};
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

/// The first of `blur`, `blur-2` and so on that is not there, so that no earlier capture is lost.
Path free_folder(const Path& parent, const std::string& kernel) {
  const std::string name = unqualified(kernel);
  Path folder = parent / name;
  for (int number = 2; exists(folder); ++number)
    folder = parent / fmt::format("{}-{}", name, number);
  return folder;
}

std::vector<std::string> read_left_out(const Path& file, const KernelPattern& pattern) {
  std::vector<std::string> lines;
  const std::string text = exists(file) ? read_file(file) : "";
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t tab = line.find('\t');
    if (tab == line.npos) continue;
    const std::string kernel =
        tab == 0 ? "every kernel" : read_kernel_name(std::string(line.substr(0, tab))).name;
    std::string said = fmt::format("{}: {}", kernel, line.substr(tab + 1));
    if ((tab == 0 || pattern.matches(kernel)) && std::ranges::count(lines, said) == 0)
      lines.push_back(std::move(said));
  }
  return lines;
}

}  // namespace

Captured capture_program(Request request) {
  const KernelPattern pattern(request.kernel_pattern);
  request.settings.arch = first_gpu().arch;
  const Path library = find_injection_library(), cupti = require_cupti();
  const std::string& word = request.command.front();
  const Path program = word.find('/') == word.npos ? find_program(word).value_or(word) : Path(word);
  const SourceFinder finder(request.sources, absolute(program), request.settings);

  const TemporaryFolder shared(request.folder);  // on the disk where the data is to stay
  std::string kernels, symbols;
  for (const std::string& name : finder.kernels())
    kernels += pattern.matches(name) ? name + '\n' : "";
  for (const std::string& name : finder.symbols()) symbols += name + '\n';
  write_file(shared.path() / "kernels", kernels);
  write_file(shared.path() / "symbols", symbols);

  Captured captured{run_injected(request, library, cupti, shared.path())};
  captured.left_out = read_left_out(shared.path() / "left_out", pattern);
  for (const Recording& recording : read_recordings(shared.path())) {
    try {
      const std::unique_ptr<SourceFile> source =
          finder.find(recording.kernel.name, recording.arguments.size());
      if (!source) throw Error(no_source);
      const Path folder = free_folder(request.folder, recording.kernel.name);
      const std::string name = source->path().stem().string() + '.' + folder.filename().string();
      captured.spaces.push_back(write_space(recording, *source, name, folder, "0"));
    } catch (const Error& error) {
      captured.left_out.push_back(recording.kernel.name + ": " + error.what());
    }
  }
  return captured;
}

}  // namespace varitune::capture
