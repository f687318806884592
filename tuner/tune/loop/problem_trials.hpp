#pragma once

#include <unordered_map>

#include "core/space/domain.hpp"
#include "core/store/known_failures.hpp"

namespace varitune {

/// The trials of one problem that still hold, stored or new, by configuration.
class ProblemTrials {
 public:
  struct Entry {
    const TrialGroup* group;
    TrialGroup::Index index;
    bool resumed = false;
    bool rewritten = false;

    const TrialGroup::Brief& brief() const { return group->brief(index); }
    Configuration parameters() const { return group->parameters(index); }
    Trial trial() const { return group->trial(index); }
    bool ok() const { return brief().status == Status::ok; }
    double time_us() const { return brief().timing.time_us; }
  };

  /// `stamp` has the context, fingerprints and problem that each new trial gets.
  ProblemTrials(JournalWriter& journal, TrialLog& log, Trial stamp, double timeout_s);

  const Trial& stamp() const { return stamp_; }
  /// All that the journal has in this context, whether or not this run has taken them.
  const TrialGroup& stored() const { return group_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(const Configuration& configuration) const;
  /// See Screened. It is empty but for new trials.
  std::string_view code(const Entry& entry) const;

  /// Takes note of what earlier runs found incorrect with these sources, inputs and tolerances: the
  /// journal's trials, and the stored result's list where `same_check` says that it applies.
  void recall(const Result* stored, bool same_check);
  /// Whether or not this run has met them.
  const KnownFailures& failures() const { return failures_; }

  /// Takes a stored trial, unless this run might give it another outcome.
  const Entry* resume(TrialGroup::Index index, bool rewritten = false);
  /// Journals a trial, in place of any earlier one of this configuration. A known
  /// failure stays incorrect, whatever the outcome.
  const Entry& record(const Configuration& configuration, const Outcome& outcome, double seconds,
                      std::string code = {});

 private:
  const Entry& put(Entry entry);

  JournalWriter& journal_;
  Trial stamp_;
  TrialGroup& group_;
  double timeout_s_;
  KnownFailures failures_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> places_;  // by index in the group: 1 + its place in `entries_`, or 0
  std::unordered_map<TrialGroup::Index, std::string> codes_;
};

}  // namespace varitune
