#include "tools/capture/capture.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <varitune/error.hpp>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "core/variant/rewritten.hpp"
#include "tools/capture/source_finder.hpp"
#include "tools/injection/injected_run.hpp"
#include "tools/injection/trace.hpp"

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

/// The first of `blur`, `blur-2` and so on that is not there, so that no earlier capture is lost.
Path free_folder(const Path& parent, const std::string& kernel) {
  const std::string name = unqualified(kernel);
  Path folder = parent / name;
  for (int number = 2; exists(folder); ++number)
    folder = parent / fmt::format("{}-{}", name, number);
  return folder;
}

/// A kernel that was captured in the end is not missed for a launch that changed nothing.
std::vector<std::string> describe_left_out(const Path& folder, const KernelPattern& pattern,
                                           const std::vector<Recording>& recordings) {
  std::vector<std::string> lines;
  for (const auto& [symbol, reason] : injection::read_left_out(folder)) {
    if (reason.starts_with("it changed no") &&
        std::ranges::count(recordings, symbol, &Recording::symbol) > 0)
      continue;
    const std::string kernel =
        symbol.empty() ? "every kernel" : injection::read_kernel_name(symbol).name;
    std::string said = fmt::format("{}: {}", kernel, reason);
    if ((symbol.empty() || pattern.matches(kernel)) && std::ranges::count(lines, said) == 0)
      lines.push_back(std::move(said));
  }
  return lines;
}

/// Of all the time that kernels took, what launches of that kernel and shape did.
double share_of(const Recording& recording, const injection::Trace& trace) {
  const ptx::Launch launch{as_extent(recording.grid), as_extent(recording.block)};
  double own = 0, all = 0;
  for (const injection::TracedKernel& kernel : trace) {
    for (const injection::TracedCall& call : kernel.calls) {
      all += static_cast<double>(call.nanoseconds);
      if (kernel.name == recording.symbol && call.launch == launch)
        own += static_cast<double>(call.nanoseconds);
    }
  }
  return all > 0 ? own / all : 0;
}

}  // namespace

std::vector<Card> require_gpus(std::string_view command) {
  try {
    return select_cards("all");
  } catch (const NoDeviceError&) {
    throw NoDeviceError(fmt::format(
        "{} needs a GPU, and there is none here. `tune devices` says why, and `tune init` drafts a "
        "space without one",
        command));
  }
}

Captured capture_program(Request request) {
  const KernelPattern pattern(request.kernel_pattern);
  request.settings.arch = require_gpus("capture").front().info.arch;
  injection::Settings settings = injection::with_library({});
  const SourceFinder finder(request.sources, injection::program_of(request.command),
                            request.settings);

  const TemporaryFolder shared(request.folder);  // on the disk where the data is to stay
  std::string kernels, symbols;
  for (const std::string& name : finder.kernels())
    kernels += pattern.matches(name) ? name + '\n' : "";
  for (const std::string& name : finder.symbols()) symbols += name + '\n';
  write_file(shared.path() / "kernels", kernels);
  write_file(shared.path() / "symbols", symbols);

  const TemporaryFolder traces;
  settings.insert({{injection::folder_variable, absolute(shared.path())},
                   {injection::limit_variable, std::to_string(request.limit_bytes)},
                   {injection::trace_variable, traces.path()}});
  // After Ctrl-C, what was recorded by then still becomes spaces.
  Captured captured{injection::run_program({request.command, settings}).failure};
  const std::vector<Recording> recordings = injection::read_recordings(shared.path());
  const injection::Trace trace = injection::read_traces(traces.path());
  captured.left_out = describe_left_out(shared.path(), pattern, recordings);
  for (const Recording& recording : recordings) {
    try {
      const std::unique_ptr<SourceFile> source =
          finder.find(recording.kernel.name, recording.arguments.size());
      if (!source) throw Error(injection::no_source);
      const Path folder = free_folder(request.folder, recording.kernel.name);
      const std::string name = source->path().stem().string() + '.' + folder.filename().string();
      captured.spaces.push_back(write_space(recording, *source, name, folder, "0"));
      captured.spaces.back().share = share_of(recording, trace);
    } catch (const Error& error) {
      captured.left_out.push_back(recording.kernel.name + ": " + error.what());
    }
  }
  std::ranges::stable_sort(captured.spaces, std::greater(), &WrittenSpace::share);
  return captured;
}

}  // namespace varitune::capture
