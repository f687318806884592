#include <nlohmann/json.hpp>

#include "core/lookup/embedded.hpp"
#include "core/lookup/stored.hpp"

namespace varitune::test {
namespace {

class LookupTest : public StoredBlur {
 protected:
  Choice find(const Problem& problem, const DeviceModel& device = {"NVIDIA H100"}) const {
    return Lookup(space.string(), cache()).find(device, problem);
  }
  void mark_incorrect(const DeviceInfo& device, const Problem& problem, int threads) const {
    amend(space, device, problem,
          [&](Result& result) { result.incorrect.push_back(block(threads)); });
  }
  const DeviceModel modest{"NVIDIA H100", 90, 0, 64 << 10};
  void edit_source() const { folder.write("spaces/blur.cu", "__global__ void blur(int*) {}\n"); }
};

TEST_F(LookupTest, FindsTheExactWinner) {
  store(space, h100, size(512, 512), {block(128), block(64)});
  store(space, h100, size(4096, 512), {block(256)});
  const Choice choice = find(size(512, 512), {"nvidia-h100"});
  EXPECT_EQ(choice.parameters, block(128));
  EXPECT_EQ(choice.match, Match::exact);
  EXPECT_EQ(choice.stale, false);
  EXPECT_TRUE(choice.validated);
  EXPECT_EQ(choice.device, "NVIDIA H100");
  EXPECT_EQ(choice.timing.value().time_us, 10);
  EXPECT_EQ(warnings, "");
}

TEST_F(LookupTest, MeasuresDistancePerValueOnALogScale) {
  store(space, h100, size(512, 512), {block(64)});
  store(space, h100, size(4096, 64), {block(128)});  // as many elements
  store(space, h100, size(4096, 512), {block(256)});
  EXPECT_EQ(find(size(600, 437)).parameters, block(64));
  EXPECT_EQ(find(size(3500, 75)).parameters, block(128));
  const Choice between = find(size(1600, 512));  // nearer to 512 on a linear scale
  EXPECT_EQ(between.parameters, block(256));
  EXPECT_EQ(between.match, Match::nearest_problem);
  EXPECT_EQ(between.problem, size(4096, 512));
}

TEST_F(LookupTest, ASlowRunnerUpWaitsForTheFastFinalistsOfOtherResults) {
  const auto slow_by = [&](double ratio) {
    store(space, h100, size(512, 512), {block(512), block(32)});
    amend(space, h100, size(512, 512),
          [&](Result& result) { result.ranking[1].timing.time_us = 10 * ratio; });
    return find(size(500, 512)).parameters;  // too narrow for the winner
  };
  EXPECT_EQ(slow_by(45), block(32)) << "there is no other";
  store(space, h100, size(1 << 16, 512), {block(128)});
  EXPECT_EQ(slow_by(45), block(128));
  EXPECT_EQ(slow_by(3), block(32)) << "the other is too far away";
  store(space, h100, size(128, 512), {block(32), block(64)});
  EXPECT_EQ(slow_by(45), block(64)) << "winning further away does not clear it";
  EXPECT_EQ(slow_by(1.5), block(32));
}

TEST_F(LookupTest, NeverCrossesAString) {
  store(space, h100, size(512, 512), {block(64)});
  EXPECT_EQ(find(size(512, 512, "float64")).match, Match::baseline);
  store(space, h100, size(4096, 512, "float64"), {block(256)});
  EXPECT_EQ(find(size(512, 512, "float64")).parameters, block(256));
}

TEST_F(LookupTest, AValueLeftOutMatchesAnything) {
  store(space, h100, size(4096, 512, "float64"), {block(256)});
  EXPECT_EQ(find({{"width", 4096}}).match, Match::exact);
  store(space, h100, size(512, 512), {block(64)});
  EXPECT_EQ(find({}).parameters, block(64));  // the space's first problem
  EXPECT_ERROR(InputError, find({{"widht", 1}}), "widht", "width");
}

TEST_F(LookupTest, PrefersThisDeviceThenItsSizeAndNeverCrossesAnArchitecture) {
  const DeviceModel wanted{"New", 86, 80};
  store(space, gpu("Hopper", 90, 80), size(512, 512), {block(64)});
  store(space, gpu("Ada", 89, 80), size(512, 512), {block(64)});
  EXPECT_EQ(find(size(512, 512), wanted).match, Match::baseline);
  store(space, gpu("Small", 86, 20), size(512, 512), {block(64)});
  EXPECT_EQ(find(size(512, 512), wanted).device, "Small");
  store(space, gpu("Twin", 86, 82), size(4096, 512), {block(64)});
  EXPECT_EQ(find(size(512, 512), wanted).device, "Twin");
  EXPECT_EQ(find(size(512, 512), wanted).match, Match::similar_device);
  store(space, gpu("New", 86, 80), size(4096, 512), {block(64)});
  EXPECT_EQ(find(size(512, 512), wanted).match, Match::nearest_problem);
}

TEST_F(LookupTest, TheCpuAnswersOnlyForItself) {
  store(space, DeviceInfo{}, size(512, 512), {block(128)});
  EXPECT_EQ(find(size(512, 512), {"host"}).match, Match::exact);
  const Choice choice = find(size(512, 512), {"NVIDIA H100", 90});
  EXPECT_EQ(choice.match, Match::baseline);
  EXPECT_EQ(choice.parameters, block(32));
  EXPECT_FALSE(choice.validated);
  EXPECT_TRUE(mentions(warnings, {"blur", "baseline"}));
}

TEST_F(LookupTest, TriesARunnerUpWhereTheWinnerDoesNotFit) {
  store(space, h100, size(512, 512), {block(512), block(64), block(256)});
  EXPECT_EQ(find(size(100, 512)).parameters, block(64));          // a constraint
  EXPECT_EQ(find(size(512, 512), modest).parameters, block(64));  // shared memory
  EXPECT_EQ(find(size(300, 200'000)).parameters, block(256));     // the grid's height
  EXPECT_EQ(find(size(40, 512)).match, Match::baseline);
}

TEST_F(LookupTest, NoUncheckedVariantStandsInForABaselineThatIsPastTheLimits) {
  EXPECT_ERROR(InputError, find(size(512, 100'000)), "baseline", "Tune this problem");
  EXPECT_ERROR(InputError, find(size(512, 10'000'000)), "blur.json", "baseline", "grid");
}

TEST_F(LookupTest, NeverReturnsWhatHasFailed) {
  store(space, h100, size(4096, 512), {block(256), block(128)});
  store(space, h100, size(512, 512), {}, {block(256)});
  EXPECT_EQ(find(size(512, 512)).parameters, block(128));
  EXPECT_EQ(find(size(4096, 512)).parameters, block(256));
  store(space, h100, size(512, 512), {}, {block(32), block(128), block(256)});
  EXPECT_ERROR(InputError, find(size(512, 512)), "baseline has failed");
}

TEST_F(LookupTest, WhatWasIncorrectAnywhereIsTrustedOnlyWhereItWasChecked) {
  store(space, h100, size(512, 512), {block(256), block(128), block(64)});
  store(space, h100, size(4097, 512), {block(64)});
  mark_incorrect(h100, size(4097, 512), 256);
  EXPECT_EQ(find(size(512, 512)).parameters, block(256));
  EXPECT_EQ(find({{"width", 512}}).parameters, block(256));
  EXPECT_EQ(find({{"height", 512}}).parameters, block(128));  // either problem may be meant
  EXPECT_EQ(find(size(513, 512)).parameters, block(128));
  EXPECT_EQ(find(size(512, 512), {"NVIDIA H800", 90}).parameters, block(128));

  const DeviceInfo other = gpu("NVIDIA A100", 80);
  store(space, other, size(512, 512), {block(64)});
  mark_incorrect(other, size(512, 512), 128);
  EXPECT_EQ(find(size(513, 512)).parameters, block(64));
  mark_incorrect(other, size(512, 512), 32);
  EXPECT_ERROR(InputError, find(size(40, 512)), "baseline has failed", "Tune this problem");
}

TEST_F(LookupTest, AMistakeOfAnotherSourceOrTypeCastsNoSuspicion) {
  store(space, h100, size(4097, 512), {block(64)});
  mark_incorrect(h100, size(4097, 512), 256);
  edit_source();
  store(space, h100, size(512, 512), {block(256), block(128)});
  store(space, h100, size(512, 512, "float64"), {block(128)});
  mark_incorrect(h100, size(512, 512, "float64"), 256);
  EXPECT_EQ(find(size(513, 512)).parameters, block(256));
}

TEST_F(LookupTest, PassesOverAStaleWinner) {
  store(space, h100, size(512, 512), {block(128)});
  edit_source();
  const Choice choice = find(size(512, 512));
  EXPECT_EQ(choice.match, Match::baseline);
  EXPECT_EQ(choice.stale, true);
  EXPECT_TRUE(mentions(warnings, {"source has changed"}));
}

TEST_F(LookupTest, AWrongBaselineStaysAnErrorUntilTheEditedSourcePasses) {
  store(space, h100, size(512, 512), {block(128)});
  mark_incorrect(h100, size(512, 512), 32);
  edit_source();
  EXPECT_ERROR(InputError, find(size(512, 512)), "baseline has failed");
  store(space, h100, size(4096, 512), {block(32)});
  EXPECT_EQ(find(size(512, 512)).parameters, block(32));
}

TEST_F(LookupTest, NoWinnerTakesTheDefaultOfANewParameter) {
  store(space, h100, size(512, 512), {block(128), block(64)});
  Json edited = Json::parse(read_file(space));
  edited["parameters"]["UNROLL"] = "[width // 256, 1]";
  folder.write("spaces/blur.json", edited.dump());
  EXPECT_EQ(find(size(512, 512)).parameters, (Configuration{{"BLOCK", 32}, {"UNROLL", 2}}));
}

TEST_F(LookupTest, ServesTheFastestThatWasCheckedAtASize) {
  store(space, h100, size(512, 512), {block(256), block(128)});
  amend(space, h100, size(512, 512), [](Result& result) {
    result.ranking[0].needs = checked_up_to("width", 1025);
    result.ranking[1].needs = checked_up_to("width", 4000);
  });
  EXPECT_EQ(find(size(1025, 512)).parameters, block(256));
  EXPECT_EQ(find(size(1025, 512)).checked_sizes, std::vector<std::string>{"width from 0 to 1025"});
  EXPECT_EQ(find(size(1026, 512)).parameters, block(128));
  EXPECT_EQ(find(size(4001, 512)).match, Match::baseline);
}

TEST_F(LookupTest, ServesAnImportOnlyOnTheUsersWordAndABlindWinnerNever) {
  store(space, h100, size(512, 512), {block(256)});
  amend(space, h100, size(512, 512), [](Result& result) { result.validated = false; });
  EXPECT_EQ(find(size(512, 512)).match, Match::baseline);
  EXPECT_TRUE(mentions(warnings, {"--trust"}));
  amend(space, h100, size(512, 512), [](Result& result) { result.trusted = true; });
  EXPECT_EQ(find(size(512, 512)).parameters, block(256));
  EXPECT_FALSE(find(size(512, 512)).checked);

  store(space, h100, size(512, 512), {block(256)});
  amend(space, h100, size(512, 512), [](Result& result) { result.blind.push_back({"out"}); });
  EXPECT_EQ(find(size(512, 512)).match, Match::baseline);
}

TEST_F(LookupTest, AnswersFromTheCacheAlone) {
  store(space, h100, size(512, 512), {block(512), block(64)});
  std::filesystem::remove(folder.path() / "spaces/blur.cu");
  EXPECT_EQ(find(size(512, 512)).stale, std::nullopt);
  std::filesystem::remove(space);
  EXPECT_EQ(find(size(512, 512)).match, Match::exact);
  const Lookup by_name("blur", cache());
  EXPECT_EQ(by_name.find({"NVIDIA H100"}, size(100, 512)).parameters, block(64));
  EXPECT_EQ(by_name.find(modest, size(512, 512)).parameters, block(64));
  EXPECT_EQ(by_name.find({"NVIDIA H100"}, size(40, 512)).parameters, block(32));
  EXPECT_ERROR(InputError, Lookup("blurr", cache()), "blurr", cache().string(), "'blur'");
}

TEST_F(LookupTest, FallsBackFromADamagedOrNewerFile) {
  store(space, gpu("NVIDIA H200", 90), size(512, 512), {block(64)});
  for (const std::string text : {R"({"format": 1, "dev)", R"({"format": 99})"}) {
    warnings.clear();
    const Path file = folder.write("results/nvidia-h100/blur.json", text);
    EXPECT_EQ(find(size(512, 512), {"NVIDIA H100", 90}).match, Match::similar_device);
    EXPECT_TRUE(mentions(warnings, {file.string()}));
    EXPECT_EQ(read_file(file), text);
  }
}

TEST_F(LookupTest, ALocalCacheDoesNotHideTheOneBesideTheSpace) {
  const Path beside = folder.path() / "cache";
  store(space, h100, size(512, 512), {block(64)}, {}, beside);
  store(space, h100, size(4096, 512), {block(128)}, {}, beside);
  store(space, h100, size(512, 512), {block(256)});
  setenv("VARITUNE_CACHE", cache().c_str(), 1);
  const Lookup lookup(space.string());
  unsetenv("VARITUNE_CACHE");
  EXPECT_EQ(lookup.find({"NVIDIA H100"}, size(512, 512)).parameters, block(256));
  EXPECT_EQ(lookup.find({"NVIDIA H100"}, size(4096, 512)).parameters, block(128));
}

TEST_F(LookupTest, AnEmbeddedSpaceNeedsNoFiles) {
  store(space, h100, size(512, 512), {block(128)});
  const std::string content =
      pack(make_bundle(read_space(space)), std::array{winners_path(cache(), h100, "blur")});
  EXPECT_EQ(content.find(folder.path().string()), std::string::npos);
  const Path newer = folder.path() / "newer";
  store(space, h100, size(512, 512), {block(256)}, {}, newer);
  std::filesystem::remove_all(cache());
  std::filesystem::remove_all(space.parent_path());

  const Choice choice = Lookup(Embedded{content}).find({"NVIDIA H100"}, size(512, 512));
  EXPECT_EQ(choice.parameters, block(128));
  EXPECT_EQ(choice.stale, false);
  EXPECT_EQ(Lookup(Embedded{content}, newer).find({"NVIDIA H100"}, size(512, 512)).parameters,
            block(256));
  EXPECT_ERROR(InputError, Lookup(Embedded{"blur.json"}), "varitune_embed");
}

}  // namespace
}  // namespace varitune::test
