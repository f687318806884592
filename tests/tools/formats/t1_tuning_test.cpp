#include <nlohmann/json.hpp>

#include "core/support/json.hpp"
#include "testing/testing.hpp"

namespace varitune {
namespace {

Json tuned(const char* file, const char* device) {
  const test::Scratch scratch;
  const Path space = test::source_dir() / "tests/tools/formats/samples" / file;
  const test::Finished run = test::tune(
      {"--space", space, "--device", device, "--cache-dir", "cache", "--json"}, scratch.path());
  EXPECT_EQ(run.status, 0) << run.err;
  return Json::parse(run.out).at("results").at(0);
}

void expect_ktt_reference_to_catch_the_wrong_variant(const char* device) {
  const Json result = tuned("ktt.json", device);
  EXPECT_EQ(result.at("best").at("validated"), true);
  EXPECT_EQ(result.at("trials").size(), 3);
  for (const Json& trial : result.at("trials")) {
    EXPECT_EQ(trial["status"], trial["parameters"]["ITEMS"] == 4 ? "wrong_result" : "ok") << trial;
  }
}

void expect_kernel_tuner_file_to_be_checked(const char* device) {
  const Json result = tuned("kernel_tuner.json", device);
  EXPECT_EQ(result.at("trials").size(), 3);
  for (const Json& trial : result.at("trials")) EXPECT_EQ(trial["status"], "ok") << trial;
  EXPECT_EQ(result.at("best").at("validated"), true);
}

TEST(T1Tuning, KttOnHost) { expect_ktt_reference_to_catch_the_wrong_variant("host"); }

TEST(T1Tuning, KernelTunerOnHost) { expect_kernel_tuner_file_to_be_checked("host"); }

TEST(T1Tuning, BothDialectsOnGpu) {
  REQUIRE_GPU();
  expect_ktt_reference_to_catch_the_wrong_variant("0");
  expect_kernel_tuner_file_to_be_checked("0");
}

}  // namespace
}  // namespace varitune
