#include "core/store/journal.hpp"

#include <sys/resource.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include <varitune/error.hpp>

#include "core/store/journal_file.hpp"
#include "core/store/journal_line.hpp"
#include "core/store/samples.hpp"
#include "core/store/serialise.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

Trial random_trial(Random& random) {
  Trial trial{random_text(random), random_text(random), random_values(random),
              random_values(random)};
  trial.outcome = {.status = static_cast<Status>(random.below(status_names.size())),
                   .message = random_text(random),
                   .validated = random.below(2) == 0,
                   .retry = random.below(2) == 0};
  if (trial.outcome.status == Status::ok) trial.outcome.timing = random_timing(random);
  if (random.below(2) == 0) trial.outcome.resources = random_resources(random);
  trial.check = "check";
  trial.seconds = static_cast<double>(random.below(9)) / 8;
  trial.timeout_s = random.unit() * static_cast<double>(random.below(2));
  trial.finished = static_cast<std::int64_t>(random.below(1ULL << 50));
  return trial;
}

void expect_same(const Outcome& got, const Outcome& want, double time_tolerance) {
  EXPECT_EQ(std::tie(got.status, got.message, got.validated, got.retry),
            std::tie(want.status, want.message, want.validated, want.retry));
  ASSERT_EQ(got.timing.has_value(), want.timing.has_value());
  ASSERT_EQ(got.resources.has_value(), want.resources.has_value());
  if (const auto &a = got.timing, &b = want.timing; a) {
    EXPECT_NEAR(a->time_us, b->time_us, b->time_us * time_tolerance);
    EXPECT_NEAR(a->spread_us, b->spread_us, b->spread_us * time_tolerance * 100);
    EXPECT_EQ(std::tie(a->samples, a->batch, a->cold), std::tie(b->samples, b->batch, b->cold));
  }
  if (const auto &a = got.resources, &b = want.resources; a) {
    EXPECT_EQ(std::tie(a->registers, a->shared_bytes, a->local_bytes, a->threads, a->occupancy),
              std::tie(b->registers, b->shared_bytes, b->local_bytes, b->threads, b->occupancy));
  }
}

struct Journal : ::testing::Test {
  Scratch scratch;
  Path path = scratch.path() / "gpu/scale.trials.jsonl";
  Warnings warnings;

  std::vector<Trial> read() { return read_journal(path, warnings.take()); }
  static std::string line(int size) { return format_line(ok_trial(block(size), size)) + '\n'; }
};

TEST_F(Journal, RandomTrialsComeBack) {
  Random random(1);
  std::vector<Trial> written(400);
  JournalWriter writer(path);
  for (Trial& trial : written) writer.append(trial = random_trial(random));
  std::size_t at = 0;
  scan_journal(path, warnings.take(), [&](Trial&& got) {
    const Trial& want = written.at(at++);
    EXPECT_EQ(
        std::tie(got.context, got.fingerprint, got.seconds, got.timeout_s, got.finished),
        std::tie(want.context, want.fingerprint, want.seconds, want.timeout_s, want.finished));
    EXPECT_EQ(got.problem.text(), want.problem.text());  // which tells 2.0 from 2, and the order
    EXPECT_EQ(got.parameters.text(), want.parameters.text());
    expect_same(got.outcome, want.outcome, 5e-5);
  });
  EXPECT_EQ(at, written.size());
  EXPECT_TRUE(warnings.all.empty());
}

TEST_F(Journal, AFaultWithoutACheckIsTriedAgain) {
  JournalWriter(path).append(Trial{.outcome = {Status::fault}});
  EXPECT_TRUE(read().at(0).outcome.retry);
}

TEST(Serialise, OutcomesKeepEveryDigit) {
  Random random(2);
  for (int round = 0; round < 200; ++round) {
    const Outcome outcome = random_trial(random).outcome;
    expect_same(Json::parse(dump(outcome)).get<Outcome>(), outcome, 0);
  }
}

TEST_F(Journal, LinesAreRoundedAndHaveNoDefaults) {
  EXPECT_EQ(format_line(ok_trial(block(32), 2.0812734)),
            R"({"format":1,"problem":{"n":1000},"parameters":{"BLOCK":32,"STAGING":"global"},)"
            R"("status":"ok","time_us":2.0813,"validated":true,"finished":1,"context":"c1",)"
            R"("fingerprint":"f1"})");
}

TEST_F(Journal, LongMessagesKeepBothEndsAndWholeCharacters) {
  std::string log = "first";
  for (int count = 0; count < 50000; ++count) log += "日";
  JournalWriter(path).append(failed_trial(block(32), Status::compile_error, log + "\xff last"));
  const std::string message = read().at(0).outcome.message;
  EXPECT_LE(message.size(), 4096U);
  EXPECT_TRUE(mentions(message, {"first日", "日\n[", "bytes left out]\n日", "日\uFFFD last"}));
}

TEST_F(Journal, TheLatestOfEachKeyStandsWhereTheFirstStood) {
  EXPECT_TRUE(read().empty());
  JournalWriter writer(path);
  Trial other_context = ok_trial(block(32), 4);
  other_context.context = "c2";
  writer.append(ok_trial(block(32), 1));
  writer.append(other_context);
  writer.append(ok_trial({{"STAGING", "global"}, {"BLOCK", 32}}, 3));
  const auto trials = read();
  ASSERT_EQ(trials.size(), 2U);
  EXPECT_EQ(trials[0].outcome.timing->time_us, 3);
  EXPECT_EQ(trials[1].outcome.timing->time_us, 4);
}

TEST_F(Journal, ATearAtAnyByteCostsOnlyThatLine) {
  const std::string torn = line(64);
  for (std::size_t kept = 1; kept < torn.size() - 1; ++kept) {
    write_file(path, line(32) + torn.substr(0, kept));
    JournalWriter(path).append(ok_trial(block(128), 1));
    const auto trials = read();
    ASSERT_EQ(trials.size(), 2U) << kept;
    EXPECT_EQ(trials[1].parameters, block(128));
    EXPECT_TRUE(mentions(warnings.all.at(kept - 1), {"scale.trials.jsonl:2", "torn"}));
  }
}

TEST_F(Journal, ALineStillBeingWrittenIsNoDamage) {
  write_file(path, line(32) + "{\"format\":1,");
  const JournalLock writer(path);
  EXPECT_EQ(read().size(), 1U);
  EXPECT_TRUE(warnings.all.empty());
}

TEST_F(Journal, DamagedLinesGiveOneWarning) {
  const std::string start = R"({"format":1,"parameters":{},)";
  const std::vector<std::string> damaged{"<<<<<<< HEAD",
                                         "[1]",
                                         "{}",
                                         std::string(100000, '['),
                                         start + R"("status":"fault"})" + '\0' + "junk",
                                         start + R"("status":"ok"})",
                                         start + R"("status":"fine"})",
                                         start + R"("status":"ok","time_us":"1"})",
                                         start + R"("status":"ok","time_us":-1})",
                                         start + R"("status":"ok","time_us":null})",
                                         start + R"("status":"fault","registers":1e30})",
                                         start + R"("status":"fault","problem":{"n":[1]}})"};
  std::string text = "\xEF\xBB\xBF" + line(32) + "\r\n";
  for (const std::string& bad : damaged) text += bad + '\n';
  write_file(path, text + line(64));
  EXPECT_EQ(read().size(), 2U);
  ASSERT_EQ(warnings.all.size(), 1U);
  EXPECT_TRUE(mentions(warnings.all[0], {":3:", "12 torn or damaged lines"}));
}

TEST_F(Journal, UnknownKeysArePassedOver) {
  write_file(path, R"({"format":1,"x":{"parameters":{"status":1},"y":[null]},"parameters":{"A":1},)"
                   R"("status":"fault","z":[{"time_us":3}]})");
  const Trial trial = read().at(0);
  EXPECT_EQ(trial.parameters, (Values{{"A", 1}}));
  EXPECT_FALSE(trial.outcome.timing);
}

TEST_F(Journal, ANewerFormatIsRefused) {
  write_file(path, line(32) + R"({"parameters":[1],"status":7,"format":2})");
  EXPECT_ERROR(InputError, read(), "scale.trials.jsonl:2", "format 2 is newer");
}

TEST_F(Journal, AFullDiskLeavesTheFileAsItWas) {
  write_file(path, line(32));
  JournalWriter writer(path);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{line(32).size() + 20, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  EXPECT_THROW(writer.append(ok_trial(block(64), 64)), Error);
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(read_file(path), line(32));
  writer.append(ok_trial(block(64), 64));
  EXPECT_EQ(read_file(path), line(32) + line(64));
}

TEST_F(Journal, AFolderThatCannotBeMadeIsNamed) {
  scratch.write("gpu", "a file");
  EXPECT_ERROR(Error, JournalWriter{path}, "gpu: cannot create");
}

TEST_F(Journal, WritersDoNotInterleave) {
  {
    std::vector<std::jthread> writers(4);
    for (int index = 0; index < 4; ++index) {
      writers[index] = std::jthread([this, index] {
        JournalWriter writer(path);
        for (int at = 0; at < 100; ++at) writer.append(ok_trial(block(index * 100 + at), 1));
      });
    }
  }
  EXPECT_EQ(read().size(), 400U);
  EXPECT_TRUE(warnings.all.empty());
}

}  // namespace
}  // namespace varitune::test
