#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include <varitune/error.hpp>
#include "core/store/explanations.hpp"
#include "testing/testing.hpp"
#include "tools/formats/load_space.hpp"
#include "tune/explain/profiling.hpp"
#include "tune/explain/quoting.hpp"
#include "tune/session/session.hpp"

namespace varitune {
namespace {

struct ExplainCommand : ::testing::Test {
  ExplainCommand() {
    scratch.write("k.cu", R"(__global__ void k(const float* in, float* out, int n) {
  __shared__ float tile[32][32 + PAD];
  const int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += ROWS) tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += ROWS) out[(left + y) * n + top + x] = tile[x][y] + (PAD == 2);
})");
    scratch.write("k.json", R"({"kernel": {"source": "k.cu", "entry": "k"},
      "problems": [{"n": 64}], "parameters": {"PAD": [0, 1, 2], "ROWS": [8, 4]},
      "arguments": [{"name": "in", "type": "float32", "shape": ["n", "n"]},
                    {"name": "out", "type": "float32", "shape": ["n", "n"], "role": "out"},
                    {"name": "n", "type": "int32", "value": "n"}],
      "launch": {"block": [32, "ROWS"], "grid": ["n // 32", "n // 32"]},
      "metrics": {"bytes": "8 * n * n"}, "reference": {"parameters": {"PAD": 0}}})");
  }

  test::Finished run(std::vector<std::string> words) const {
    words.insert(words.end(), {"--space", "k.json", "--cache-dir", "cache", "--json"});
    return test::tune(words, scratch.path());
  }

  Json answer(const std::vector<std::string>& words) const {
    const test::Finished done = run(words);
    EXPECT_EQ(done.status, 0) << done.err;
    return Json::parse(done.out);
  }

  Json reported(const char* key) const {
    return answer({"report"}).at("/devices/0/spaces/0/problems/0"_json_pointer).at(key);
  }

  test::Scratch scratch;
};

TEST_F(ExplainCommand, TunesWhatIsMissingTriesTheVariantsBetweenAndStoresItsAnswer) {
  const Json said = answer({"explain", "--device", "host", "--only", "PAD=1,ROWS=4"});
  EXPECT_TRUE(
      compares(said.get<Explanation>(), {{"PAD", 1}, {"ROWS", 4}}, {{"PAD", 0}, {"ROWS", 8}}));
  EXPECT_GE(said["ratio"], 1);
  EXPECT_EQ(said["counters"], false);
  EXPECT_EQ(read_journal(scratch.path() / "cache/host/k.trials.jsonl", {}).size(), 4U);
  ASSERT_EQ(reported("explanations").size(), 1U);
  EXPECT_EQ(reported("explanations")[0]["causes"], said["causes"]);

  answer({"explain", "--device", "host", "--against", "PAD=1,ROWS=4", "--only", "PAD=0,ROWS=8"});
  EXPECT_EQ(reported("explanations").size(), 1U) << "it is the same pair";
}

TEST_F(ExplainCommand, ExplainsOneVariantAloneAndReportsIt) {
  const Json said = answer({"explain", "--device", "host", "--only", "PAD=1,ROWS=4", "--alone"});
  EXPECT_TRUE(said.at("faster").is_null());
  EXPECT_EQ(said["slower"]["parameters"], Json({{"PAD", 1}, {"ROWS", 4}}));
  const Json twice = answer(
      {"explain", "--device", "host", "--only", "PAD=1,ROWS=4", "--against", "ROWS=4,PAD=1"});
  EXPECT_TRUE(twice.at("faster").is_null());
  ASSERT_EQ(reported("explanations").size(), 1U);
  EXPECT_TRUE(reported("explanations")[0].get<Explanation>().alone);
  EXPECT_EQ(run({"explain", "--device", "host", "--alone", "--against", "PAD=1"}).status, 2);
}

TEST_F(ExplainCommand, TimesTheRewritesThatTheDeviceCanRun) {
  const Card card = select_cards("host").front();
  const Instance instance(std::make_shared<const Bundle>(
                              make_bundle(load_space((scratch.path() / "k.json").string(), {}))),
                          {{"n", 64}}, card.info);
  const std::atomic<bool> abandon = false;
  ProfilingRun profiling(instance, card, worker_settings(settled({}), {}), abandon, {});
  const auto timed =
      profiling.try_rewrites(instance.baseline(), "", {{.pad = 4}, {.constants = 1}});
  ASSERT_EQ(timed.size(), 1) << "`host` has no PTX to pad";
  EXPECT_EQ(timed[0].change, with_rewrites({}, {{.constants = 1}}));
  EXPECT_GT(timed[0].gain, 0);
  EXPECT_TRUE(profiling.try_rewrites(instance.baseline(), "other", {{.constants = 1}}).empty());
}

TEST_F(ExplainCommand, RewritesJustTheNamedKernelOfAPipeline) {
  const Path file = scratch.write("two.json", R"({
    "kernel": {"code": "__global__ void a(int* x, int n) { *x = n; } __global__ void b(int* x, int n) { *x += n; }"},
    "arguments": [{"name": "x", "type": "int32", "shape": [1], "role": "out"},
                  {"name": "n", "type": "int32", "value": 3}],
    "launch": [{"entry": "a", "block": [1], "grid": [1]}, {"entry": "b", "block": [1], "grid": [1]}],
    "reference": "none"})");
  const Card card = select_cards("host").front();
  const Instance instance(
      std::make_shared<const Bundle>(make_bundle(load_space(file.string(), {}))), {}, card.info);
  const std::atomic<bool> abandon = false;
  ProfilingRun profiling(instance, card, worker_settings(settled({}), {}), abandon, {});
  EXPECT_TRUE(profiling.try_rewrites({}, "", {{.constants = 1}}).empty());
  EXPECT_EQ(profiling.try_rewrites({}, "b", {{.constants = 1}}).at(0).change,
            with_rewrites({}, {{}, {.constants = 1}}));
}

TEST_F(ExplainCommand, ACauseInTheLaunchNamesTheLineOfTheSpace) {
  const auto bundle = std::make_shared<const Bundle>(
      make_bundle(load_space((scratch.path() / "k.json").string(), {})));
  const Instance instance(bundle, {{"n", 64}}, {});
  Explanation explanation{.causes = {{.cause = "too_few_blocks"}, {.cause = "barriers"}}};
  explanation.slower.parameters = instance.baseline();
  quote_lines(explanation, instance);
  const Explanation::Line& line = explanation.causes[0].lines.at(0);
  EXPECT_EQ(std::tie(line.file, line.line, line.text),
            std::tuple("k.json", 6, "grid: [n // 32, n // 32]"));
  EXPECT_TRUE(explanation.causes[1].lines.empty());
}

TEST_F(ExplainCommand, RefusesWhatHasNoValidVariant) {
  const test::Finished misspelt = run({"explain", "--device", "host", "--against", "PADD=1"});
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_TRUE(test::mentions(misspelt.err, {"PADD", "did you mean 'PAD'"}));
  const test::Finished wrong = run({"explain", "--device", "host", "--only", "PAD=2,ROWS=8"});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_TRUE(test::mentions(wrong.err, {"no valid variant with PAD=2", "wrong_result"}));
}

TEST_F(ExplainCommand, NamesTheCauseItsLineAndTheParameterOnGpu) {
  REQUIRE_GPU();
  const Json said = answer({"explain", "--problem", "n=4096", "--only", "PAD=1,ROWS=4"});
  if (said["counters"] == false) GTEST_SKIP() << "no counters: this user may not read them";
  EXPECT_EQ(said["/causes/0/cause"_json_pointer], "bank_conflicts");
  EXPECT_EQ(said["/causes/0/lines/0/line"_json_pointer], 6);
  EXPECT_TRUE(test::mentions(said["/causes/0/lines/0/text"_json_pointer], {"tile[x][y]"}));
  EXPECT_TRUE(test::mentions(said["/experiments/0/text"_json_pointer], {"PAD=1 alone recovers"}));
  EXPECT_TRUE(test::mentions(said["/causes/0/tried/0/text"_json_pointer], {"padded", "recovers"}));
  EXPECT_GT(reported("winner")["measurements"].value("instructions", 0.0), 1e6);

  const Json plain =
      answer({"explain", "--problem", "n=4096", "--only", "PAD=1,ROWS=4", "--no-counters"});
  EXPECT_EQ(plain["/causes/0/cause"_json_pointer], "unknown");
  EXPECT_EQ(plain["/experiments/0/change"_json_pointer], Json({{"PAD", 1}}));
  EXPECT_EQ(reported("explanations")[0]["counters"], true) << "the better answer stays";
}

TEST_F(ExplainCommand, AReportExplainsOnceOnGpu) {
  REQUIRE_GPU();
  answer({"--problem", "n=4096", "--report", "report.md"});
  ASSERT_GE(reported("explanations").size(), 1U);
  EXPECT_EQ(reported("explanations")[0]["slower"]["parameters"],
            reported("baseline")["parameters"]);
  const Json before = reported("explanations");
  answer({"--problem", "n=4096", "--report", "report.md"});
  EXPECT_EQ(reported("explanations"), before);
}

struct StoredExplanations : ::testing::Test {
  static StoredExplanation sample(int pad, std::int64_t finished, bool counters = true) {
    return {"context",
            finished,
            {.slower = {{{"PAD", 0}}, {3}},
             .faster = {{{"PAD", pad}}, {2}},
             .counters = counters,
             .causes = {{.cause = "barriers", .lines = {{"k.cu", 7}}}}}};
  }

  test::Scratch scratch;
  CacheEntry ours = cache_entry(scratch.path() / "ours", "card", "k");
  CacheEntry theirs = cache_entry(scratch.path() / "theirs", "card", "k");
};

TEST_F(StoredExplanations, MergeToTheLatestOfEachPairWithCounters) {
  store_explanations(ours, std::array{sample(1, 5), sample(2, 5)});
  store_explanations(theirs, std::array{sample(1, 9), sample(2, 9, false), sample(3, 1)});
  merge_explanations(theirs, ours, {});
  std::vector<std::int64_t> dates;
  for (const StoredExplanation& each : read_explanations(ours, {})) dates.push_back(each.finished);
  EXPECT_EQ(dates, (std::vector<std::int64_t>{9, 5, 1}));
  EXPECT_EQ(read_explanations(ours, {})[0].explanation.causes.at(0).lines.at(0).line, 7);
}

TEST_F(StoredExplanations, KeepADamagedLineAndRefuseANewerFormat) {
  write_file(ours.explanations, "{\"format\":1,\"cont\n");
  store_explanations(ours, std::array{sample(1, 5)});
  std::string warning;
  EXPECT_EQ(read_explanations(ours, [&](const std::string& text) { warning = text; }).size(), 1U);
  EXPECT_TRUE(test::mentions(warning, {"k.explanations.jsonl:", "damaged"}));
  EXPECT_TRUE(test::mentions(read_file(ours.explanations), {"\"cont\n"}));

  write_file(ours.explanations, R"({"format":3})");
  EXPECT_ERROR(InputError, store_explanations(ours, std::array{sample(1, 5)}), "format 3 is newer");
  EXPECT_EQ(read_file(ours.explanations), R"({"format":3})");
}

}  // namespace
}  // namespace varitune
