#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include <varitune/error.hpp>

#include "core/space/reader.hpp"
#include "core/store/cache.hpp"
#include "core/support/text.hpp"
#include "measure/workers/cards.hpp"
#include "tools/cli/command.hpp"
#include "tools/formats/load_space.hpp"
#include "tools/report/render.hpp"
#include "tools/report/wording.hpp"

namespace varitune::cli {
namespace {

double parse_percentage(std::string_view text) {
  double percent = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), percent);
  // The sign is required, because 0.05 could mean 5% or 0.05%.
  if (error != std::errc{} || text.substr(end - text.data()) != "%" || !std::isfinite(percent) ||
      percent < 0) {
    throw InputError(fmt::format("--fail-above: '{}' is not a percentage such as 5%", text));
  }
  return percent / 100;
}

/// The name that a space is stored under, given that name or the space's file.
std::string space_name(const std::string& word, const std::vector<CacheEntry>& stored) {
  const auto is_named = [&](const CacheEntry& entry) { return entry.name == word; };
  if (std::any_of(stored.begin(), stored.end(), is_named)) return word;
  return find_space(word) ? load_space(word).name : Path(word).stem().string();
}

/// A small number is a GPU of this machine. A larger one is part of a name, such as 4090.
std::string device_name(std::string_view word) {
  const bool is_index = word.size() <= 2 && word.find_first_not_of("0123456789") == word.npos;
  return is_index ? select_cards(word).front().info.name : std::string(word);
}

void print_changes(const report::Facts& facts, std::FILE* stream) {
  for (const report::Change& change : facts.changes) {
    std::string times = format_time(change.before.time_us);
    if (change.after) {
      times += fmt::format(" -> {} ({}{})", format_time(change.after->time_us),
                           report::format_change(change.after->time_us / change.before.time_us),
                           change.provisional ? ", a screening time" : "");
    }
    print_text(stream, "{:<7} {} on {}, {}: {}\n", report::to_string(change.kind), change.space,
               change.device, report::describe(change.problem), times);
  }
}

class ReportCommand : public Subcommand {
 public:
  Usage usage() override {
    return {"report",
            "Write a report on the stored results; needs no GPU",
            {{"--out", "FILE", "A .html, .md, .csv or .json file (default: report.html)", &out_},
             {"--device", "NAME", "Only these devices, by index, name or part of it", &devices_},
             {"--space", "FILE", "Only these spaces, by file or name", &spaces_},
             {"--against", "DIR", "Compare the winners with those of an older cache", &against_},
             {"--fail-above", "PERCENT", "Exit with 1 on a slow-down beyond this and the noise",
              &fail_above_},
             cache_dir_flag(cache_dir_),
             json_flag(json_)},
            "  tune report --out report.html\n"
            "  tune report --space patch_l1 --device h100 --out summary.md\n"
            "  tune report --against main/cache --fail-above 5%\n"};
  }

  int run() override {
    if (!out_ && !against_ && !json_) out_ = "report.html";
    const report::Renderer render = out_ ? report::renderer_for(*out_) : nullptr;
    const report::Facts facts = report::gather_facts(request(), warn);
    if (out_) {
      write_file(*out_, render(facts));
      print_text(stderr, "Wrote {}\n", *out_);
    }
    if (json_) fmt::print("{}", report::render_json(facts));
    print_changes(facts, json_ ? stderr : stdout);

    const auto regressions = std::count_if(facts.changes.begin(), facts.changes.end(),
                                           std::mem_fn(&report::Change::is_regression));
    if (!fail_above_ || regressions == 0) return 0;
    throw Error(
        fmt::format("{} beyond {} and the noise", plural(regressions, "regression"), *fail_above_));
  }

 private:
  ReportRequest request() const {
    if (fail_above_ && !against_) throw InputError("--fail-above needs --against OLD_CACHE");
    ReportRequest request{.caches = caches(), .against = optional_path(against_)};
    if (fail_above_) request.threshold = parse_percentage(*fail_above_);
    const std::vector<CacheEntry> stored = list_caches(request.caches);
    for (const std::string& word : spaces_) request.spaces.push_back(space_name(word, stored));
    for (const std::string& list : devices_) {
      for (const std::string_view word : split(list, ',')) {
        if (word != "all") request.devices.push_back(device_name(word));
      }
    }
    return request;
  }

  /// The user's own results, and only where there are none those that came with a space.
  std::vector<Path> caches() const {
    const std::optional<Path> given = optional_path(cache_dir_);
    const Path own = writable_cache(given);
    if (against_ || (spaces_.empty() && !list_caches({own}).empty())) return {own};
    const auto file = spaces_.empty() ? std::nullopt : find_space(spaces_.front());
    return readable_caches(given, file ? std::optional(file->parent_path()) : std::nullopt);
  }

  std::optional<std::string> out_, against_, fail_above_, cache_dir_;
  std::vector<std::string> devices_, spaces_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace varitune::cli
