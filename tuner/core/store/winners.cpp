#include "core/store/winners.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include <varitune/error.hpp>

#include "core/space/reader.hpp"
#include "core/store/cache.hpp"
#include "core/store/journal_file.hpp"
#include "core/store/known_failures.hpp"
#include "core/store/winners_text.hpp"
#include "core/support/hash.hpp"
#include "core/variant/bundle.hpp"

namespace varitune {
namespace {

namespace fs = std::filesystem;

bool is_missing(const Path& path) {
  std::error_code ignored;
  return fs::status(path, ignored).type() == fs::file_type::not_found;
}

Path move_aside(const Path& path) {
  Path aside = path.string() + ".damaged";
  for (int count = 2; !is_missing(aside); ++count) {
    aside = fmt::format("{}.damaged-{}", path.string(), count);
  }
  if (std::rename(path.c_str(), aside.c_str()) != 0) throw_file_error(path, "move aside");
  return aside;
}

}  // namespace

Path folder_above(const Path& cache) { return (fs::absolute(cache / "..")).lexically_normal(); }

bool Rule::is_for(const Problem& middle, std::span<const Extent> range) const {
  return result.problem == middle && std::ranges::equal(extents, range);
}

std::optional<std::string_view> Result::why_withheld(const Space& space) const {
  if (is_imported()) {
    if (trusted) return std::nullopt;
    return "it was imported and never checked. Tune it, or import it with --trust";
  }
  if (!validated && space.reference.kind != spec::Reference::Kind::none)
    return "it was tuned without the reference that the space now has";
  const bool is_baseline_alone =
      baseline && ranking.size() == 1 && ranking.front().parameters == baseline->parameters;
  if (!blind.empty() && !is_baseline_alone) return "its check was blind";
  return std::nullopt;
}

bool Result::ranks(const Configuration& parameters) const {
  return std::ranges::count(ranking, parameters, &Finalist::parameters) > 0;
}

bool Result::lists_as_incorrect(const Configuration& parameters) const {
  return std::ranges::count(incorrect, parameters) > 0;
}

void Result::strike(const Configuration& parameters, bool is_incorrect) {
  const auto record_in = [&](std::vector<Configuration>& list) {
    if (std::ranges::find(list, parameters) == list.end()) list.push_back(parameters);
  };
  std::erase_if(ranking, [&](const Finalist& each) { return each.parameters == parameters; });
  if (baseline && baseline->parameters == parameters) baseline.reset();
  record_in(failed);
  if (is_incorrect) record_in(incorrect);
}

const Result* Winners::find(const Problem& problem) const {
  const auto found = std::find_if(results.begin(), results.end(),
                                  [&](const Result& result) { return result.problem == problem; });
  return found == results.end() ? nullptr : &*found;
}

std::vector<Problem> Winners::strike(const Trial& trial) {
  const bool incorrect = is_incorrect(trial.outcome);
  if (incorrect && !find(trial.problem)) {
    results.push_back({.problem = trial.problem,
                       .context = trial.context,
                       .fingerprint = trial.fingerprint,
                       .finished = trial.finished,
                       .check = trial.check});
  }
  std::vector<Problem> lost;
  for (Result& result : results) {
    const bool is_here = result.problem == trial.problem;
    if (!overrules(trial, result) || !(is_here || result.ranks(trial.parameters))) continue;
    if (!is_here && result.ranking.front().parameters == trial.parameters)
      lost.push_back(result.problem);
    result.strike(trial.parameters, incorrect && checked_alike(trial, result));
  }
  for (Rule& rule : rules) {  // its tree counts on the ranking, so the variant is only marked
    Result& result = rule.result;
    if (incorrect && result.fingerprint == trial.fingerprint && result.ranks(trial.parameters) &&
        !result.lists_as_incorrect(trial.parameters))
      result.incorrect.push_back(trial.parameters);
  }
  return lost;
}

Path namesakes_folder(const Path& winners_file) {
  return Path(winners_file).replace_extension(".namesakes");
}

std::vector<Path> namesake_files(const Path& winners_file) {
  std::vector<Path> files;
  std::error_code none;
  for (const auto& file : fs::directory_iterator(namesakes_folder(winners_file), none)) {
    if (file.path().extension() == ".json") files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

bool are_namesakes(const Winners& a, const Winners& b) {
  if (a.device.is_other_size_than(b.device)) return true;
  if (a.space_file.empty() || b.space_file.empty() || a.fingerprint == b.fingerprint) return false;
  // Earlier releases stored a bare name for a file that lay anywhere else.
  return a.space_file != b.space_file || a.space_folder != b.space_folder ||
         (!Path(a.space_file).has_parent_path() && a.space.entry != b.space.entry);
}

Path place_among_namesakes(const Path& winners_file, const Winners& winners) {
  return namesakes_folder(winners_file) / (Hash()
                                               .add(winners.space_file)
                                               .add(winners.space_folder)
                                               .add(winners.space.entry)
                                               .add(winners.device.sm_count)
                                               .hex() +
                                           ".json");
}

Path winners_path(const Path& cache, const DeviceInfo& device, std::string_view name) {
  return cache_entry(cache, device.slug(), std::string(name)).winners;
}

Path journal_path(const Path& cache, const DeviceInfo& device, std::string_view name) {
  return cache_entry(cache, device.slug(), std::string(name)).journal;
}

std::optional<Winners> read_winners(const Path& path, const Warn& warn) {
  if (is_missing(path)) return std::nullopt;
  auto parsed = parse_winners(read_file(path), path);
  if (auto* winners = std::get_if<Winners>(&parsed)) return std::move(*winners);
  if (warn) {
    warn(fmt::format("{}: passed over, as it is damaged: {}", path.string(),
                     std::get<Damage>(parsed).cause));
  }
  return std::nullopt;
}

std::optional<Winners> claim_winners(const Path& path, const Warn& warn) {
  if (is_missing(path)) return std::nullopt;
  auto parsed = parse_winners(read_file(path), path);
  if (auto* winners = std::get_if<Winners>(&parsed)) return std::move(*winners);
  const Path aside = move_aside(path);
  if (warn) {
    warn(fmt::format("{}: moved to {}, as it is damaged: {}", path.string(),
                     aside.filename().string(), std::get<Damage>(parsed).cause));
  }
  return std::nullopt;
}

void write_winners(const Path& path, const Winners& winners) {
  const std::string text = format_winners(winners);
  if (!is_missing(path) && read_file(path) == text) return;
  write_file(path, text, Durability::on_disk);
  // The rename outlasts a power cut only once its folder is on disk too.
  const Descriptor folder(open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder) fsync(folder.get());
}

std::optional<Bundle> bundle_at_hand(const Winners& winners, const Path& cache) {
  const std::string beside = (folder_above(cache) / winners.space_file).string();
  for (const std::string& word : {beside, winners.space_file}) {
    try {
      const auto file = winners.space_file.empty() ? std::nullopt : find_space(word);
      if (!file) continue;
      Space space = read_space(*file);
      if (space.name != winners.space.name) continue;
      return make_bundle(std::move(space));
    } catch (const Error&) {
      continue;  // a space that cannot be read says nothing of what is stale
    }
  }
  return std::nullopt;
}

std::optional<std::string> fingerprint_at_hand(const Winners& winners, const Path& cache) {
  const std::optional<Bundle> bundle = bundle_at_hand(winners, cache);
  return bundle ? std::optional(source_fingerprint(*bundle)) : std::nullopt;
}

bool sorts_before(const Values& a, const Values& b) {
  return std::lexicographical_compare(
      a.begin(), a.end(), b.begin(), b.end(), [](const Values::Entry& x, const Values::Entry& y) {
        return x.first != y.first ? x.first < y.first : x.second < y.second;
      });
}

}  // namespace varitune
