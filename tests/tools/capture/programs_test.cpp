// `tune capture` on the programs in programs/, which nvcc builds as a user would.
#include <nlohmann/json.hpp>

#include "core/support/json.hpp"
#include "core/support/locations.hpp"
#include "launch/device/cuda/gpu.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

class CaptureGpu : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
    REQUIRE_GPU();
    if (!find_toolkit_program("nvcc")) GTEST_SKIP() << "no nvcc on this machine";
  }

  void build(const std::string& name, std::vector<std::string> flags = {"-o", "app"}) const {
    write(name, read_file(source_dir() / "tests/tools/capture/programs" / name));
    flags.insert(flags.begin(), {*find_toolkit_program("nvcc"), "-arch=native", name});
    const Finished built = run(flags, path());
    ASSERT_EQ(built.status, 0) << built.err;
  }

  Finished capture(std::vector<std::string> words = {"--", "./app"}) const {
    words.insert(words.begin(), "capture");
    return tune(words, path());
  }

  std::string space(const std::string& kernel) const {
    return read_file(path() / "captures" / kernel / "space.json");
  }

  /// How many variants of a captured kernel repeat what the program computed.
  std::ptrdiff_t right_variants(const std::string& kernel) const {
    const Finished tuned =
        tune({"--space", "captures/" + kernel + "/space.json", "--json", "--budget", "14"}, path());
    EXPECT_EQ(tuned.status, 0) << tuned.err;
    const Json trials = Json::parse(tuned.out)["results"][0]["trials"];
    return std::count_if(trials.begin(), trials.end(), [](const Json& trial) {
      return trial["validated"] == true &&
             trial["parameters"].dump().find("auto.") == std::string::npos;
    });
  }
};

TEST_F(CaptureGpu, RecordsEachStreamOfAProgramWithAStaticRuntime) {
  ASSERT_NO_FATAL_FAILURE(build("streams.cu"));
  const Finished done = capture();
  EXPECT_EQ(done.status, 0) << done.err;
  EXPECT_EQ(done.out, "right\n");
  EXPECT_TRUE(mentions(done.err, {"left out in_graph: it was launched while a graph"}));
  EXPECT_TRUE(mentions(space("scale"), {R"("role": "out")", R"("symbol": true)"}));
  EXPECT_TRUE(mentions(space("scale-2"), {"(500 + BLOCK - 1) // BLOCK"}));
  EXPECT_TRUE(mentions(space("accumulate"), {R"("role": "inout")"}));
  for (const char* kernel : {"scale", "scale-2", "accumulate"})
    EXPECT_EQ(right_variants(kernel), 6) << kernel;
}

TEST_F(CaptureGpu, KeepsToTheKernelsAndTheDiskThatItIsGiven) {
  ASSERT_NO_FATAL_FAILURE(build("streams.cu"));
  const Finished done = capture({"--kernel", "^acc", "--limit", "1", "--", "./app"});
  EXPECT_EQ(done.status, 1);
  EXPECT_EQ(done.out, "right\n");
  EXPECT_TRUE(mentions(done.err, {"left out accumulate", "--limit"}));
  EXPECT_EQ(done.err.find("scale"), std::string::npos);
  EXPECT_TRUE(is_empty(path() / "captures"));
}

TEST_F(CaptureGpu, RecordsTheDriverApi) {
  ASSERT_NO_FATAL_FAILURE(build("driver.cu", {"-cubin", "-o", "driver.cubin"}));
  ASSERT_NO_FATAL_FAILURE(
      build("driver.cu", {"-cudart", "none", "-x", "c++", "-lcuda", "-o", "app"}));
  const Finished done = capture();
  EXPECT_EQ(done.status, 0) << done.err;
  EXPECT_EQ(right_variants("count_up"), 6);
  EXPECT_EQ(right_variants("count_up-2"), 6);
}

TEST_F(CaptureGpu, FollowsAStructOfPointers) {
  ASSERT_NO_FATAL_FAILURE(build("pointers.cu"));
  const Finished done = capture();
  EXPECT_EQ(done.status, 0) << done.err;
  EXPECT_EQ(right_variants("mix"), 6);
}

TEST_F(CaptureGpu, RecordsTexturesSurfacesAndTensorMaps) {
  ASSERT_NO_FATAL_FAILURE(build("views.cu", {"-lcuda", "-o", "app"}));
  const Finished done = capture();
  ASSERT_EQ(done.status, 0) << done.err;
  EXPECT_TRUE(mentions(done.err, {"left out from_layers", "'layers': it has layers"}));
  EXPECT_TRUE(mentions(space("blend"), {R"("type": "uint8x4", "shape": [4800])", "[3, 48, 100]",
                                        R"("pitched", "address": "border", "filter": "linear")",
                                        R"("address": "wrap", "normalized": true)",
                                        R"("shape": [48, 100], "role": "out")"}));
  EXPECT_EQ(right_variants("blend"), 6);
  EXPECT_TRUE(mentions(space("numbers"), {R"("a", "type": "uint64")"}));
  if (list_gpus().front().info.arch < 90) return;
  EXPECT_TRUE(mentions(space("first_column"), {R"("box": ["TILE_ROWS", 4])"}));
  EXPECT_GT(right_variants("first_column"), 2);
}

TEST_F(CaptureGpu, KeepsWhatCameBeforeACrash) {
  ASSERT_NO_FATAL_FAILURE(build("crash.cu"));
  const Finished done = capture();
  EXPECT_EQ(done.status, 1);
  EXPECT_EQ(done.out, "cudaErrorIllegalAddress\n");
  EXPECT_TRUE(mentions(done.err, {"left out stray: the launch failed", "ended by a signal"}));
  EXPECT_EQ(right_variants("number"), 6);
}

}  // namespace
}  // namespace varitune::test
