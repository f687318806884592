#include <fmt/format.h>

#include <varitune/error.hpp>

#include <algorithm>
#include "tools/capture/capture.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/source_flags.hpp"

namespace varitune::cli {
namespace {

class CaptureCommand final : public Subcommand {
 public:
  Usage usage() override {
    return {
        "capture",
        "Run a program, and write a space for each kernel that it launches",
        {{"--kernel", "REGEX", "Only the kernels whose names match", &kernel_},
         {"--source", "FILE", "The kernels' source, if it is not near; may be repeated", &sources_},
         flags_.include_dir_flag(),
         flags_.option_flag(),
         {"--out", "DIR", "The folder for the spaces and their data (default: captures)", &out_},
         {"--limit", "MIB", "The most that the data may take on disk (default: 65536)", &limit_}},
        "  tune capture -- ./app --size 2048\n"
        "  tune capture --kernel 'blur|sharpen' --source src/filters.cu -- build/app",
        &command_};
  }

  int run() override {
    if (command_.empty())
      throw InputError("name the program after two dashes: tune capture -- ./app");
    const std::uint64_t mebibytes =
        std::min(parse_count("--limit", limit_.value_or("65536")), UINT64_MAX >> 20);
    const capture::Captured captured = capture::capture_program({command_,
                                                                 kernel_.value_or(""),
                                                                 {sources_.begin(), sources_.end()},
                                                                 flags_.settings(DeviceInfo().arch),
                                                                 out_.value_or("captures"),
                                                                 mebibytes << 20});

    for (const std::string& line : captured.left_out) note("left out " + line);
    for (const capture::WrittenSpace& space : captured.spaces) {
      print_text(stderr, "Wrote {}, with {}automatic variants{}\n", space.file.string(),
                 space.parameters.empty() ? "" : space.parameters + " and ",
                 space.share > 0 ? ": " + format_share(space.share) + " of the kernels' time" : "");
      if (!space.doubt.empty())
        warn("its baseline does not repeat what the program did: " + space.doubt);
    }
    if (!captured.spaces.empty())
      print_text(stderr, "Next: tune --space {}\n", captured.spaces.front().file.string());
    if (!captured.program_failure.empty()) throw Error(captured.program_failure);
    if (captured.spaces.empty()) {
      const bool lacks_source = std::ranges::any_of(captured.left_out, [](const std::string& line) {
        return line.ends_with(injection::no_source);
      });
      throw Error(captured.left_out.empty() ? "the program launched no kernel" +
                                                  (kernel_ ? " that matches " + *kernel_ : "")
                  : lacks_source
                      ? "nothing was captured. Name the source that was not found with --source"
                      : "nothing was captured");
    }
    return 0;
  }

 private:
  std::vector<std::string> command_, sources_;
  std::optional<std::string> kernel_, out_, limit_;
  SourceFlags flags_;
};

}  // namespace

std::unique_ptr<Subcommand> capture_command() { return std::make_unique<CaptureCommand>(); }

}  // namespace varitune::cli
