#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/lookup/catalog.hpp"
#include "core/store/cache.hpp"
#include "core/support/text.hpp"
#include "tools/cli/command.hpp"
#include "tools/formats/importing.hpp"
#include "tools/formats/load_space.hpp"
#include "tune/session/session.hpp"
#include "tune/session/summary.hpp"

namespace varitune::cli {
namespace {

/// Those of the usual cards, by a word of the name.
std::optional<int> arch_by_name(const std::string& name) {
  constexpr std::pair<std::string_view, int> models[] = {
      {"v100", 70},         {"t4", 75},          {"a100 a30", 80},
      {"a10 a10g a40", 86}, {"l4 l40 l40s", 89}, {"h100 h200 gh200", 90},
      {"b200 gb200", 100}};
  const std::string slug = slugify(name);
  for (const std::string_view word : split(slug, '-')) {
    for (const auto& [words, arch] : models) {
      if (is_among(word, words)) return arch;
    }
  }
  return std::nullopt;
}

class ImportCommand final : public Subcommand {
 public:
  Usage usage() override {
    return {
        "import",
        "Store results that were recorded elsewhere, and learn from them",
        {{"--space", "FILE", "A space file, a bundled space or a T1 file", &space_},
         {"--data", "FILE", "A CSV file, a journal, T4 results or a Kernel Tuner cache", &data_},
         {"--device", "NAME", "The model of GPU that they were recorded on", &device_},
         {"--arch", "N", "Its architecture, such as 86, where the name does not tell", &arch_},
         {"--problem", "K=V,...", "Problem values for which the data has no column", &problem_},
         {"--variants", "N", "The most variants that serve one range (default: 12)", &variants_},
         {"--trust", "", "Vouch for these results, so that lookups serve them unchecked", &trust_},
         cache_dir_flag(cache_dir_),
         json_flag(json_)},
        "  tune import --space sgemm.json --data h100.csv --device 'NVIDIA H100 80GB HBM3'\n"};
  }

  int run() override {
    const auto bundle = std::make_shared<const Bundle>(make_bundle(load_space(space_, warn)));
    const std::size_t variants =
        settled({.variants = parse_count("--variants", variants_.value_or("12"))}).variants;
    const ImportRequest request{bundle,
                                data_,
                                device(*bundle),
                                writable_cache(optional_path(cache_dir_)),
                                parse_values("--problem", problem_),
                                variants,
                                warn,
                                trust_};
    const Imported imported = import_results(request, read_recorded(data_, warn));
    std::string text =
        fmt::format("Imported {} of {}, unvalidated, for {}\n", plural(imported.trials, "trial"),
                    plural(imported.problems, "problem"), printable(request.device.name));
    if (imported.winners > 0)
      text += fmt::format("  {} stored\n", plural(imported.winners, "winner"));
    for (const RuleSummary& rule : imported.rules) text += rule_text(rule, "  ");
    if (!trust_)
      text +=
          "They guide the next `tune`, which checks their finalists. Until then lookups do not "
          "serve them.\n";
    fmt::print(json_ ? stderr : stdout, "{}", text);
    if (json_) {
      print_json({{"name", bundle->space.name},
                  {"device", request.device.name},
                  {"trials", imported.trials},
                  {"problems", imported.problems},
                  {"winners", imported.winners},
                  {"rules", imported.rules}});
    }
    return 0;
  }

 private:
  DeviceInfo device(const Bundle& bundle) const {
    if (slugify(device_).find_first_not_of("0123456789") == std::string::npos) {
      throw InputError(
          "--device: give the name of the GPU that the results are from, such as 'NVIDIA A10'");
    }
    const Catalog catalog(bundle, cache_dir_.value_or(""));
    const std::optional<int> arch = arch_ ? parse_arch(*arch_) : arch_by_name(device_);
    if (!arch && device_ != "host" && !catalog.stored_device(device_)) {
      warn(fmt::format("'{}' is taken to have the limits of sm_75. --arch gives its own", device_));
    }
    return catalog.describe({device_, arch.value_or(0)});
  }

  std::string space_, data_, device_;
  std::optional<std::string> arch_, problem_, variants_, cache_dir_;
  bool trust_ = false, json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace varitune::cli
