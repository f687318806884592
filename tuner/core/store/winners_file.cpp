#include "core/store/winners_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <varitune/error.hpp>

#include "core/store/journal_file.hpp"
#include "core/store/winners_text.hpp"
#include "core/support/hash.hpp"

namespace varitune {
namespace {

/// Says where the space lies, without a path that would be true of one machine only.
void note_place(Winners& winners, const Space& space, const Path& cache) {
  const Path name = Path(space.file).filename();
  const Path file = std::filesystem::absolute(space.folder / name).lexically_normal();
  const Path relative = file.lexically_relative(folder_above(cache));
  const bool is_elsewhere = relative.empty() || *relative.begin() == "..";
  winners.space_file = (name.empty() || is_elsewhere ? name : relative).string();
  winners.space_folder =
      !name.empty() && is_elsewhere ? Hash().add(file.parent_path().string()).hex() : "";
}

}  // namespace

WinnersFile::WinnersFile(const Path& cache, DeviceInfo device, const Space& space, Warn warn)
    : entry_(cache_entry(cache, device.slug(), space.name)),
      device_(std::move(device)),
      space_(space),
      warn_(std::move(warn)) {
  refresh(false);
}

WinnersFile::~WinnersFile() {
  try {
    flush();
  } catch (const Error&) {  // an exception is already on its way, or `flush` has thrown this one
  }
}

void WinnersFile::claim_for(const std::string& fingerprint) {
  claim_ = Winners{device_, space_, fingerprint};
  note_place(*claim_, space_, entry_.cache());
  read_as_.reset();
  refresh(false);
}

WinnersFile::Stamp WinnersFile::stamp() const {
  struct stat file {};
  stat(entry_.winners.c_str(), &file);
  return {static_cast<std::int64_t>(file.st_ino), file.st_size, file.st_ctim.tv_sec,
          file.st_ctim.tv_nsec};
}

void WinnersFile::refresh(bool to_write) {
  const Stamp now = stamp();
  if (read_as_ == now) return;
  std::optional<Winners> read =
      to_write ? claim_winners(entry_.winners, warn_) : read_winners(entry_.winners, {});
  read_as_ = read ? std::optional(now) : std::nullopt;
  namesake_.reset();
  if (read && claim_ && are_namesakes(*read, *claim_))
    namesake_ = std::exchange(read, read_winners(own_place(), {}));
  winners_ = std::move(read).value_or(Winners{});
  positions_.clear();
  for (std::size_t i = 0; i < winners_.results.size(); ++i) {
    positions_.try_emplace(winners_.results[i].problem.key(), i);
  }
  for (const auto& [key, result] : unwritten_) put(result);
}

const Result* WinnersFile::find(const Problem& problem) {
  refresh(false);
  const auto position = positions_.find(problem.key());
  return position == positions_.end() ? nullptr : &winners_.results[position->second];
}

const Rule* WinnersFile::find(const ProblemRange& range) {
  refresh(false);
  const auto found = std::ranges::find_if(
      winners_.rules, [&](const Rule& rule) { return rule.is_for(range.middle, range.extents); });
  return found == winners_.rules.end() ? nullptr : &*found;
}

void WinnersFile::put(Result result) {
  winners_.fingerprint = result.fingerprint;
  winners_.tuned = std::max(winners_.tuned, result.finished);
  const auto [position, is_new] =
      positions_.try_emplace(result.problem.key(), winners_.results.size());
  if (is_new) winners_.results.emplace_back();
  winners_.results[position->second] = std::move(result);
}

void WinnersFile::update(const Problem& problem,
                         const std::function<Result(const Result* stored)>& decide) {
  const JournalLock lock(entry_.journal);
  refresh(true);
  const Result* stored = find(problem);
  Result result = decide(stored);
  result.problem = problem;
  if (written_once_ && stored && format_result(*stored) == format_result(result)) return;
  put(unwritten_[problem.key()] = std::move(result));
  if (Clock::now() >= next_write_) write();
}

void WinnersFile::update(Rule rule) {
  const JournalLock lock(entry_.journal);
  refresh(true);
  std::erase_if(winners_.rules, [&](const Rule& other) {
    const auto is_its = [&](const ProblemRange& range) {
      return other.is_for(range.middle, range.extents);
    };
    return other.is_for(rule.result.problem, rule.extents) ||
           (other.result.fingerprint != rule.result.fingerprint &&
            std::ranges::none_of(space_.ranges, is_its));
  });
  winners_.fingerprint = rule.result.fingerprint;
  winners_.tuned = std::max(winners_.tuned, rule.result.finished);
  winners_.rules.insert(winners_.rules.begin(), std::move(rule));  // where ranges overlap, it leads
  write();
}

void WinnersFile::strike(const Trial& trial) {
  refresh(false);
  const auto ranks = [&](const Result& result) { return result.ranks(trial.parameters); };
  if (std::ranges::none_of(winners_.results, ranks) &&
      std::ranges::none_of(winners_.rules, ranks, &Rule::result)) {
    return;
  }
  const JournalLock lock(entry_.journal);
  refresh(false);
  if (!unwritten_.empty()) write();
  // Python tunes again by itself, and gives the results back where the call was at fault.
  const bool is_of_python = std::ranges::any_of(
      winners_.results, [&](const Result& each) { return ranks(each) && !each.origin.empty(); });
  const std::vector<Problem> lost = winners_.strike(trial);
  write_winners(namesake_ ? own_place() : entry_.winners, winners_);
  if (!lost.empty() && !is_of_python && warn_) {
    warn_(
        fmt::format("{} fails a changed check at {{{}}}, so it is no longer the winner of "
                    "{{{}}}{}. Tune again to check it there",
                    trial.parameters.text(), trial.problem.text(), lost.front().text(),
                    lost.size() > 1 ? " and others" : ""));
  }
  read_as_.reset();
}

void WinnersFile::flush() {
  if (unwritten_.empty()) return;
  const JournalLock lock(entry_.journal);
  refresh(true);
  write();
}

void WinnersFile::write() {
  constexpr std::size_t few_results = 32;
  constexpr int waits_for_each_write = 20;
  const Clock::time_point start = Clock::now();
  winners_.device = device_;
  winners_.space = space_;
  note_place(winners_, space_, entry_.cache());
  if (namesake_) {
    const Path place = place_among_namesakes(entry_.winners, *namesake_);
    write_file(place, read_file(entry_.winners), Durability::on_disk);
    warn_(
        fmt::format("{} held the winners of a different space or card with the same name: {} on {} "
                    "multiprocessors. Lookups now find those in {}. To report on both, give one "
                    "its own \"name\" or cache",
                    entry_.winners.string(), namesake_->space_file, namesake_->device.sm_count,
                    place.string()));
  }
  write_winners(entry_.winners, winners_);
  if (std::exchange(namesake_, std::nullopt)) unlink(own_place().c_str());
  unwritten_.clear();
  read_as_ = stamp();
  written_once_ = true;
  if (winners_.results.size() > few_results) {
    next_write_ = Clock::now() + waits_for_each_write * (Clock::now() - start);
  }
}

}  // namespace varitune
