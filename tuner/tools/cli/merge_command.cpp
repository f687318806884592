#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/store/merge.hpp"
#include "core/support/text.hpp"
#include "tools/cli/command.hpp"

namespace varitune::cli {
namespace {

Json document(const std::vector<Merged>& all) {
  Json spaces = Json::array();
  for (const Merged& merged : all) {
    spaces.push_back({{"device", merged.entry.device},
                      {"space", merged.entry.name},
                      {"trials", merged.trials},
                      {"new_trials", merged.new_trials},
                      {"results", merged.results},
                      {"stale_results", merged.stale_results}});
  }
  return {{"merged", spaces}};
}

std::string summary(const Merged& merged) {
  const std::string stale =
      merged.stale_results > 0 ? fmt::format(" ({} stale)", merged.stale_results) : "";
  return fmt::format("{}: {} ({} new), {}{}", merged.entry.winners.string(),
                     plural(merged.trials, "trial"), format_count(merged.new_trials),
                     plural(merged.results, "result"), stale);
}

class MergeCommand : public Subcommand {
 public:
  Usage usage() override {
    return {"merge",
            "Join caches from other machines into one",
            {{"caches", "DIR", "The caches to read, which are left as they are", &sources_},
             cache_dir_flag(cache_dir_),
             {"--into", "FILE", "Join winners files, not caches, with this one; for git", &into_},
             json_flag(json_)},
            "  tune merge node1/cache node2/cache --cache-dir cache\n"
            "  git config merge.varitune.driver 'tune merge %B --into %A'\n"};
  }

  int run() override {
    if (sources_.empty()) throw InputError("name the caches to join: tune merge A B --cache-dir C");
    if (into_ && cache_dir_) throw InputError("--into names a file, so it takes no --cache-dir");
    const std::vector<Path> sources(sources_.begin(), sources_.end());
    const std::vector<Merged> all =
        into_ ? std::vector{merge_winners_files(sources, *into_)}
              : merge_caches(sources, writable_cache(optional_path(cache_dir_)), warn);
    if (json_) {
      print_json(document(all));
    } else if (!into_) {
      for (const Merged& merged : all) print_text(stdout, "{}\n", summary(merged));
    }
    return 0;
  }

 private:
  std::vector<std::string> sources_;
  std::optional<std::string> cache_dir_, into_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace varitune::cli
