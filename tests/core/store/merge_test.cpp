#include "core/store/merge.hpp"

#include <algorithm>
#include <thread>

#include <varitune/error.hpp>

#include "core/store/samples.hpp"
#include "core/variant/bundle.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

struct Merge : ::testing::Test {
  Scratch scratch;
  Path a = scratch.path() / "a", b = scratch.path() / "b", c = scratch.path() / "c";
  Path out = scratch.path() / "out";
  Space space = sample_space();

  static Path journal(const Path& cache) { return journal_path(cache, sample_device(), "scale"); }
  static Path winners(const Path& cache) { return winners_path(cache, sample_device(), "scale"); }
  static std::string content(const Path& cache) {
    return read_file(winners(cache)) + read_file(journal(cache));
  }
  static Trial from_source(std::string source, Trial trial) {
    trial.context = "context of " + source;
    trial.fingerprint = std::move(source);
    return trial;
  }

  void tuned(const Path& cache, const Trial& trial) const {
    JournalWriter(journal(cache)).append(trial);
    store(cache, won_by(trial), space);
  }
  Result merged_result() const { return read_winners(winners(out), {})->results.at(0); }
};

TEST_F(Merge, JoinsTrialsAndKeepsTheFasterWinner) {
  tuned(a, ok_trial(block(32), 1, 10));
  tuned(b, ok_trial(block(64), 2, 20));
  tuned(out, ok_trial(block(128), 3, 30));
  const std::string inputs = content(a) + content(b);
  const Merged merged = merge_caches({a, b}, out, {}).at(0);
  EXPECT_EQ(merged.trials, 3U);
  EXPECT_EQ(merged.new_trials, 2U);
  EXPECT_EQ(merged_result().ranking.at(0).parameters, block(32));
  EXPECT_EQ(merged_result().trials, 3U);
  EXPECT_EQ(content(a) + content(b), inputs);
}

TEST_F(Merge, NeitherOrderNorRepeatsMatter) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Random random(seed);
    const Scratch round;
    std::vector<Path> sources{round.path() / "a", round.path() / "b", round.path() / "c"};
    for (int count = 0; count < 9; ++count) {
      // Few distinct values, so that times and dates tie often.
      Trial trial = ok_trial(block(32 << random.below(3)), 1.0 + random.below(2), random.below(3));
      trial = from_source(random.below(3) == 0 ? "old" : "new", trial);
      trial.problem = {{"n", random.below(2)}};
      trial.context += trial.problem.text();
      tuned(sources[count % 3], trial);
    }
    const Path first = round.path() / "first";
    merge_caches(sources, first, {});
    const std::string expected = content(first);
    EXPECT_EQ(merge_caches(sources, first, {}).at(0).new_trials, 0U);
    EXPECT_EQ(content(first), expected) << seed;
    for (int order = 0; std::next_permutation(sources.begin(), sources.end()); ++order) {
      const Path other = round.path() / std::to_string(order);
      merge_caches(sources, other, {});
      EXPECT_EQ(content(other), expected) << seed;
    }
  }
}

TEST_F(Merge, AFasterResultOfAnOlderSourceDoesNotDisplaceTheCurrentOne) {
  tuned(a, from_source("old", ok_trial(block(32), 1, 10)));
  tuned(b, from_source("new", ok_trial(block(64), 5, 20)));
  merge_caches({b}, out, {});
  EXPECT_EQ(merge_caches({a}, out, {}).at(0).stale_results, 0U);
  EXPECT_EQ(merged_result().fingerprint, "new");
}

TEST_F(Merge, TheSourceAtHandIsCurrentThoughAnotherWasTunedLater) {
  scratch.write("scale.cu", "__global__ void scale(float*) {}");
  space = read_space(scratch.write("scale.json", scale_space));
  const std::string at_hand = source_fingerprint(make_bundle(space));
  tuned(a, from_source(at_hand, ok_trial(block(32), 5, 10)));
  tuned(b, from_source("an old checkout", ok_trial(block(64), 1, 20)));
  merge_caches({a, b}, out, {});
  EXPECT_EQ(merged_result().fingerprint, at_hand);
}

TEST_F(Merge, AVariantThatWasWrongAnywhereDoesNotWin) {
  tuned(a, ok_trial(block(32), 1, 50));
  tuned(b, ok_trial(block(64), 2));
  JournalWriter(journal(b)).append(failed_trial(block(32), Status::wrong_result));
  merge_caches({a, b}, out, {});
  EXPECT_EQ(merged_result().ranking.at(0).parameters, block(64));
  EXPECT_EQ(read_journal(journal(out), {}).at(0).outcome.status, Status::wrong_result);
}

TEST_F(Merge, AFinalistThatWasWrongElsewhereIsKeptFromOtherProblemsToo) {
  Result result = won_by(ok_trial(block(32), 1));
  result.ranking.push_back({block(64), Timing{2}});
  store(a, result, space);
  JournalWriter(journal(b)).append(failed_trial(block(32), Status::wrong_result));
  merge_caches({a, b}, out, {});
  EXPECT_EQ(merged_result().ranking.at(0).parameters, block(64));
  EXPECT_EQ(merged_result().incorrect, std::vector{block(32)});
}

TEST_F(Merge, TrialsAppendedMeanwhileSurvive) {
  tuned(a, ok_trial(block(-1), 1));
  JournalWriter writer(journal(out));
  {
    const std::jthread appender([&] {
      for (int size = 0; size < 200; ++size) {
        writer.append(ok_trial(block(size), 1));
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
    for (int round = 0; round < 10; ++round) merge_caches({a}, out, {});
  }
  EXPECT_EQ(read_journal(journal(out), {}).size(), 201U);
}

TEST_F(Merge, BadInputChangesNothing) {
  tuned(a, ok_trial(block(32), 1));
  tuned(out, ok_trial(block(64), 2));
  const std::string before = content(out);
  EXPECT_ERROR(InputError, merge_caches({a, b}, out, {}), b.string(), "no such folder");
  scratch.write("b/notes.txt", "");
  EXPECT_ERROR(InputError, merge_caches({a, b}, out, {}), b.string(), "not a cache");
  write_file(winners(c), R"({"format": 2})");
  EXPECT_ERROR(InputError, merge_caches({a, c}, out, {}), "newer");
  EXPECT_EQ(content(out), before);
}

TEST_F(Merge, BothSidesOfConflictMarkersAreKept) {
  Trial other = ok_trial(block(64), 2);
  other.problem = {{"n", 64}};
  tuned(a, ok_trial(block(32), 1));
  tuned(b, other);
  const std::string ours = read_file(winners(a)), theirs = read_file(winners(b));
  const std::size_t alike =
      ours.rfind('\n', std::ranges::mismatch(ours, theirs).in1 - ours.begin()) + 1;
  const auto conflict = [&](const std::string& end) {
    return ours.substr(0, alike) + "<<<<<<< HEAD\n" + ours.substr(alike) + "||||||| base\n}\n" +
           "=======\r\n" + theirs.substr(alike) + end + ">>>>>>> branch\n";
  };
  write_file(winners(c), conflict(""));
  EXPECT_EQ(merge_caches({c}, out, {}).at(0).results, 2U);
  EXPECT_EQ(merge_caches({c}, c, {}).at(0).results, 2U);
  EXPECT_EQ(read_file(winners(c)), read_file(winners(out)));

  write_file(winners(c), conflict("}\n"));
  EXPECT_ERROR(InputError, merge_caches({a}, c, {}), "scale.json", "conflict markers");
  EXPECT_EQ(read_file(winners(c)), conflict("}\n"));
}

TEST_F(Merge, SingleFilesAreJoinedOnlyWhereAllAreWholeAndAboutOneThing) {
  tuned(a, ok_trial(block(32), 2));
  tuned(b, ok_trial(block(64), 1));
  store(c, won_by(ok_trial(block(128), 0.5)), space, sample_device("Other"));
  const Path ours = scratch.write("ours", read_file(winners(a)));
  EXPECT_ERROR(InputError, merge_winners_files({journal(b)}, ours), "not a winners file");
  EXPECT_ERROR(InputError, merge_winners_files({c / "other/scale.json"}, ours), "on Other");
  EXPECT_EQ(read_file(ours), read_file(winners(a)));
  merge_winners_files({winners(b)}, ours);
  EXPECT_EQ(read_winners(ours, {})->results.at(0).ranking.at(0).parameters, block(64));
}

}  // namespace
}  // namespace varitune::test
