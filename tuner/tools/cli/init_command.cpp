#include <fmt/format.h>

#include <varitune/error.hpp>

#include "tools/cli/command.hpp"
#include "tools/cli/source_flags.hpp"
#include "tools/draft/draft.hpp"

namespace varitune::cli {
namespace {

class InitCommand final : public Subcommand {
 public:
  Usage usage() override {
    return {
        "init",
        "Draft a space from a .cu file",
        {{"source", "FILE", "The kernel's source", &source_},
         {"--entry", "NAME", "The kernel; repeat it to compare kernels that do the same job",
          &entries_},
         flags_.include_dir_flag(),
         flags_.option_flag(),
         {"--out", "FILE", "Write the draft to this new file (default: print it)", &out_}},
        "  tune init blur.cu > blur.json\n"
        "  tune init src/filters.cu --entry blur_plain --entry blur_shared --out spaces/blur.json"};
  }

  int run() override {
    namespace fs = std::filesystem;
    if (out_ && fs::is_regular_file(*out_)) {
      throw InputError(*out_ + ": the file exists, and a draft replaces nothing");
    }
    const Path folder =
        out_ ? fs::weakly_canonical(fs::absolute(*out_)).parent_path() : fs::current_path();
    const std::string draft =
        draft_space({source_, folder, entries_, flags_.settings(DeviceInfo().arch)}, warn);
    if (out_) {
      write_file(*out_, draft);
      print_text(stderr, "Wrote {0}. Go through its TODOs, then run: tune check --space {0}\n",
                 *out_);
    } else {
      fmt::print("{}", draft);
    }
    return 0;
  }

 private:
  std::string source_;
  std::optional<std::string> out_;
  std::vector<std::string> entries_;
  SourceFlags flags_;
};

}  // namespace

std::unique_ptr<Subcommand> init_command() { return std::make_unique<InitCommand>(); }

}  // namespace varitune::cli
