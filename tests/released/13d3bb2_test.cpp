// The files in 13d3bb2/ are as that release made them: on `host`, by importing recorded.csv, and on
// an H100. Where a test fails, mend the code and not the file.
#include <nlohmann/json.hpp>

#include <varitune/lookup.hpp>

#include "core/space/reader.hpp"
#include "core/store/explanations.hpp"
#include "core/store/journal_line.hpp"
#include "core/store/winners.hpp"
#include "core/support/text.hpp"
#include "core/variant/instance.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

constexpr std::string_view twice_fingerprint = "94361fbe36aa647acc12e7ac95a54583";

Path stored(const Path& name) { return source_dir() / "tests/released/13d3bb2" / name; }

void unexpected_warning(const std::string& warning) { ADD_FAILURE() << warning; }

Winners stored_winners(const Path& name) {
  return read_winners(stored("cache" / name), unexpected_warning).value();
}

std::vector<Json> lines_of(const Path& file) {
  std::vector<Json> lines;
  if (!exists(file)) return lines;
  const std::string text = read_file(file);
  for (const std::string_view line : split(trim(text), '\n')) lines.push_back(Json::parse(line));
  return lines;
}

/// Expects each value of `before` at the same place in `now`, which may have gained others.
void expect_kept(Json before, const Json& now) {
  before.erase("format");
  const Json kept = now.flatten(), wanted = before.flatten();
  for (const auto& [place, value] : wanted.items()) {
    EXPECT_EQ(kept.value(place, Json()), value) << place;
  }
}

TEST(Release13d3bb2, FingerprintsAreUnchanged) {
  for (const char* space : {"twice.json", "ranged.json"}) {
    EXPECT_EQ(source_fingerprint(make_bundle(read_space(stored(space)))), twice_fingerprint);
  }
}

TEST(Release13d3bb2, JournalsOpenWhole) {
  std::size_t trials = 0;
  for (const CacheEntry& entry : list_caches({stored("cache")})) {
    const std::vector<Json> lines = lines_of(entry.journal);
    std::size_t at = 0;
    scan_journal(entry.journal, unexpected_warning, [&](const Trial& trial) {
      expect_kept(lines.at(at++), Json::parse(format_line(trial)));
    });
    trials += at;
  }
  EXPECT_EQ(trials, 37);
}

TEST(Release13d3bb2, ExplanationsOpenWhole) {
  std::size_t explanations = 0;
  for (const CacheEntry& entry : list_caches({stored("cache")})) {
    const std::vector<Json> lines = lines_of(entry.explanations);
    const auto read = read_explanations(entry, unexpected_warning);
    ASSERT_EQ(read.size(), lines.size());
    for (std::size_t i = 0; i < read.size(); ++i, ++explanations) {
      Json now = read[i].explanation;
      now["context"] = read[i].context;
      now["finished"] = read[i].finished;
      expect_kept(lines[i], now);
    }
  }
  EXPECT_EQ(explanations, 2);
}

TEST(Release13d3bb2, WinnersKeepTheirNeedsAndFailures) {
  const Result result = stored_winners("host/twice.json").results.at(0);
  EXPECT_EQ(result.fingerprint, twice_fingerprint);
  EXPECT_EQ(result.check, "7b3bf3fc5cfb06c183ad5f0b2db4da9f");
  ASSERT_EQ(result.ranking.size(), 2);
  EXPECT_EQ(result.ranking[1].parameters, (Configuration{{"BLOCK", 64}, {"ITEMS", 4}}));
  EXPECT_EQ(result.ranking[1].needs.describe(), std::vector<std::string>{"4 divides n"});
  EXPECT_EQ(result.baseline.value().timing.time_us, 21.977);
  ASSERT_EQ(result.incorrect.size(), 1);
  EXPECT_EQ(result.incorrect[0], (Configuration{{"BLOCK", 64}, {"ITEMS", 3}}));
}

TEST(Release13d3bb2, WinnersOfAGpuOpenWhole) {
  const Path name = "nvidia-h100-80gb-hbm3/swap_rg.json";
  const Winners winners = stored_winners(name);
  const Json file = Json::parse(read_file(stored("cache" / name)));
  EXPECT_EQ(winners.device.name, "NVIDIA H100 80GB HBM3");
  ASSERT_EQ(winners.results.size(), 2);
  for (std::size_t i = 0; i < 2; ++i) {
    const Json& ranking = file.at("results").at(i).at("ranking");
    ASSERT_EQ(winners.results[i].ranking.size(), ranking.size());
    for (std::size_t k = 0; k < ranking.size(); ++k) {
      const Finalist& finalist = winners.results[i].ranking[k];
      EXPECT_EQ(Json(finalist.parameters), ranking[k].at("parameters"));
      EXPECT_EQ(Json(finalist.timing.time_us), ranking[k].at("time_us"));
      EXPECT_EQ(Json(finalist.resources.registers), ranking[k].at("registers"));
      expect_kept(ranking[k].at("needs"), finalist.needs);
    }
  }
}

TEST(Release13d3bb2, ARuleOpensWhole) {
  const Rule rule = stored_winners("host/ranged.json").rules.at(0);
  const Json file = Json::parse(read_file(stored("cache/host/ranged.json")));
  EXPECT_EQ(rule.result.ranking.size(), 3);
  EXPECT_EQ(rule.extents.size(), 1);
  EXPECT_EQ(rule.expected_share, 0.701);
  EXPECT_EQ(rule.sizes, 6);
  EXPECT_EQ(Json(rule.tree), file.at("rules").at(0).at("tree"));
}

TEST(Release13d3bb2, ImportedResultsOpenWhole) {
  const Winners winners = stored_winners("nvidia-a100-sxm4-80gb/twice.json");
  EXPECT_EQ(winners.device.arch, 80);
  const Result& result = winners.results.at(0);
  EXPECT_EQ(result.fingerprint, twice_fingerprint);
  EXPECT_FALSE(result.validated);
  ASSERT_EQ(result.ranking.size(), 2);
  EXPECT_EQ(result.ranking[0].parameters, (Configuration{{"BLOCK", 64}, {"ITEMS", 4}}));
  EXPECT_EQ(result.ranking[0].timing.time_us, 2.25);
}

TEST(Release13d3bb2, AWinnerServesItsOwnProblem) {
  const Choice choice =
      Lookup(stored("twice.json").string(), stored("cache")).find({"host"}, {{"n", 4096}});
  EXPECT_EQ(choice.parameters, (Configuration{{"BLOCK", 64}, {"ITEMS", 1}}));
  EXPECT_EQ(choice.match, Match::exact);
  EXPECT_EQ(choice.stale, false);
}

TEST(Release13d3bb2, TheNextRunGivesItsFinalistsTheNewCheckWithoutASearch) {
  const Scratch scratch;
  std::filesystem::copy(stored(""), scratch.path(), std::filesystem::copy_options::recursive);
  const auto nearby = [&] {
    return Lookup((scratch.path() / "twice.json").string(), scratch.path() / "cache")
        .find({"host"}, {{"n", 4099}});
  };
  EXPECT_FALSE(nearby().checked);
  const Finished done =
      tune({"--space", "twice.json", "--device", "host", "--json"}, scratch.path());
  ASSERT_EQ(done.status, 0) << done.err;
  EXPECT_TRUE(nearby().checked);
  const Result result =
      read_winners(scratch.path() / "cache/host/twice.json", {}).value().results.at(0);
  EXPECT_EQ(result.check_level, CheckLevel::hazards);
  // Trials are resumed only under the compiler that measured them.
  if (result.compiler != stored_winners("host/twice.json").results.at(0).compiler) return;
  const Json printed = Json::parse(done.out);
  for (const Json& trial : printed["results"][0]["trials"]) EXPECT_TRUE(trial["resumed"]) << trial;
}

TEST(Release13d3bb2, AReportOfTheSameFilesHasTheSameMeasurements) {
  const Scratch scratch;
  std::filesystem::copy(stored(""), scratch.path(), std::filesystem::copy_options::recursive);
  const Finished done =
      tune({"report", "--cache-dir", "cache", "--space", "twice.json", "--out", "now.json"},
           scratch.path());
  ASSERT_EQ(done.status, 0) << done.err;
  const Json before = Json::parse(read_file(stored("report.json"))).flatten();
  const Json now = Json::parse(read_file(scratch.path() / "now.json")).flatten();
  std::size_t compared = 0;
  for (const auto& [place, value] : before.items()) {
    const bool is_measurement = place.ends_with("_us") || place.ends_with("/trials") ||
                                place.find("/parameters/") != std::string::npos;
    if (!is_measurement) continue;
    EXPECT_EQ(now.value(place, Json()), value) << place;
    ++compared;
  }
  EXPECT_GE(compared, 50);
}

}  // namespace
}  // namespace varitune::test
