#include "tools/arrays/uses.hpp"

#include <algorithm>
#include <functional>

#include "core/store/journal_file.hpp"
#include "core/store/winners_text.hpp"
#include "core/support/hash.hpp"

namespace varitune {
namespace {

Use use_of(const Result& result) { return {result.fingerprint, result.origin}; }

/// A space that a program gave goes by a name such as "<scale>".
bool is_given_by_program(const Path& space_file) {
  return space_file.filename().string().starts_with('<');
}

void put_result(Winners& winners, const Result& result) {
  std::erase_if(winners.results,
                [&](const Result& other) { return other.problem == result.problem; });
  winners.results.push_back(result);
}

Winners without_results(Winners winners) {
  winners.results.clear();
  winners.rules.clear();
  return winners;
}

}  // namespace

Path cache_of_use(const Path& cache, const Use& use) {
  return cache / "uses" / Hash().add(use.fingerprint).add(use.origin).hex().substr(0, 16);
}

TuningTurn::TuningTurn(const Path& cache, const DeviceInfo& device, const Space& space, Use use)
    : cache_(cache), device_(device), space_(space), use_(std::move(use)) {
  std::optional<Winners> stored = read_winners(winners_path(cache, device, space.name), {});
  // The command and C++ programs look in one place only, so a space file's winners stay there.
  if (stored && !is_given_by_program(stored->space_file) &&
      Path(stored->space_file).filename() != Path(space.file).filename() &&
      stored->fingerprint != use_.fingerprint) {
    cache_ = cache_of_use(cache, use_);
    return;
  }
  if (stored) {
    std::erase_if(stored->results, [&](const Result& result) {
      return use_of(result) == use_ || result.ranking.empty();
    });
    set_aside(*stored);
    others_ = std::move(stored);
  }
  bring_back();
  if (const auto now = read_winners(winners_path(cache, device, space.name), {})) {
    std::ranges::copy_if(now->results, std::back_inserter(own_),
                         [&](const Result& result) { return use_of(result) == use_; });
  }
}

void TuningTurn::set_aside(const Winners& winners) const {
  std::map<Path, Winners> files;
  for (const Result& result : winners.results) {
    const Path path = winners_path(cache_of_use(cache_, use_of(result)), device_, space_.name);
    if (!files.contains(path))
      files[path] = read_winners(path, {}).value_or(without_results(winners));
    // An earlier copy of the same result is the one that no other use's failure has touched.
    const Result* kept = files[path].find(result.problem);
    if (!kept || kept->finished < result.finished) put_result(files[path], result);
    files[path].fingerprint = result.fingerprint;
  }
  for (const auto& [path, file] : files) write_winners(path, file);
}

// In the cache itself, what this tuning finds wrong is struck from them too.
void TuningTurn::bring_back() const {
  const Path path = winners_path(cache_of_use(cache_, use_), device_, space_.name);
  const std::optional<Winners> own = read_winners(path, {});
  if (!own) return;
  change_winners([&](Winners& winners) {
    if (winners.results.empty() && winners.rules.empty()) winners = without_results(*own);
    for (const Result& result : own->results) {
      const Result* stored = winners.find(result.problem);
      if (!stored || use_of(*stored) != use_ || stored->finished <= result.finished)
        put_result(winners, result);
    }
  });
  std::filesystem::remove(path);
}

// Where not even the baseline works, the failure says nothing of the variants. It then keeps only
// nearby sizes from being served.
void TuningTurn::confine_failure(Winners& winners, const Problem& problem) const {
  const auto failure = std::ranges::find(winners.results, problem, &Result::problem);
  if (failure == winners.results.end() || !failure->ranking.empty() || failure->trials == 0) return;
  failure->incorrect.clear();
  for (const Result& earlier : own_) {
    if (earlier.problem != problem) put_result(winners, earlier);
  }
}

void TuningTurn::undo(const Problem& problem) const {
  const bool has_others = others_ && !others_->results.empty();
  const bool is_given = is_given_by_program(space_.file);
  if (!has_others && own_.empty()) return;
  change_winners([&](Winners& winners) {
    if (is_given) confine_failure(winners, problem);
    if (!has_others) return;
    const auto is_own = [&](const Result& result) { return use_of(result) == use_; };
    Winners own = winners;
    std::erase_if(own.results, std::not_fn(is_own));
    set_aside(own);
    if (is_given) std::erase_if(winners.results, is_own);
    for (const Result& result : others_->results) {
      // What a space file's present source got wrong matters more than an earlier one's winner.
      if (is_given || result.fingerprint == use_.fingerprint) put_result(winners, result);
    }
    if (!is_given) return;
    winners.space = others_->space;
    winners.space_file = others_->space_file;
    winners.space_folder = others_->space_folder;
    winners.fingerprint = others_->fingerprint;
  });
}

void TuningTurn::change_winners(const std::function<void(Winners&)>& change) const {
  const Path path = winners_path(cache_, device_, space_.name);
  const JournalLock lock(journal_path(cache_, device_, space_.name));
  Winners winners = claim_winners(path, {}).value_or(others_.value_or(Winners{}));
  change(winners);
  write_winners(path, winners);
}

}  // namespace varitune
