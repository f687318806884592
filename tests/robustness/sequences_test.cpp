// Random sequences of what users do to a cache. No stored winner may be lost without a message, and
// nothing that was recorded as wrong may be served.
#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/support/random.hpp"
#include "robustness/project.hpp"

namespace varitune::test {
namespace {

/// WORK=-1 is wrong, and imports claim that it is the fastest.
class Sequences : public ::testing::TestWithParam<int> {
 protected:
  struct Cache {
    std::string name;
    int latest = -1;  // the version that its winner is from, where that is known
  };

  Finished run_on(const Cache& cache, Words words) const {
    words.insert(words.end(), {"--cache-dir", cache.name});
    return tune(words, project.folder);
  }
  Words tuning(const Cache& cache) const {
    return {build_dir() / "tune", "--space",    "copy.json",   "--device", "host",
            "--strategy",         "exhaustive", "--cache-dir", cache.name};
  }

  void tune_whole(Cache& cache) const {
    ASSERT_EQ(run(tuning(cache), project.folder).status, 0);
    cache.latest = version;
  }
  void tune_and_kill(Cache& cache) {
    Words command = tuning(cache);
    command.emplace_back("--fresh");
    Child child(command, project.folder);
    std::this_thread::sleep_for(std::chrono::milliseconds(random.below(400)));
    kill(child.pid(), SIGKILL);
    child.wait();
    if (cache.latest != version) cache.latest = -1;
  }
  void edit() {
    version = static_cast<int>(random.below(3));
    write_file(project.folder / "offset.h",
               fmt::format("constexpr float offset = {}.5f;\n", version));
  }
  void merge(Cache& cache, const Cache& other) const {
    if (!exists(project.folder / other.name / "host/copy.json")) return;
    ASSERT_EQ(run_on(cache, {"merge", other.name}).status, 0);
    cache.latest = cache.latest == version || other.latest == version ? version : -1;
  }
  void import(Cache& cache) const {
    write_file(project.folder / "times.csv", "WORK,time_us\n-1,0.001\n3000,0.002\n");
    ASSERT_EQ(
        run_on(cache, {"import", "--space", "copy.json", "--data", "times.csv", "--device", "host"})
            .status,
        0);
    if (cache.latest != version) cache.latest = -1;
  }

  void check(const Cache& cache, bool& has_winner) const {
    const Finished asked =
        run_on(cache, {"lookup", "--space", "copy.json", "--device", "host", "--json"});
    ASSERT_EQ(asked.status, 0) << asked.err;
    const nlohmann::json answer = nlohmann::json::parse(asked.out);
    // Only an edit takes a winner out of service.
    const bool is_served = answer["match"] == "exact", is_stale = answer["stale"] == true;
    EXPECT_TRUE(!has_winner || is_served || is_stale) << asked.out;
    EXPECT_FALSE(is_served && is_stale) << asked.out;
    has_winner = is_served;
    if (cache.latest == version) {
      EXPECT_TRUE(answer["validated"] == true && answer["stale"] == false) << asked.out;
    }
    EXPECT_NE(answer["parameters"]["WORK"], -1) << asked.out;
  }

  Project project{"[3000, 0, -1]"};
  Random random{static_cast<std::uint64_t>(GetParam())};
  int version = 0;
};

TEST_P(Sequences, LoseNoWinnerAndServeNothingWrong) {
  std::array caches{Cache{"here"}, Cache{"there"}};
  std::array<bool, 2> has_winner{};
  std::string history;
  for (int step = 0; step < 30 && !HasFailure(); ++step) {
    const std::size_t which = random.below(2), action = random.below(5);
    history += fmt::format("{} {}, ", std::array{"tune", "kill", "edit", "merge", "import"}[action],
                           caches[which].name);
    SCOPED_TRACE(history);
    if (action == 0) tune_whole(caches[which]);
    if (action == 1) tune_and_kill(caches[which]);
    if (action == 2) edit();
    if (action == 3) merge(caches[which], caches[1 - which]);
    if (action == 4) import(caches[which]);
    for (std::size_t i = 0; i < caches.size(); ++i) check(caches[i], has_winner[i]);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Sequences, ::testing::Range(0, 6));

}  // namespace
}  // namespace varitune::test
