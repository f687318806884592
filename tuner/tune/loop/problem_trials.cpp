#include "tune/loop/problem_trials.hpp"

#include <algorithm>

#include "core/space/automatic.hpp"
#include "core/store/serialise.hpp"

namespace varitune {

ProblemTrials::ProblemTrials(JournalWriter& journal, TrialLog& log, Trial stamp, double timeout_s)
    : journal_(journal),
      stamp_(std::move(stamp)),
      group_(log.group_of(stamp_)),
      timeout_s_(timeout_s) {}

const ProblemTrials::Entry* ProblemTrials::find(const Configuration& configuration) const {
  const std::optional<TrialGroup::Index> index = group_.find(configuration);
  return index && *index < places_.size() && places_[*index] > 0 ? &entries_[places_[*index] - 1]
                                                                 : nullptr;
}

std::string_view ProblemTrials::code(const Entry& entry) const {
  const auto found = codes_.find(entry.index);
  return found == codes_.end() ? std::string_view() : found->second;
}

void ProblemTrials::recall(const Result* stored, bool same_check) {
  failures_.add(group_);
  if (!stored || !spelt_alike(stored->problem, stamp_.problem) ||
      (stored->context != stamp_.context && !same_check))
    return;
  Result listed = *stored;
  std::erase_if(listed.incorrect, [&](const Configuration& each) {
    const std::optional<TrialGroup::Index> index = group_.find(each);
    return index && group_.brief(*index).retry && group_.brief(*index).status == Status::fault;
  });
  failures_.add(listed);
}

const ProblemTrials::Entry* ProblemTrials::resume(TrialGroup::Index index, bool rewritten) {
  const TrialGroup::Brief& brief = group_.brief(index);
  const bool has_longer =
      brief.status == Status::timeout && timeout_s_ > 1.01 * group_.trial(index).timeout_s;
  const bool overruled =
      !brief.is_incorrect() && !failures_.all().empty() && failures_.find(group_.parameters(index));
  return brief.retry || has_longer || overruled ? nullptr : &put({&group_, index, true, rewritten});
}

const ProblemTrials::Entry& ProblemTrials::record(const Configuration& configuration,
                                                  const Outcome& outcome, double seconds,
                                                  std::string code) {
  Trial trial = stamp_;
  trial.parameters = configuration;
  trial.outcome = outcome;
  if (const Trial* earlier = failures_.find(configuration); earlier && !is_incorrect(outcome)) {
    constexpr std::string_view preface =
        "it did not go wrong this time, but did in an earlier run: ";
    trial.outcome = earlier->outcome;
    if (!trial.outcome.message.starts_with(preface)) trial.outcome.message.insert(0, preface);
  }
  if (!is_incorrect(trial.outcome)) trial.check.clear();
  if (trial.outcome.timing)
    trial.outcome.timing = rounded(*outcome.timing);  // as a resumed run sees it
  trial.seconds = seconds;
  trial.timeout_s = trial.outcome.status == Status::timeout ? timeout_s_ : 0;
  trial.finished = milliseconds_now();
  journal_.append(trial);
  failures_.add(trial);
  const TrialGroup::Index index = group_.put(trial);
  codes_[index] = std::move(code);
  return put({&group_, index, false, is_rewritten(configuration)});
}

const ProblemTrials::Entry& ProblemTrials::put(Entry entry) {
  places_.resize(group_.size());
  std::uint32_t& place = places_[entry.index];
  if (place == 0) {
    entries_.push_back(entry);
    place = entries_.size();
  }
  return entries_[place - 1] = entry;
}

}  // namespace varitune
