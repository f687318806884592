#include "tools/capture/capture.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <varitune/error.hpp>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "measure/workers/cards.hpp"
#include "tools/capture/injected_run.hpp"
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
  const InjectedRun injected;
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

  Captured captured{injected.run(request.command, shared.path(), request.limit_bytes)};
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
