#include <nlohmann/json.hpp>

#include "core/support/json.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

class TuneCommand : public ::testing::Test {
 protected:
  TuneCommand() {
    scratch.write("k.cu", R"(
      __global__ void k(int* out, int n, int mode) {
        for (int i = 0; i < n; ++i) out[i] = mode == 1;
      })");
    scratch.write("k.json", R"({
      "kernel": {"source": "k.cu", "entry": "k"},
      "problems": [{"n": [5, 100000000]}], "parameters": {"MODE": [0, 1, 2]},
      "arguments": [{"name": "out", "type": "int32", "shape": ["n"], "role": "out"},
                    {"name": "n", "type": "int32", "value": "n"},
                    {"name": "mode", "type": "int32", "value": "MODE"}],
      "launch": {"block": [1], "grid": [1]}, "reference": {"parameters": {}}})");
  }

  Finished on_host(std::vector<std::string> flags) const {
    flags.insert(flags.end(), {"--space", "k.json", "--device", "host"});
    return tune(flags, scratch.path());
  }

  Scratch scratch;
};

TEST_F(TuneCommand, PrintsATableThatLabelsCpuTimes) {
  const Finished run = on_host({"--report", "k.md"});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_TRUE(mentions(run.out, {"k on host (CPU times", "n=5", "2 ok, 1 wrong_result", "×",
                                 "skipped", "cache/host/k.json", "k.md"}));
  EXPECT_TRUE(mentions(run.err, {"skipped n=100000000", "(CPU)"}));
  EXPECT_EQ(run.err.find('\x1b'), std::string::npos);
  EXPECT_TRUE(exists(scratch.path() / "k.md"));
}

TEST_F(TuneCommand, JsonIsOneDocumentWithTheDocumentedKeys) {
  const Json results = Json::parse(on_host({"--json", "--jobs", "1"}).out).at("results");
  ASSERT_EQ(results.size(), 2U);
  const Json& tuned = results[0];
  EXPECT_EQ(tuned.at("device").at("name"), "host");
  EXPECT_EQ(tuned.at("problem"), (Json{{"n", 5}}));
  EXPECT_EQ(tuned.at("skipped"), false);
  EXPECT_EQ(tuned.at("best").at("validated"), true);
  EXPECT_GT(tuned.at("best").at("time_us"), 0);
  const Json& wrong = tuned.at("trials").at(1);
  EXPECT_EQ(wrong.at("parameters"), (Json{{"MODE", 1}}));
  EXPECT_EQ(wrong.at("status"), "wrong_result");
  EXPECT_EQ(wrong.at("time_us"), nullptr);
  EXPECT_EQ(wrong.at("resumed"), false);
  EXPECT_TRUE(mentions(wrong.at("message"), {"'out'"}));
  EXPECT_EQ(results[1].at("skipped"), true);
  EXPECT_EQ(results[1].at("best"), nullptr);
}

TEST_F(TuneCommand, ExitStatuses) {
  const auto expect = [](const Finished& run, int status, const std::string& words) {
    EXPECT_EQ(run.status, status) << run.err;
    EXPECT_TRUE(mentions(run.err, {words}));
  };
  expect(on_host({"--only", "MODE=1"}), 1, "5 of 5 elements are wrong");
  expect(on_host({"--problem", "n=100000000"}), 1, "every problem was skipped");
  expect(on_host({"--problem", "m=1"}), 2, "'m'");
  expect(on_host({"--only", "MODE"}), 2, "--only");
  expect(on_host({"--budget", "0"}), 2, "budget");
  expect(on_host({"--budget", "soon"}), 2, "--budget");
  expect(on_host({"--report", "k.pdf"}), 2, "k.pdf");
  expect(tune({}, scratch.path()), 2, "--space");
  expect(tune({"--space", "missing.json"}, scratch.path()), 2, "missing.json");
  expect(tune({"--space", "k.json", "--device", "99"}, scratch.path()), 3, "99");
  expect(
      tune({"--space", "k.json", "--device", "0"}, scratch.path(), {{"CUDA_VISIBLE_DEVICES", ""}}),
      3, "host");
}

TEST_F(TuneCommand, FallsBackOnTheCpuWithANotice) {
  const Finished run = tune({"--space", "k.json"}, scratch.path(),
                            {{"CUDA_VISIBLE_DEVICES", ""}, {"VARITUNE_CACHE", "kept"}});
  EXPECT_TRUE(mentions(run.err, {"no GPU"}));
  EXPECT_TRUE(exists(scratch.path() / "kept/host/k.json"));
}

TEST_F(TuneCommand, ShowsACompileErrorOnce) {
  scratch.write("k.cu", "\n__global__ void k(int* out, int n, int mode) { *out = undeclared; }");
  const Finished run = on_host({});
  EXPECT_EQ(run.status, 1);
  EXPECT_TRUE(mentions(run.err, {"k.cu:2"}));
  EXPECT_EQ(run.err.find("was not declared"), run.err.rfind("was not declared")) << run.err;
}

TEST_F(TuneCommand, NamesAParameterWhoseMacroBreaksTheSource) {
  scratch.write("k.cu", "template <int MODE> struct S {};\n__global__ void k(int*, int, int) {}");
  EXPECT_TRUE(mentions(on_host({}).err, {"the parameter MODE is a macro", "\"define\": false"}));
}

TEST_F(TuneCommand, AMisspeltEntryIsBadInput) {
  scratch.write("k.cu", "__global__ void other(int*, int, int) {}");
  for (const Finished& run : {on_host({}), tune({"check", "--space", "k.json"}, scratch.path())}) {
    EXPECT_EQ(run.status, 2);
    EXPECT_TRUE(mentions(run.err, {"k.json", "k.cu", "cannot find the kernel 'k'"}));
  }
}

TEST_F(TuneCommand, HelpHasExamplesAndDevicesListsTheCpu) {
  EXPECT_TRUE(mentions(tune({"--help"}, scratch.path()).out,
                       {"Examples", "tune --space patch_l1.json --device 0"}));
  EXPECT_EQ(
      Json::parse(tune({"devices", "--json"}, scratch.path()).out).at("devices").back().at("id"),
      "host");
}

TEST_F(TuneCommand, GpuWinnerIsStoredFoundAndNotMeasuredAgain) {
  REQUIRE_GPU();
  const std::vector<std::string> flags{"--space",
                                       "patch_l1.json",
                                       "--device",
                                       "0",
                                       "--json",
                                       "--problem",
                                       "width=320,height=240,REPEAT=10"};
  std::vector<std::string> tuning = flags;
  tuning.insert(tuning.end(), {"--budget", "12"});
  const Json best = Json::parse(tune(tuning, scratch.path()).out).at("results").at(0).at("best");
  const Json again = Json::parse(tune(tuning, scratch.path()).out).at("results").at(0);
  EXPECT_EQ(again.at("best").at("time_us"), best.at("time_us"));
  for (const Json& trial : again.at("trials")) EXPECT_EQ(trial.at("resumed"), true);

  std::vector<std::string> lookup = flags;
  lookup.insert(lookup.begin(), "lookup");
  const Json found = Json::parse(tune(lookup, scratch.path()).out);
  EXPECT_EQ(found.at("match"), "exact");
  EXPECT_EQ(found.at("parameters").get<Values>(), best.at("parameters").get<Values>());
}

}  // namespace
}  // namespace varitune::test
