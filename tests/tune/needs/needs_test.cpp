// What variants need of sizes and pointers: how the tuner finds it, and how a lookup heeds it.
#include <nlohmann/json.hpp>

#include <varitune/lookup.hpp>

#include "core/store/winners.hpp"
#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

using Texts = std::vector<std::string>;

class FindingNeeds : public OnEachDevice {
 protected:
  /// `body` writes `out[i] = 2 * in[i]`. MODE 0 does so plainly, and each MODE is far slower than
  /// the next.
  void tune_doubling(std::string_view modes, std::string_view body, std::string_view problem,
                     std::string_view reference = R"({"parameters": {}})",
                     std::string_view more_steps = "") {
    const std::string source = fmt::format(R"(
      __global__ void k(const float* in, float* out, int n, int m) {{
        const int i = blockIdx.x * blockDim.x + threadIdx.x, count = n * m;
        float delay = i;
        for (int k = 0; k < (4000 >> 2 * MODE) - 20; ++k) delay = delay * 0.5f + 1;
        if (delay > 1e30f || i >= count) return;
        if (MODE == 0) out[i] = 2 * in[i];
        {}
      }})",
                                           body);
    const ProblemResult result =
        tune(source, fmt::format(R"x("problems": [{}], "parameters": {{"MODE": {}}},
      "arguments": [{{"name": "in", "type": "float32", "shape": ["n", "m"]}},
                    {{"name": "out", "type": "float32", "shape": ["n", "m"], "role": "out"}},
                    {{"name": "n", "type": "int32", "value": "n"}},
                    {{"name": "m", "type": "int32", "value": "m"}}],
      "launch": [{{"block": [64], "grid": ["ceil_div(n * m, 64)"]}}, {}], "reference": {})x",
                                 problem, modes, more_steps, reference));
    device = result.device;
    usage = result.usage;
  }

  Choice served(int n, int m = 1, std::size_t alignment = allocation_alignment) const {
    return Lookup((scratch.path() / "k.json").string(), scratch.path() / "cache")
        .find({device}, {{"n", n}, {"m", m}}, alignment);
  }
  std::int64_t mode_at(int n, int m = 1, std::size_t alignment = allocation_alignment) const {
    return served(n, m, alignment).parameters.at("MODE").as_int();
  }

  std::string device, usage;
};
ON_EACH_DEVICE(FindingNeeds);

TEST_P(FindingNeeds, AStepThatNoCheckHasRunLeavesOtherSizesUnchecked) {
  tune_doubling("[0]", "", R"({"n": 4096, "m": 1})", R"({"parameters": {}})",
                R"({"when": "n > 70000 and n < 130000", "clear": ["out"]},
                   {"when": "m > 1", "block": [1], "grid": [1]},
                   {"when": "MODE > 0 and m > 100", "clear": ["out"]})");
  EXPECT_FALSE(served(100000).checked);
  EXPECT_TRUE(served(4096, 2).checked);
}

TEST_P(FindingNeeds, AStepThatEveryCheckHasRunDoesSoWhereASizeTurnsItOff) {
  tune_doubling("[0]", "", R"({"n": 4096, "m": 1})", R"({"parameters": {}})",
                R"({"when": "n < 100000", "block": [1], "grid": [1]},
                   {"when": "m > 0", "block": [1], "grid": [1]})");
  EXPECT_FALSE(served(200000).checked);
  EXPECT_TRUE(served(4096, 2).checked);
}

TEST_P(FindingNeeds, AFailureThatOnlyTheAlignmentProbeMeetsCounts) {
  tune_doubling("[0, 1]", "if (n != 16) out[i] = 2 * in[i];", R"({"n": 4096, "m": 1})");
  EXPECT_EQ(mode_at(4096), 1);
  EXPECT_EQ(mode_at(16), 0);
}

TEST_P(FindingNeeds, EachSizeGetsTheFastestVariantThatIsRightThere) {
  tune_doubling("[0, 1, 2]",
                "if (MODE && i < n / (MODE == 1 ? 2 : 8) * (MODE == 1 ? 2 : 8) * m)"
                "  out[i] = 2 * in[i];",
                R"({"n": 1024, "m": 1})");
  EXPECT_EQ(served(1024).needs, Texts{"8 divides n"});
  EXPECT_EQ(mode_at(2000), 2);
  EXPECT_EQ(mode_at(2004), 1);
  EXPECT_EQ(mode_at(2001), 0);
  EXPECT_EQ(mode_at(1000, 2), 2);
  EXPECT_TRUE(served(2001).checked && served(2000).checked);
}

TEST_P(FindingNeeds, SizesBeyondTheProbesGetTheBaselineAndTheAdviceSaysSo) {
  tune_doubling("[0, 2]", "if (n < 9000) out[i] = 2 * in[i];", R"({"n": 1024, "m": 1})");
  EXPECT_EQ(mode_at(2049), 2);
  EXPECT_EQ(served(9000).match, Match::baseline);
  EXPECT_TRUE(mentions(usage, {"-DMODE=2", "n from 0 to 2049"}));
}

TEST_P(FindingNeeds, ATileNeedNotBeAPowerOfTwo) {
  tune_doubling("[0, 2]", "if (i % m < m / 3 * 3) out[i] = 2 * in[i];", R"({"n": 16, "m": 96})");
  EXPECT_EQ(served(16, 96).needs, Texts{"3 divides m"});
  EXPECT_EQ(mode_at(17, 99), 2);
  EXPECT_EQ(mode_at(16, 128), 0);
}

TEST_P(FindingNeeds, AVariantThatHoldsNoMoreThanTheTunedSizeServesNoMore) {
  tune_doubling("[0, 2]", "if (i / m < 1024) out[i] = 2 * in[i];", R"({"n": 1024, "m": 1})");
  EXPECT_EQ(served(1024).needs, Texts{"n is at most 1024"});
  EXPECT_EQ(mode_at(999), 2);
  EXPECT_EQ(mode_at(1025), 0);
}

TEST_P(FindingNeeds, ALimitWithinTwiceTheTunedSizeIsFound) {
  tune_doubling("[0, 2]", "if (i / m < 1024) out[i] = 2 * in[i];", R"({"n": 768, "m": 1})");
  EXPECT_EQ(served(768).needs, Texts{"n is at most 1024"});
  EXPECT_EQ(mode_at(1025), 0);
}

TEST_P(FindingNeeds, AFastPathThatTestsOneSizeNeedsTheOther) {
  tune_doubling("[0, 2]", "if (m % 16 || i / m < n / 16 * 16) out[i] = 2 * in[i];",
                R"({"n": 64, "m": 32})");
  EXPECT_EQ(served(64, 32).needs, Texts{"16 divides n"});
  EXPECT_EQ(mode_at(65, 32), 0);
}

TEST_P(FindingNeeds, AVariantThatFailsAtOtherProportionsStaysWhereItWasTuned) {
  tune_doubling("[0, 2]", "if (i / m < m) out[i] = 2 * in[i];", R"({"n": 32, "m": 128})");
  EXPECT_EQ(mode_at(32, 128), 2);
  EXPECT_EQ(mode_at(128, 64), 0);
}

TEST_P(FindingNeeds, AFastPathThatTestsOnePointerNeedsTheOtherAligned) {
  tune_doubling(
      "[0, 2]",
      "if (MODE) out[i] = 2 * ((size_t)out % 16 ? in : (float*)((size_t)in / 16 * 16))[i];",
      R"({"n": 1024, "m": 1})");
  EXPECT_EQ(served(1024).needs, Texts{"16-byte pointers"});
}

TEST_P(FindingNeeds, AVariantThatFailsOnSmallSizesIsKeptFromThem) {
  tune_doubling("[0, 2]", "if (n >= 100) out[i] = 2 * in[i];", R"({"n": 1024, "m": 1})");
  EXPECT_EQ(mode_at(129), 2);
  EXPECT_EQ(mode_at(99), 0);
}

TEST_P(FindingNeeds, AVariantThatFailsOnASingleElementIsKeptFromThat) {
  tune_doubling("[0, 2]", "if (n > 2) out[i] = 2 * in[i];", R"({"n": 1024, "m": 1})");
  EXPECT_EQ(mode_at(3), 2);
  EXPECT_EQ(mode_at(2), 0);
}

TEST_P(FindingNeeds, AVariantThatFailsOnRoundSizesStaysWhereItWasTuned) {
  tune_doubling("[0, 2]", "if (n % 64 != 0) out[i] = 2 * in[i];", R"({"n": 1000, "m": 1})");
  EXPECT_EQ(mode_at(1000), 2);
  EXPECT_EQ(mode_at(4096), 0);
}

TEST_P(FindingNeeds, ARemainderThatOnlySmallSizesShowIsANeed) {
  tune_doubling("[0, 2]", "if (n > 4000 || i < n / 8 * 8 * m) out[i] = 2 * in[i];",
                R"({"n": 8192, "m": 1})");
  EXPECT_EQ(served(8192).needs, Texts{"8 divides n"});
  EXPECT_EQ(mode_at(1003), 0);
}

TEST_P(FindingNeeds, ASizeMayBeWrittenAsARealNumber) {
  tune_doubling("[0, 2]", "if (i < n / 4 * 4 * m) out[i] = 2 * in[i];", R"({"n": 1e3, "m": 1})");
  EXPECT_EQ(mode_at(2000), 2);
  EXPECT_EQ(mode_at(2001), 0);
}

TEST_P(FindingNeeds, ARealOrABooleanIsCheckedAtOtherValues) {
  tune_doubling("[0]", "", R"({"n": 64, "m": 1, "clamps": false, "gain": 0.5})");
  const Lookup lookup((scratch.path() / "k.json").string(), scratch.path() / "cache");
  EXPECT_TRUE(lookup.find({device}, {{"n", 65}, {"clamps", false}, {"gain", 0.5}}).checked);
  EXPECT_TRUE(lookup.find({device}, {{"n", 65}, {"clamps", true}}).checked);
  EXPECT_TRUE(lookup.find({device}, {{"n", 65}, {"gain", 0.25}}).checked);
}

TEST_P(FindingNeeds, AlignmentThatOnlyRoundSizesNeedIsFound) {
  tune_doubling("[0, 2]",
                "if (MODE) (n % 64 ? out : (float*)((size_t)out / 16 * 16))[i] = 2 * in[i];",
                R"({"n": 1001, "m": 1})");
  EXPECT_EQ(mode_at(1024, 1, 16), 2);
  EXPECT_EQ(mode_at(1024, 1, 4), 0);
}

TEST_P(FindingNeeds, AVariantThatNeedsAlignedPointersGetsNoOthers) {
  tune_doubling("[0, 2]", "if (MODE) ((float*)((size_t)out / 16 * 16))[i] = 2 * in[i];",
                R"({"n": 1024, "m": 1})");
  EXPECT_EQ(served(1024).needs, Texts{"16-byte pointers"});
  EXPECT_EQ(served(1024).alignment, 16);
  EXPECT_EQ(mode_at(1000, 1, 16), 2);
  EXPECT_EQ(mode_at(1024, 1, 4), 0);
}

TEST_P(FindingNeeds, AVariantThatNeedsNothingIsKeptEvenFarBehindTheFinalists) {
  tune_doubling("[0, 1, 3, 4, 5, 6]", "if (MODE == 1 || (MODE && n % 4 == 0)) out[i] = 2 * in[i];",
                R"({"n": 1024, "m": 1})");
  EXPECT_GE(mode_at(1028), 3);
  EXPECT_EQ(mode_at(1025), 1);
}

TEST_P(FindingNeeds, WhereTheReferenceHasOneSizeTheOthersAreUnchecked) {
  scratch.write("zeros.raw", std::string(4 * 64, '\0'));
  tune_doubling("[2]", "out[i] = 0;", R"({"n": 64, "m": 1})", R"({"files": {"out": "zeros.raw"}})");
  EXPECT_TRUE(served(64).checked);
  EXPECT_EQ(served(65).match, Match::baseline);
}

TEST_P(FindingNeeds, AProblemThatLaunchesNothingAnswersNoOther) {
  tune_doubling("[0, 1]", "", R"({"n": 0, "m": 1})");
  EXPECT_EQ(served(0).match, Match::exact);
  EXPECT_EQ(served(1).match, Match::baseline);
}

TEST(ReleasedResults, AreUncheckedAwayFromTheirOwnProblem) {
  const Path released = source_dir() / "tests/released";
  const Lookup lookup((released / "blend.json").string(), released / "cache");
  const Problem own = lookup.find({"host"}, {}).problem;
  Problem other = own;
  other.set("n", own.at("n").as_int() + 1);
  EXPECT_TRUE(lookup.find({"host"}, own).checked);
  EXPECT_FALSE(lookup.find({"host"}, other).checked);
}

TEST(StoredNeeds, ComeBackAsTheyWere) {
  const Needs needs{true, {{"m", 1, 8, 64, 0}, {"n", 4}}, true};
  EXPECT_EQ(Json(needs).get<Needs>(), needs);
  EXPECT_EQ(needs.describe(),
            (Texts{"m is at least 8", "m is at most 64", "4 divides n", "16-byte pointers"}));
  EXPECT_ERROR(InputError, Json::parse(R"({"sizes": {"n": {"multiple_of": 0}}})").get<Needs>(),
               "'n'");
}

}  // namespace
}  // namespace varitune::test
