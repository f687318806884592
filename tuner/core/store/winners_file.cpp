#include "core/store/winners_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include <varitune/error.hpp>

#include "core/store/journal_file.hpp"
#include "core/store/winners_text.hpp"

namespace varitune {
namespace {

std::string portable_file(const Space& space, const Path& cache) {
  const Path name = Path(space.file).filename();
  if (name.empty()) return {};
  const Path relative = std::filesystem::absolute(space.folder / name)
                            .lexically_normal()
                            .lexically_relative(folder_above(cache));
  return (relative.empty() || *relative.begin() == ".." ? name : relative).string();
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

void WinnersFile::warn_if_shared(const std::string& fingerprint) const {
  if (winners_.device.is_other_size_than(device_)) {
    warn_(fmt::format(
        "{} is from a '{}' with {} multiprocessors, and this one has {}. This run replaces its "
        "winners; "
        "give each model its own cache to keep both",
        entry_.winners.string(), device_.name, winners_.device.sm_count, device_.sm_count));
  }
  const std::string own = portable_file(space_, entry_.cache());
  if (own.empty() || winners_.space_file.empty() || winners_.fingerprint == fingerprint) return;
  const bool may_be_two_files =
      !Path(own).has_parent_path() && winners_.space.entry != space_.entry;
  if (winners_.space_file == own && !may_be_two_files) return;
  warn_(fmt::format(
      "{} holds the winners of a different space with the same name: {}, whose kernel is '{}'. "
      "This run replaces them. "
      "To keep both, give one space its own \"name\"; the journal keeps the trials of each",
      entry_.winners.string(), winners_.space_file, winners_.space.entry));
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
    return other.is_for(rule.result.problem, rule.extents) ||
           std::ranges::none_of(space_.ranges, [&](const ProblemRange& range) {
             return other.is_for(range.middle, range.extents);
           });
  });
  winners_.fingerprint = rule.result.fingerprint;
  winners_.tuned = std::max(winners_.tuned, rule.result.finished);
  winners_.rules.push_back(std::move(rule));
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
  const std::vector<Problem> lost = winners_.strike(trial);
  write_winners(entry_.winners, winners_);
  if (!lost.empty() && warn_) {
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
  winners_.space_file = portable_file(space_, entry_.cache());
  write_winners(entry_.winners, winners_);
  unwritten_.clear();
  read_as_ = stamp();
  written_once_ = true;
  if (winners_.results.size() > few_results) {
    next_write_ = Clock::now() + waits_for_each_write * (Clock::now() - start);
  }
}

}  // namespace varitune
