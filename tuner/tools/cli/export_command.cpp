#include <fmt/format.h>
#include <unistd.h>

#include <varitune/error.hpp>

#include "core/space/reader.hpp"
#include "core/store/cache.hpp"
#include "core/support/text.hpp"
#include "measure/workers/cards.hpp"
#include "tools/cli/command.hpp"
#include "tools/formats/export/selection.hpp"
#include "tools/formats/load_space.hpp"

namespace varitune::cli {
namespace {

class ExportCommand : public Subcommand {
 public:
  Usage usage() override {
    return {"export",
            "Write a space or its results in another format",
            {{"--format", "FORMAT", "space, t4, t4-ktt, kernel-tuner or header", &format_},
             {"--space", "FILE", "A space, a T1 file, or the name of a stored space", &space_},
             {"--device", "NAME", "An index, or part of a stored device's name: h100", &device_},
             {"--problem", "K=V,...", "Only the problems with these values", &problem_},
             cache_dir_flag(cache_dir_),
             {"--out", "FILE", "Where to write (default: stdout)", &out_}},
            "  tune export --format space --space gemm_t1.json --out gemm.json\n"
            "  tune export --format t4 --space blur --problem width=1920 --out results.json\n"
            "  tune export --format header --space blur --out blur_tuned.hpp\n"};
  }

  int run() override {
    const std::string text = exported();
    if (out_) {
      write_file(*out_, text);
    } else if (!write_all(STDOUT_FILENO, text)) {
      throw_file_error("stdout", "write");
    }
    return 0;
  }

 private:
  std::string exported() const {
    const std::string format = to_lower(format_);
    if (format == "space") return converted_space();
    if (format == "t4") return t4_results(select_run(selection(), warn), T4Style::standard);
    if (format == "t4-ktt") return t4_results(select_run(selection(), warn), T4Style::ktt);
    if (format == "kernel-tuner") return kernel_tuner_cache(select_run(selection(), warn), warn);
    if (format == "header") return winners_header(select_winners(selection(), warn));
    throw InputError(
        fmt::format("--format: '{}' is not space, t4, t4-ktt, kernel-tuner or header", format_));
  }

  std::string converted_space() const {
    if (!space_) throw InputError("--format space needs --space");
    if (device_ || problem_) {
      throw InputError(
          "--format space writes the whole space, so it takes no --device or --problem");
    }
    return space_file(load_space(*space_, warn), out_ ? Path(*out_).parent_path() : Path());
  }

  Selection selection() const {
    Selection selection{{}, space_, device_, parse_values("--problem", problem_)};
    // A digit is a GPU of this machine. A larger number is part of a name, such as 4090.
    if (device_ && device_->size() == 1 && Value::parse(*device_).is_integer()) {
      selection.device = select_cards(*device_).front().info.name;
    }
    std::optional<Path> folder;
    if (space_ && find_space(*space_)) {
      const Space& space = selection.current.emplace(load_space(*space_));
      selection.space = space.name;
      folder = space.folder;
      try {
        selection.fingerprint = source_fingerprint(make_bundle(space));
      } catch (const InputError&) {  // stored results are exported without their sources too
      }
    }
    selection.caches = readable_caches(optional_path(cache_dir_), folder);
    // Without a name, the results that come with Varitune would be among those to choose from.
    if (!space_) selection.caches.resize(1);
    return selection;
  }

  std::string format_;
  std::optional<std::string> space_, device_, problem_, cache_dir_, out_;
};

}  // namespace

std::unique_ptr<Subcommand> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace varitune::cli
