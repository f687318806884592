#include "core/store/winners.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <thread>

#include <varitune/error.hpp>

#include "core/store/cache.hpp"
#include "core/store/samples.hpp"
#include "core/store/serialise.hpp"
#include "core/store/winners_text.hpp"
#include "core/variant/bundle.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

namespace fs = std::filesystem;

Finalist random_finalist(Random& random) {
  return {random_values(random), rounded(random_timing(random)), random_resources(random)};
}

Result random_result(Random& random) {
  Result result{random_values(random), random_text(random), random_text(random),
                random_text(random), random.below(2) == 0};
  for (auto left = random.below(3); left > 0; --left) {
    result.ranking.push_back(random_finalist(random));
    result.failed.push_back(random_values(random));
    result.incorrect.push_back(random_values(random));
    result.warnings.push_back(random_text(random));
  }
  if (random.below(2) == 0) result.baseline = random_finalist(random);
  result.trials = random.next();
  result.space_size = random.unit() * 1e20;
  result.copy_gb_per_s = static_cast<double>(random.below(3000));
  result.finished = static_cast<std::int64_t>(random.below(1ULL << 50));
  return result;
}

auto plain_fields(const Result& r) {
  return std::tie(r.problem, r.context, r.fingerprint, r.compiler, r.validated, r.failed,
                  r.incorrect, r.trials, r.space_size, r.copy_gb_per_s, r.warnings, r.finished);
}

struct WinnersFile : ::testing::Test {
  Scratch scratch;
  Path cache = scratch.path() / "cache";
  Path path = winners_path(cache, sample_device(), "scale");
  Warnings warnings;

  std::optional<Winners> read() { return read_winners(path, warnings.take()); }
  static Result result(int n, double time_us = 1) {
    Trial trial = ok_trial(block(32), time_us);
    trial.problem = {{"n", n}};
    return won_by(trial);
  }
};

TEST_F(WinnersFile, RandomResultsComeBack) {
  Random random(3);
  Winners written{sample_device(), sample_space(), "f"};
  for (int round = 0; round < 100; ++round) {
    const Result want = random_result(random);
    written.results = {want};
    const Winners got = std::get<Winners>(parse_winners(format_winners(written), path));
    EXPECT_EQ(got.device, written.device);
    const Result& back = got.results.at(0);
    EXPECT_EQ(plain_fields(back), plain_fields(want));
    EXPECT_EQ(dump(back.ranking), dump(want.ranking));
    ASSERT_EQ(back.baseline.has_value(), want.baseline.has_value());
    EXPECT_EQ(dump(back.baseline.value_or(Finalist{})), dump(want.baseline.value_or(Finalist{})));
    EXPECT_EQ(format_winners(got), format_winners(written));
  }
}

TEST_F(WinnersFile, AnUpdateKeepsTheOtherProblemsSortedAndLeavesTwoFiles) {
  EXPECT_FALSE(read());
  for (const int n : {1000, 64, 320}) store(cache, result(n));
  update_winners(cache, sample_device(), sample_space(), {{"n", 64}}, {}, [](const Result* stored) {
    return result(64, stored->ranking.at(0).timing.time_us + 1);
  });
  std::string seen;
  const Winners winners = read().value();
  for (const Result& one : winners.results) {
    seen += one.problem.text() + ':' + Value(one.ranking.at(0).timing.time_us).text() + ' ';
  }
  EXPECT_EQ(seen, "n=64:2.0 n=320:1.0 n=1000:1.0 ");
  EXPECT_EQ(std::distance(fs::directory_iterator(path.parent_path()), {}), 2);
}

TEST_F(WinnersFile, ConcurrentUpdatesAreAllKept) {
  {
    std::vector<std::jthread> writers(6);
    for (int n = 0; n < 6; ++n) writers[n] = std::jthread([this, n] { store(cache, result(n)); });
  }
  EXPECT_EQ(read()->results.size(), 6U);
}

TEST_F(WinnersFile, HoldsNoAbsolutePathFillOrReference) {
  Json document = Json::parse(scale_space);
  document["$schema"] = "/secret/schema.json";
  document["kernel"] = {{"source", "/secret/scale.cu"},
                        {"entry", "scale"},
                        {"options", {"-I/secret/include", "--use_fast_math"}},
                        {"include_dirs", {"/secret"}}};
  document["arguments"][0]["fill"] = {{"file", "/secret/x.npy"}};
  document["arguments"][0]["shape"] = {"file_shape('/secret/x.npy')[0]"};
  document["reference"] = {{"files", {{"x", "/secret/y.npy"}}}};
  store(cache, result(64), parse_space(dump(document), "/secret/scale.json", "/secret"));
  const std::string text = read_file(path);
  EXPECT_FALSE(mentions(text, {"secret"})) << text;
  EXPECT_TRUE(mentions(text, {"--use_fast_math", "file_shape('x.npy')"}));
  EXPECT_EQ(read()->space.problems, sample_space().problems);
  EXPECT_EQ(read()->space_file, "scale.json");
}

TEST_F(WinnersFile, EveryBundledSpaceReadsBack) {
  int count = 0;
  for (const auto& file : fs::directory_iterator(source_dir() / "search_spaces")) {
    if (file.path().extension() != ".json") continue;
    const Space space = read_space(file.path());
    store(cache, result(64), space);
    const auto stored = read_winners(winners_path(cache, sample_device(), space.name), {});
    EXPECT_EQ(stored.value().space.problems, space.problems);
    EXPECT_EQ(stored->space.parameters.size(), space.parameters.size());
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST_F(WinnersFile, ADamagedFileIsMovedAsideAndNeverOverwritten) {
  store(cache, result(64));
  const std::string whole = read_file(path);
  const std::vector<std::string> damaged{whole.substr(0, whole.size() / 2), "", "[]",
                                         R"({"format": 1})", std::string(100000, '[')};
  for (std::size_t at = 0; at < damaged.size(); ++at) {
    write_file(path, damaged[at]);
    EXPECT_FALSE(read());
    EXPECT_TRUE(mentions(warnings.all.at(at), {"scale.json", "damaged"}));
    store(cache, result(64));
    const std::string suffix = at == 0 ? ".damaged" : ".damaged-" + std::to_string(at + 1);
    EXPECT_EQ(read_file(path.string() + suffix), damaged[at]);
    EXPECT_EQ(read_file(path), whole);
  }
  EXPECT_EQ(list_caches({cache}).size(), 1U);
}

TEST_F(WinnersFile, ANumberThatDoesNotFitItsFieldIsDamage) {
  store(cache, result(64));
  const Json whole = Json::parse(read_file(path));
  for (const char* place : {"/tuned", "/device/max_block/1", "/results/0/ranking/0/samples"}) {
    Json changed = whole;
    changed[Json::json_pointer(place)] = 1e67;
    write_file(path, dump(changed));
    EXPECT_FALSE(read()) << place;
    EXPECT_TRUE(mentions(warnings.all.back(), {"scale.json", "out of range"}));
  }
}

TEST_F(WinnersFile, ANewerFormatIsRefusedAndLeftAsItIs) {
  write_file(path, R"({"format": 2})");
  EXPECT_ERROR(InputError, read(), "scale.json", "format 2 is newer");
  EXPECT_ERROR(InputError, store(cache, result(64)), "format 2 is newer");
  EXPECT_EQ(read_file(path), R"({"format": 2})");
}

TEST_F(WinnersFile, FindsTheSourcesBesideTheCache) {
  scratch.write("spaces/scale.cu", "__global__ void scale(float*) {}");
  const Space space = read_space(scratch.write("spaces/scale.json", scale_space));
  store(cache, result(64), space);
  EXPECT_EQ(read()->space_file, "spaces/scale.json");
  EXPECT_EQ(fingerprint_at_hand(*read(), cache), source_fingerprint(make_bundle(space)));
  fs::remove(scratch.path() / "spaces/scale.cu");
  EXPECT_FALSE(fingerprint_at_hand(*read(), cache));
}

// Every release must open these files. Never change them: a new format gets a folder of its own.
TEST(StoredFormats, Format1StillOpens) {
  Warnings warnings;
  const CacheEntry entry = list_caches({source_dir() / "tests/core/store/format1"}).at(0);
  const Winners winners = read_winners(entry.winners, warnings.take()).value();
  EXPECT_EQ(winners.device, sample_device());
  EXPECT_EQ(winners.space.parameters.size(), 2U);
  const Result& result = *winners.find({{"n", 1000}});
  EXPECT_EQ(result.ranking.at(0).parameters, block(128, "shared"));
  EXPECT_EQ(result.ranking.at(0).timing.batch, 200);
  EXPECT_EQ(result.ranking.at(0).resources.shared_bytes, 512U);
  EXPECT_EQ(result.baseline->timing.time_us, 4.25);
  EXPECT_EQ(result.failed, std::vector{block(256, "shared")});

  const std::vector<Trial> trials = read_journal(entry.journal, warnings.take());
  ASSERT_EQ(trials.size(), 4U);
  EXPECT_EQ(trials[1].outcome.timing->time_us, 2.0813);
  EXPECT_EQ(trials[1].context, result.context);
  EXPECT_EQ(trials[2].outcome.status, Status::wrong_result);
  EXPECT_EQ(trials[3].timeout_s, 10);
  EXPECT_TRUE(warnings.all.empty());
}

TEST(CacheFolders, TheFirstFolderWithAPairCounts) {
  const Scratch scratch;
  for (const char* file : {"a/gpu/x.trials.jsonl", "b/gpu/x.json", "b/cpu/y.z.json", "b/top.json",
                           "b/gpu/x.json.0a1b.tmp", "b/.git/config.json"}) {
    scratch.write(file, "");
  }
  const Path& root = scratch.path();
  const auto entries = list_caches({root / "missing", root / "a", root / "b"});
  ASSERT_EQ(entries.size(), 2U);
  EXPECT_EQ(entries[0].name, "y.z");
  EXPECT_EQ(entries[1].winners, root / "a/gpu/x.json");
}

TEST(CacheFolders, AGivenFolderIsTheOnlyOne) {
  setenv("VARITUNE_CACHE", "/env", 1);
  EXPECT_EQ(readable_caches("given", "/p/spaces"), std::vector<Path>{"given"});
  const auto caches = readable_caches({}, "/p/spaces");
  EXPECT_EQ(caches.at(0), "/env");
  EXPECT_EQ(caches.at(1), "/p/cache");
  unsetenv("VARITUNE_CACHE");
  EXPECT_EQ(writable_cache({}), "cache");
}

}  // namespace
}  // namespace varitune::test
