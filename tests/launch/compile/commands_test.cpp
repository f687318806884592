// `tune check` and `tune init`, as a user runs them.
#include <fmt/format.h>

#include "launch/compile/toolkit.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

class Commands : public ::testing::Test, public Scratch {
 protected:
  Commands() {
    write("größe 1/k.cu", R"(__global__ void __launch_bounds__(128) k(int* out, int n) {
      static_assert(TILE != 3, "no threes");
      out[n] = TILE;
    })");
  }

  Finished check(const std::string& parameters, std::vector<std::string> flags = {},
                 const char* n_type = "int32", const char* reference = R"("none")") const {
    write("s.json", fmt::format(R"({{"kernel": {{"source": "größe 1/k.cu", "entry": "k"}},
        "problems": [{{"n": 1}}], "parameters": {{{}}}, "constraints": ["TILE >= n"],
        "arguments": [{{"name": "out", "type": "int32", "shape": [9], "role": "out"}},
                      {{"name": "count", "type": "{}", "value": "n"}}],
        "launch": {{"block": ["BLOCK"], "grid": [1]}}, "reference": {}}})",
                                parameters, n_type, reference));
    flags.insert(flags.begin(), {"check", "--space", "s.json"});
    return call(flags);
  }

  Finished call(const std::vector<std::string>& words) const {
    return tune(words, path(), {{"XDG_CACHE_HOME", path() / "xdg"}});
  }
};

TEST_F(Commands, CheckCountsAndCompilesTheBaseline) {
  const char* parameters = R"("BLOCK": [32, 64], "TILE": [0, 1, 3])";
  const Finished first = check(parameters, {"--json", "--arch", "sm_80"});
  EXPECT_EQ(first.status, 0) << first.err;
  EXPECT_TRUE(mentions(first.out, {R"("cartesian": 6)", R"("valid": 4)", R"("arch": 80)"}));

  const Finished other = check(parameters, {"--problem", "n=2"});
  EXPECT_EQ(other.status, 1);
  EXPECT_TRUE(mentions(other.err, {"TILE=3", "größe 1/k.cu:2: error", "no threes"}));
  EXPECT_EQ(check(parameters, {"--problem", "n=2", "--no-compile"}).status, 0);
}

TEST_F(Commands, CheckAllTellsLimitsFromErrors) {
  const Finished limits = check(R"("BLOCK": [32, 256, 2048], "TILE": [1, 2])", {"--all"});
  EXPECT_EQ(limits.status, 0) << limits.err;
  EXPECT_TRUE(mentions(limits.out, {"2 ok", "4 launch_error"}));
  EXPECT_TRUE(mentions(limits.err, {"__launch_bounds__ of 128", "2048"}));

  const Finished errors = check(R"("BLOCK": [32, 64], "TILE": [1, 3])", {"--all", "--json"});
  EXPECT_EQ(errors.status, 1);
  EXPECT_TRUE(mentions(errors.out, {R"("compile_error": 2)"}));
  EXPECT_EQ(errors.err.find("compile_error"), errors.err.rfind("compile_error"));
}

TEST_F(Commands, CheckDumpsTheVariantThatIsAskedFor) {
  const Finished done =
      check(R"("BLOCK": [32], "TILE": [1, 777])", {"--only", "TILE=777", "--dump", "out"});
  ASSERT_EQ(done.status, 0) << done.err;
  EXPECT_TRUE(mentions(read_file(path() / "out/s.variant.cu"), {"#define TILE 777", "no threes"}));
  EXPECT_TRUE(mentions(read_file(path() / "out/s.variant.ptx"), {".entry", ", 777;"}));
  EXPECT_TRUE(exists(path() / "out/s.variant.sass") || mentions(done.err, {"nvdisasm"}));
}

TEST_F(Commands, CheckNamesAnArgumentOfAnotherKind) {
  const Finished done = check(R"("BLOCK": [32], "TILE": [1])", {}, "float32");
  EXPECT_EQ(done.status, 0);
  EXPECT_TRUE(
      mentions(done.err, {"warning: s.json: 'count' has the type float32, but k takes int"}));
}

TEST_F(Commands, CommentsMayBeInAnyEncoding) {
  // Shift-JIS, with each of the five bytes that Windows-1252 leaves undefined.
  write("größe 1/k.cu",
        "// \x81\x42\x8d\x73\x8f\x6f\x90\x94\x9d\x9e\n__global__ void k(int*, int) {}");
  EXPECT_EQ(check(R"("BLOCK": [32], "TILE": [1])").status, 0);
}

TEST_F(Commands, CheckRefusesBadInput) {
  const char* parameters = R"("BLOCK": [32], "TILE": [1])";
  const Finished wide = check(parameters, {}, "int64");
  EXPECT_EQ(wide.status, 2);
  EXPECT_TRUE(mentions(wide.err, {"s.json", "'count'", "'k'"}));
  const Finished unjudged =
      check(parameters, {}, "int32", R"({"entry": "gone", "block": [1], "grid": [1]})");
  EXPECT_EQ(unjudged.status, 2);
  EXPECT_TRUE(mentions(unjudged.err, {"s.json", "kernel 'gone'"}));
  EXPECT_EQ(check(parameters, {"--arch", "hopper"}).status, 2);
}

TEST_F(Commands, CheckEstimatesWhatItCannotCount) {
  std::string parameters = R"("BLOCK": [32], "TILE": [1])";
  for (int i = 0; i < 25; ++i) parameters += fmt::format(R"-(, "P{}": "range(10)")-", i);
  const Finished counted = check(parameters, {"--json", "--no-compile"});
  EXPECT_EQ(counted.status, 0) << counted.err;
  EXPECT_TRUE(
      mentions(counted.out, {R"("cartesian": 1e+25)", R"("valid": null)", "valid_estimate"}));
  EXPECT_EQ(check(parameters, {"--all"}).status, 2);
}

TEST_F(Commands, InitWritesASpaceThatChecksAndReplacesNothing) {
  const std::vector<std::string> init{"init", "größe 1/k.cu", "--out", "spaces/k.json"};
  EXPECT_EQ(call(init).status, 0);
  const Finished checked = call({"check", "--space", "spaces/k.json"});
  EXPECT_EQ(checked.status, 0) << checked.err;
  EXPECT_EQ(call(init).status, 2);
  EXPECT_TRUE(
      mentions(call({"init", "größe 1/k.cu"}).out, {R"("source": "größe 1/k.cu")", "TILE"}));
  EXPECT_TRUE(mentions(call({"init", "nothing.cu"}).err, {"nothing.cu"}));
}

TEST_F(Commands, CheckKnowsEachArchitecturesLimitsOrSaysWhoseItTakes) {
  const char* parameters = R"("BLOCK": [32], "TILE": [1])";
  EXPECT_EQ(DeviceInfo::for_arch(88).max_shared_bytes, 99U << 10);
  EXPECT_EQ(DeviceInfo::for_arch(110).max_threads_per_sm, 1536);
  EXPECT_EQ(check(parameters, {"--no-compile", "--arch", "sm_110f"}).err, "");
  EXPECT_TRUE(mentions(check(parameters, {"--no-compile", "--arch", "130"}).err,
                       {"sm_130 are not known", "sm_121"}));
}

TEST_F(Commands, AnEditedHeaderOfTheToolkitIsCompiledAgain) {
  write("cuda/include/vector_types.h", "");
  write("cuda/include/lib/outer.h", "#include \"inner.h\"\n");
  write("cuda/include/lib/inner.h", "#pragma once\nconstexpr int release = 1;\n");
  create_directory_symlink(toolkit().nvrtc.parent_path(), path() / "cuda/lib");
  write("k.cu", "#include <lib/outer.h>\n__global__ void k() { static_assert(release == 1); }");
  write("k.json", R"({"kernel": {"source": "k.cu", "entry": "k", "compiler": "nvrtc"},
      "launch": {"block": [1], "grid": [1]}, "reference": "none"})");
  const auto checked = [&] {
    return tune({"check", "--space", "k.json"}, path(),
                {{"XDG_CACHE_HOME", path() / "xdg"}, {"CUDA_HOME", path() / "cuda"}});
  };
  ASSERT_EQ(checked().status, 0);
  write("cuda/include/lib/inner.h", "#pragma once\nconstexpr int release = 22;\n");
  EXPECT_TRUE(mentions(checked().err, {"static assertion failed"}));
}

}  // namespace
}  // namespace varitune::test
