// Troubles of the machine are not held against a variant. The driver is idle_driver.cpp.
#include <nlohmann/json.hpp>
#include <thread>

#include "core/store/winners.hpp"
#include "core/support/json.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

struct MachineFaults : ::testing::Test {
  MachineFaults() {
    scratch.write("k.json", R"({
      "kernel": {"code": "extern \"C\" __global__ void k() {}", "entry": "k"},
      "launch": {"block": [1], "grid": [1]}, "reference": "none"})");
  }

  const Finished& tune_idle(Environment variables, const std::string& flag = "--fresh") {
    variables["LD_LIBRARY_PATH"] = VARITUNE_IDLE_DRIVER;
    return last = tune({"--space", "k.json", "--device", "0", "--json", flag}, scratch.path(),
                       variables);
  }

  /// The one trial of a run.
  Json trial(const Environment& variables, const std::string& flag = "--fresh") {
    tune_idle(variables, flag);
    return Json::parse(last.out).at("results").at(0).at("trials").at(0);
  }

  Result stored() const {
    return read_winners(scratch.path() / "cache/idle/k.json", {})->results.at(0);
  }

  Scratch scratch;
  Finished last;
};

TEST_F(MachineFaults, AWatchdogOrBadMemoryCostsNoWinnerAndIsTriedAgain) {
  ASSERT_EQ(trial({}).at("status"), "ok");
  for (const auto& [code, status] : Environment{{"702", "timeout"}, {"214", "fault"}}) {
    EXPECT_EQ(trial({{"FAILURE", code}}).at("status"), status);
    EXPECT_EQ(stored().ranking.size(), 1);
    EXPECT_TRUE(stored().incorrect.empty());
    EXPECT_EQ(trial({}, "--seed=0").at("status"), "ok");
  }
  EXPECT_EQ(trial({{"FAILURE", "700"}}).at("status"), "fault");  // an illegal address
  EXPECT_EQ(stored().incorrect.size(), 1);
  EXPECT_EQ(trial({}).at("status"), "fault");
}

TEST_F(MachineFaults, TheSanitizersOwnFailureIsNoFinding) {
  const Path tool = scratch.write("toolkit/bin/compute-sanitizer", R"(#!/bin/bash
    echo "========= $FINDING" >"$4"
    "${@: -1}"
    exit 77)");
  permissions(tool, std::filesystem::perms::owner_all);
  const auto sanitized = [&](const char* finding) {
    return trial({{"CUDA_HOME", scratch.path() / "toolkit"}, {"FINDING", finding}}, "--sanitize");
  };
  EXPECT_EQ(sanitized("Internal Sanitizer Error: Unable to allocate").at("status"), "ok");
  EXPECT_TRUE(mentions(last.err, {"could not run", "Unable to allocate"}));
  EXPECT_FALSE(stored().sanitized);
  EXPECT_EQ(sanitized("Invalid __global__ read of size 4").at("status"), "fault");
}

TEST_F(MachineFaults, AToolkitThatDoesNotSuitTheCardOrItsDriverIsNamedWithTheRemedy) {
  EXPECT_EQ(tune_idle({{"MAJOR", "3"}}).status, 1);
  EXPECT_TRUE(mentions(last.err, {"does not compile for sm_30", "CUDA_HOME to an older toolkit"}));
  EXPECT_EQ(tune_idle({{"LOAD_FAILURE", "200"}}).status, 1);  // an invalid image
  EXPECT_TRUE(mentions(last.err, {"driver is for CUDA 12.4", "CUDA_HOME to a toolkit of CUDA 12"}));
}

TEST_F(MachineFaults, WhatDisturbsTheTimesIsSaidAndStored) {
  const std::map<std::string, std::vector<std::string>> causes{
      {"BUSY_MIG", {"heat", "3 processes", "2 graphics programs"}},
      {"MPS", {"through MPS"}},
      {"CUDA_LAUNCH_BLOCKING", {"CUDA_LAUNCH_BLOCKING was set"}}};
  for (const auto& [variable, words] : causes) {
    EXPECT_TRUE(mentions(tune_idle({{variable, "1"}}).err, words));
    EXPECT_EQ(stored().warnings.size(), words.size());
  }
  tune_idle({{"CUDA_LAUNCH_BLOCKING", "0"}});
  EXPECT_TRUE(stored().warnings.empty());
}

TEST_F(MachineFaults, FinalistsWithLargeScratchAreNotAllLoadedTogether) {
  scratch.write("k.json", R"({
    "kernel": {"code": "extern \"C\" __global__ void k() {}", "entry": "k"}, "parameters": {"B": [1, 2, 3, 4]},
    "arguments": [{"name": "work", "type": "uint8", "shape": ["400 * 2**20"], "role": "scratch"}],
    "launch": [{"clear": ["work"]}, {"block": ["B"], "grid": [1], "arguments": []}], "reference": "none"})");
  EXPECT_EQ(tune_idle({}).status, 0) << last.err;
  EXPECT_EQ(last.err.find("failed"), last.err.npos) << last.err;
}

TEST_F(MachineFaults, AnotherModelOfTheSameNameIsToldApart) {
  tune_idle({{"SM_COUNT", "4"}});
  const auto match_on = [&](const char* count) {
    return tune({"lookup", "--space", "k.json", "--device", "0"}, scratch.path(),
                {{"LD_LIBRARY_PATH", VARITUNE_IDLE_DRIVER}, {"SM_COUNT", count}})
        .out;
  };
  EXPECT_TRUE(mentions(match_on("4"), {"exact"}));
  EXPECT_TRUE(mentions(match_on("16"), {"similar_device"}));
  EXPECT_TRUE(mentions(tune_idle({{"SM_COUNT", "16"}}).err, {"4 multiprocessors", "namesakes"}));
  EXPECT_TRUE(mentions(match_on("4"), {"exact"}));
  EXPECT_TRUE(mentions(match_on("16"), {"exact"}));
}

TEST_F(MachineFaults, AWaitForTheCardIsPointedOutAndSpendsNoBudget) {
  std::optional<FileLock> held(std::in_place,
                               "/tmp/varitune-GPU-00000000-0000-0000-0000-000000000007.lock");
  const std::jthread other_run([&] {
    std::this_thread::sleep_for(std::chrono::seconds(8));
    held.reset();
  });
  EXPECT_TRUE(mentions(tune_idle({{"CARD", "7"}}).err, {"waits its turn"}));
  EXPECT_LT(read_journal(scratch.path() / "cache/idle/k.trials.jsonl", {}).at(0).seconds, 6);
}

TEST_F(MachineFaults, ACardInExclusiveModeIsNamedAsSuch) {
  EXPECT_EQ(tune_idle({{"OPEN_FAILURE", "46"}}).status, 1);
  EXPECT_TRUE(mentions(last.err, {"exclusive-process mode"}));
}

TEST_F(MachineFaults, ABrokenDriverIsNotTakenForAMachineWithoutCards) {
  const auto started = [&](const char* code) {
    return tune({"--space", "k.json"}, scratch.path(),
                {{"LD_LIBRARY_PATH", VARITUNE_IDLE_DRIVER}, {"INIT_FAILURE", code}});
  };
  EXPECT_EQ(started("100").status, 0);  // no device
  const Finished mismatch = started("803");
  EXPECT_EQ(mismatch.status, 3);
  EXPECT_TRUE(mentions(mismatch.err, {"error 803", "--device host"}));
}

}  // namespace
}  // namespace varitune::test
