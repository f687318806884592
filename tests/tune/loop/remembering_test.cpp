// A variant that was once wrong stays so, for as long as its source, inputs and tolerance stand.
#include <cstdlib>

#include <varitune/lookup.hpp>

#include "core/store/merge.hpp"
#include "core/store/winners_text.hpp"
#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

using enum Status;

/// MODE 1 is by far the fastest. It is 1% off, and wrong altogether at an odd n or while $RACE is
/// set.
class Remembering : public OnEachDevice {
 protected:
  void TearDown() override { unsetenv("RACE"); }

  ProblemResult tune_at(int n, const std::string& cache = "cache", double rel = 0.1) {
    options.problems = {{{"n", n}}};
    options.cache_dir = at(cache);
    return tune(R"(
      extern "C" char* getenv(const char*) noexcept;
      __global__ void k(const float* in, float* out, int n, int mode) {
        for (volatile int spin = 0; spin < (mode == 1 ? 0 : 20000); spin = spin + 1) {}
        out[threadIdx.x] = in[threadIdx.x] * (mode != 1 ? 1 : n % 2 == 1 || getenv("RACE") ? 0 : 1.01f);
      })",
                fmt::format(R"(
      "problems": [{{"n": 8}}], "parameters": {{"MODE": [0, 1, 2]}}, "tolerance": {{"rel": {}}},
      "arguments": [{{"name": "in", "type": "float32", "shape": ["n"]}},
                    {{"name": "out", "type": "float32", "shape": ["n"], "role": "out"}},
                    {{"name": "n", "type": "int32", "value": "n"}},
                    {{"name": "mode", "type": "int32", "value": "MODE"}}],
      "launch": {{"block": ["n"], "grid": [1]}}, "reference": {{"parameters": {{}}}})",
                            rel));
  }

  Path at(const std::string& name) const { return scratch.path() / name; }
  bool serves_fastest(int n) const {
    return Lookup(at("k.json").string(), at("cache"))
               .find({"host"}, {{"n", n}})
               .parameters.at("MODE") == 1;
  }
  void merge(const std::string& other) const { merge_caches({at(other)}, at("cache"), {}); }
};

TEST_P(Remembering, ALuckyRunAcquitsNothingWithOrWithoutTheJournal) {
  setenv("RACE", "1", 1);
  ASSERT_TRUE(came_to(mode(tune_at(8), 1), wrong_result));
  unsetenv("RACE");
  options.fresh = true;
  EXPECT_TRUE(came_to(mode(tune_at(8), 1), wrong_result, {"did in an earlier run", "8 of 8"}));
  options.fresh = false;
  remove(at("cache/host/k.trials.jsonl"));
  options.only = {{"MODE", 2}};
  tune_at(8);
  options.only = {};
  EXPECT_TRUE(came_to(mode(tune_at(8), 1), wrong_result, {"winners file"}));
  EXPECT_FALSE(serves_fastest(8));
  EXPECT_TRUE(came_to(mode(tune_at(8, "cache", 0.2), 1), ok));
  EXPECT_TRUE(serves_fastest(8));
}

TEST_P(Remembering, AMergeKeepsWhatEitherSideFoundWrong) {
  tune_at(8, "even");
  tune_at(9, "odd");
  options.only = {{"MODE", 2}};
  tune_at(9, "unaware");
  for (const char* file : {"k.json", "k.trials.jsonl"}) {  // either is enough
    remove_all(at("cache")), remove_all(at("part"));
    merge("even");
    EXPECT_TRUE(serves_fastest(6));
    write_file(at("part/host") / file, read_file(at("odd/host") / file));
    merge("part");
    EXPECT_FALSE(serves_fastest(6)) << file;
    merge("unaware");
    EXPECT_FALSE(serves_fastest(6)) << file;
    EXPECT_TRUE(serves_fastest(8)) << file;
  }
}

TEST_P(Remembering, AWinnerOfALooserCheckIsNotServedOnceATighterOneRejectsIt) {
  for (const int n : {8, 16}) tune_at(n, "loose");
  merge("loose");
  ASSERT_TRUE(serves_fastest(16));
  EXPECT_TRUE(came_to(mode(tune_at(8, "cache", 1e-5), 1), wrong_result));
  for (int round = 0; round < 2; ++round) {
    EXPECT_FALSE(serves_fastest(8)) << round;
    EXPECT_FALSE(serves_fastest(16)) << round;
    merge("loose");
  }
}

TEST_P(Remembering, AWinnerThatAnotherCheckStruckIsNamedAndReturnsWithItsOwnCheck) {
  tune_at(16);
  std::string said;
  options.warning = [&](const std::string& text) { said += text; };
  tune_at(8, "cache", 1e-5);
  EXPECT_TRUE(mentions(said, {"MODE=1", "no longer the winner of {n=16}"}));
  ASSERT_FALSE(serves_fastest(16));
  tune_at(16);
  EXPECT_TRUE(serves_fastest(16));
}

TEST_P(Remembering, SpacesOfTheSameNameKeepTheirOwnWinners) {
  tune_at(8);
  scratch.write("k.cu", read_file(at("k.cu")) + "constexpr int edited = 1;");
  Tuner(at("k.json")).run(options);
  EXPECT_EQ(warnings.find("same name"), warnings.npos);
  scratch.write("other/k.cu", read_file(at("k.cu")) + "constexpr int other = 1;");
  Tuner(scratch.write("other/k.json", read_file(at("k.json")))).run(options);
  EXPECT_TRUE(mentions(warnings, {"different space or card with the same name: k.json"}));
  const auto both_are_served = [&] {
    for (const char* file : {"k.json", "other/k.json"}) {
      EXPECT_EQ(Lookup(at(file).string(), at("cache")).find({"host"}, {}).match, Match::exact)
          << file;
      EXPECT_EQ(
          test::tune({"export", "--format", "header", "--space", file}, scratch.path()).status, 0)
          << file;
    }
  };
  both_are_served();
  EXPECT_TRUE(Tuner(at("k.json")).run(options).at(0).best.value().resumed);
  both_are_served();

  ASSERT_EQ(test::tune({"merge", "cache", "--cache-dir", "joined"}, scratch.path()).status, 0);
  std::filesystem::remove_all(at("cache"));
  std::filesystem::rename(at("joined"), at("cache"));
  both_are_served();
}

TEST_P(Remembering, NamesakesAreToldApartInACacheThatLiesElsewhere) {
  tune_at(8);
  scratch.write("other/k.cu", read_file(at("k.cu")) + "constexpr int other = 1;");
  scratch.write("other/k.json", read_file(at("k.json")));
  const Scratch elsewhere;
  options.cache_dir = elsewhere.path() / "cache";
  for (const char* file : {"k.json", "other/k.json"}) Tuner(at(file)).run(options);
  for (const char* file : {"k.json", "other/k.json"})
    EXPECT_EQ(Lookup(at(file).string(), *options.cache_dir).find({"host"}, {}).match, Match::exact);
}

TEST_P(Remembering, ADisturbedResultIsMeasuredAgain) {
  tune_at(8);
  const Path path = at("cache/host/k.json");
  Winners winners = read_winners(path, {}).value();
  winners.results[0].warnings = {"the GPU's clocks were held down by heat"};
  write_winners(path, winners);
  tune_at(8);
  EXPECT_TRUE(read_winners(path, {})->results[0].warnings.empty());
}

TEST_P(Remembering, AWholeNumberKeepsTheKindThatTheSpaceGivesIt) {
  const auto tune_with = [&](const char* listed) {
    return tune("__global__ void k(float* out) { *out = 1 / SCALE + 1 / MODE; }",
                fmt::format(R"(
      "problems": [{{"SCALE": 2.0}}], "parameters": {{"MODE": [{}]}}, "defines": {{"SCALE": "SCALE"}},
      "arguments": [{{"name": "out", "type": "float32", "shape": [1], "role": "out"}}],
      "launch": {{"block": [1], "grid": [1]}}, "reference": {{"fills": {{"out": {{"constant": 1}}}}}})",
                            listed));
  };
  options.problems = {{{"SCALE", 2}}};
  EXPECT_TRUE(came_to(mode(tune_with("2"), 2), wrong_result, {"is 0.5"}));
  EXPECT_TRUE(came_to(mode(tune_with("2.0"), 2), ok));
  EXPECT_TRUE(tune_with("2.0").best.value().resumed);
}

INSTANTIATE_TEST_SUITE_P(Host, Remembering, ::testing::Values("host"));

}  // namespace
}  // namespace varitune::test
