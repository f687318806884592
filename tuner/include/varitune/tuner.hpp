// All that the `tune` command does, for programs. docs/library.md has examples.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <varitune/error.hpp>
#include <varitune/explanation.hpp>
#include <varitune/outcome.hpp>
#include <varitune/span.hpp>
#include <varitune/value.hpp>

// The CMake target varitune::tuner defines this.
#ifndef VARITUNE_WORKER_PATH
#define VARITUNE_WORKER_PATH ""
#endif

namespace varitune {

struct TrialResult {
  Configuration parameters;
  Outcome outcome;       // a finalist has the time of the final round
  bool resumed = false;  // it was read from the journal, not measured
};

/// What was learnt for a range of sizes.
struct RuleSummary {
  std::string range;  // "m=8..2048 n=8..2048"
  std::vector<Configuration> variants;
  std::uint64_t sizes = 0, trials = 0;  // that were measured
  /// The share of the best speed that it reached on sizes that it was not fitted to.
  std::optional<double> expected_share;
};

struct ProblemResult {
  std::string device;
  Problem problem;
  std::optional<std::string> skipped;  // why `host` left it out
  bool interrupted = false;            // then its trials are kept, but it has no winner yet
  std::vector<TrialResult> trials;
  std::optional<TrialResult> best, baseline;
  std::vector<Configuration> ties;  // the runners-up that are within the noise of the best
  double space_size = 0;            // valid configurations, estimated where there are very many
  std::filesystem::path stored;     // the file that holds the winner
  std::vector<BlindSpot> blind;     // what the check of these trials cannot see
  std::string usage;                // how to use the best in a program, in a few lines
  std::vector<Rival> rivals;
  std::optional<RuleSummary> rule;         // where the problem is the middle of a range
  std::size_t unlisted_trials = 0;         // see TuneOptions::list_stored
  std::vector<std::string> rewrites;       // what was done to the best, and what each part gains
  std::vector<std::string> not_rewritten;  // why a kernel could not be

  std::size_t trial_count() const { return trials.size() + unlisted_trials; }
};

struct Progress {
  enum class Phase { preparing, searching, final_round, explaining, done };

  Phase phase;
  std::size_t problem_index, problem_count;
  const ProblemResult& result;  // so far; `best` goes by screening times until the phase is `done`
  std::optional<std::uint64_t> planned_trials;
  double fraction;  // of this problem's budget
  std::optional<double> seconds_left;
};

/// docs/command.md explains each under the flag of the same name.
struct TuneOptions {
  std::string device;             // left empty: GPU 0, or `host` where there is none
  std::vector<Problem> problems;  // left empty: all of the space's
  Configuration only;
  std::string strategy;                 // left empty: the space's, or `auto`
  std::optional<std::uint64_t> trials;  // the budget of each problem; where both are given,
  std::optional<double> seconds;        // the search ends with the first that is spent
  std::size_t variants = 12;            // the most that serve one range
  double timeout_s = 10;
  double compile_timeout_s = 120;
  std::optional<std::filesystem::path> cache_dir;
  std::uint64_t seed = 0;
  std::size_t jobs = 0;  // 0: one for each core
  bool fresh = false;
  bool sanitize = false;
  bool no_sanitize = false;
  bool automatic = false;
  bool inexact = false;
  /// False only counts the stored trials that were ok, which spares the memory of a long journal.
  bool list_stored = true;

  /// Called on the calling thread after each trial, and ten times a second. Returning false
  /// interrupts the run.
  std::function<bool(const Progress&)> progress;
  std::function<void(const std::string&)> notice, warning;
};

/// What `tune explain` takes beyond TuneOptions, whose `only` stands for the first variant.
struct ExplainOptions {
  Configuration against;  // left empty: the baseline
  bool counters = true;
  bool alone = false;  // says what holds the first variant back, and compares it with none
};

/// Puts a space together in code. Strings are expressions, as in a space file.
class SpaceBuilder {
 public:
  using Expressions = std::vector<std::string>;

  SpaceBuilder(std::string_view name, std::string_view source, std::string_view entry);

  /// The kernel's source as text, in the place of the file that the constructor named.
  SpaceBuilder& code(std::string_view source);
  SpaceBuilder& problem(const Problem& values);
  SpaceBuilder& parameter(std::string_view name, const std::vector<Value>& values,
                          std::string_view when = {});
  SpaceBuilder& define(std::string_view name, std::string_view expression);
  SpaceBuilder& constraint(std::string_view expression);
  SpaceBuilder& buffer(std::string_view name, std::string_view type, const Expressions& shape,
                       std::string_view role = "in");
  SpaceBuilder& scalar(std::string_view name, std::string_view type, std::string_view value);
  /// Each call adds a step.
  SpaceBuilder& launch(const Expressions& block, const Expressions& grid);
  /// Sets any other key to some JSON: `set("/tolerance", R"({"abs": 0.01})")`.
  SpaceBuilder& set(std::string_view pointer, std::string_view json);

  /// The space file. Its reference is "none" until one is set.
  const std::string& json() const { return json_; }

 private:
  std::string json_;
};

/// A problem's buffers in host memory: the inputs filled, and the outputs for a reference to write.
class HostBuffers {
 public:
  HostBuffers(Problem problem, std::map<std::string, std::vector<std::byte>, std::less<>>& buffers)
      : problem_(std::move(problem)), buffers_(buffers) {}

  const Problem& problem() const { return problem_; }

  /// Throws InputError where there is no such buffer, or it is not a whole number of T.
  template <typename T>
  Span<T> get(std::string_view name) const {
    std::vector<std::byte>& raw = bytes(name, sizeof(T));
    return {reinterpret_cast<T*>(raw.data()), raw.size() / sizeof(T)};
  }

 private:
  std::vector<std::byte>& bytes(std::string_view name, std::size_t element_size) const;

  Problem problem_;
  std::map<std::string, std::vector<std::byte>, std::less<>>& buffers_;
};

/// Variants run in worker processes, so a crashing one cannot harm the caller or its CUDA context.
class Tuner {
 public:
  /// `space` is what `tune --space` takes. `worker` is where varitune-worker is, unless it lies
  /// beside the running program or `$VARITUNE_WORKER` names it.
  explicit Tuner(const std::filesystem::path& space,
                 const std::filesystem::path& worker = VARITUNE_WORKER_PATH);
  /// The space's paths are relative to `folder`.
  Tuner(const SpaceBuilder& space, const std::filesystem::path& folder,
        const std::filesystem::path& worker = VARITUNE_WORKER_PATH);
  Tuner(Tuner&&) noexcept;
  Tuner& operator=(Tuner&&) noexcept;
  ~Tuner();

  /// Gives an `in` or `inout` buffer a copy of these bytes in place of its fill.
  void set_input(const std::string& name, const void* data, std::size_t size);
  void set_input(const std::string& name, Span<const std::byte> bytes) {
    set_input(name, bytes.data(), bytes.size());
  }
  template <typename T>
  void set_input(const std::string& name, const std::vector<T>& values) {
    set_input(name, values.data(), values.size() * sizeof(T));
  }

  /// Replaces the space's reference with a function, which is called once for each problem.
  void set_reference(std::function<void(const HostBuffers&)> reference);

  /// Tunes and stores the winners. There is a result for each model of device and each problem.
  std::vector<ProblemResult> run(const TuneOptions& options = {}) const;

  /// Says why the slower of two variants is slower, on the first device and problem that the
  /// options name, and stores the answer. It tunes what is not stored. Nothing where `progress`
  /// interrupted it.
  std::optional<Explanation> explain(const TuneOptions& options = {},
                                     const ExplainOptions& asked = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace varitune
