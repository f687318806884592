// Tuning one problem. A ScreeningLoop keeps the executor busy with a strategy's proposals, and
// ProblemTrials journals them. `select_winner` then holds the final round and stores the result.
#pragma once

#include <set>

#include <varitune/tuner.hpp>

#include "core/store/winners_file.hpp"
#include "core/variant/instance.hpp"
#include "measure/workers/executor.hpp"
#include "tune/loop/inert_parameters.hpp"
#include "tune/loop/screening_loop.hpp"
#include "tune/needs/problem_data.hpp"
#include "tune/search/strategy.hpp"

namespace varitune {

/// What the problems of one space on one model of device share.
struct TuningState {
  TuningState(Executor& on, std::shared_ptr<const Bundle> tuned, const TuneOptions& asked,
              ProblemData* own_data);

  Executor& executor;
  const std::shared_ptr<const Bundle> bundle;
  const TuneOptions& options;
  ProblemData* const data;  // null where the space has its own
  const Path cache;
  WinnersFile winners;
  TrialLog log;  // the journal's, kept up to date
  JournalWriter journal;
  std::optional<std::deque<TrialLog>> other_devices;  // read when priors are first needed
  InertParameters inert;
  std::size_t problem_index = 0, problem_count = 1;
  double resumed_seconds = 0;  // that the stored trials which this run has taken up once took
  std::set<std::string> said;
  const std::int64_t started = milliseconds_now();

  /// Whether a trial is this very run's, which happens where a range comes back to a size.
  bool has_measured(const TrialGroup& group, TrialGroup::Index index) const {
    return in_range && group.brief(index).finished >= started;
  }
  bool in_range = false;

  /// Passes a notice or a warning on, unless this run has already said the same.
  void say_once(const std::function<void(const std::string&)>& say, const std::string& text) {
    if (said.insert(text).second) say(text);
  }
};

/// How a range has one of its sizes tuned.
struct ProblemPlan {
  std::optional<Budget> budget;
  /// They are tried in the place of a search, and then are all in the final round.
  std::vector<Configuration> candidates;
  bool screen_only = false;
  std::function<void(Progress&)> restate_progress;
};

/// Why `host` skips a problem for its size, if so.
std::optional<std::string> too_large_for_host(const Instance& instance);

/// Resumes, searches, holds the final round and stores the winner.
ProblemResult tune_problem(TuningState& state, const Problem& problem,
                           const ProblemPlan& plan = {});

/// What is known of a space from elsewhere, the most similar first: this problem with older
/// sources, this problem on other GPUs, and the neighbouring problems. `own` is left out.
std::vector<Prior> gather_priors(TuningState& state, const Instance& instance,
                                 const TrialGroup& own);

// From a problem's screened trials to its stored winner.

struct FinalRoundInput {
  TuningState& state;
  const Instance& instance;
  std::string compiler;
  const Domain& domain;  // all of the problem's, whatever --only says
  ProblemTrials& trials;
  /// Those that have to be in the round: a rule's variants, or the best under --only.
  std::vector<Configuration> guests;
  std::function<FinalRound(Order)> hold;
};

/// What a variant's rewrites assume is known without any probe.
void add_assumed(Needs& needs, const Assumed& assumed, const Problem& problem);

/// The winner first. A rewrite has to gain something to go before its original.
void rank_by_time(std::vector<Finalist>& finalists);

/// Takes a configuration that has just failed out of the stored ranking at once, so that a run
/// which never reaches its final round does not leave it there as a winner.
void strike(TuningState& state, const ProblemTrials::Entry& entry);

/// What a final round under these options covers.
CheckLevel check_level(const TuneOptions& options);

/// A finalist of `stored`, as the caller gets it.
TrialResult as_trial(const Finalist& finalist, const Result& stored);

/// Holds the final round, unless the stored one still stands, and returns what is then stored.
Result select_winner(const FinalRoundInput& input);

}  // namespace varitune
