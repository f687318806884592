// A user's folder with a small space in it, and the real `tune` run there on the host device.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "core/store/journal.hpp"
#include "testing/testing.hpp"

namespace varitune::test {

using Words = std::vector<std::string>;

/// What `tune --json` printed for the one problem.
struct Summary {
  struct Row {
    int work;
    std::string status, message;
    bool resumed;
  };

  std::vector<Row> trials;
  std::optional<int> best;

  /// The values of WORK that this run measured itself, in ascending order.
  std::vector<int> measured() const;
  const Row& trial(int work) const;
};

/// Its one parameter, WORK, is how long the kernel dawdles. That is an argument, so all variants
/// share one compile, unless the space is `compiled_apart`. At -1 the kernel writes out of bounds,
/// at -2 it traps, and at -3 it never ends.
class Project {
 public:
  explicit Project(const std::string& values, const Path& name = "project");

  void write_space(const std::string& values, bool compiled_apart = false) const;
  /// Makes $CXX a shell script that runs `first`, with the unit's text in $unit, and then compiles.
  void wrap_compiler(const std::string& first);

  /// An exhaustive run, unless the flags name a strategy.
  Words command(const Words& flags = {}) const;
  Finished run(const Words& flags = {}) const;
  /// Throws unless the run succeeds.
  Summary tune(const Words& flags = {}) const;

  struct Answer {
    int work;
    bool stale;
  };
  Answer lookup() const;

  Path journal() const { return folder / "cache/host/copy.trials.jsonl"; }
  Path winners() const { return folder / "cache/host/copy.json"; }
  /// Every line that is whole, superseded or not.
  std::vector<Trial> stored() const;
  /// Counts line ends, which is quick enough to poll.
  std::size_t lines() const;

  Scratch scratch;
  Path folder;
  Environment environment;
};

Summary parse_summary(const Finished& finished);

/// Polls, for at most `limit`.
bool eventually(const std::function<bool()>& condition,
                std::chrono::seconds limit = std::chrono::seconds(120));

/// Whether all that the ended runs started has ended too, or does so within a few seconds.
bool no_orphans();

}  // namespace varitune::test
