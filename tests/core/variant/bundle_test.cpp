#include <varitune/error.hpp>

#include "core/support/text.hpp"
#include "core/variant/project.hpp"

namespace varitune::test {
namespace {

using Bundling = Project;
using Hashes = Project;

std::string keys(const Sources& sources) {
  std::vector<std::string> names;
  for (const auto& [key, text] : sources) names.push_back(key);
  return join(names, " ");
}

TEST_F(Bundling, FollowsIncludesAsACompilerDoes) {
  write("k.cu",
        "#include \"a/x.h\"\n  #  include /* c */ <y.h>\n#include <z.h>\n#include <cstdint>\n");
  write("a/x.h", "#pragma once\n#include \"same.h\"\n#include \"../b/x.h\"\n");
  write("b/x.h", "#include \"same.h\"\n#include \"../a/x.h\"\n");
  for (const char* name : {"a/same.h", "b/same.h", "same.h", "inc/y.h", "y.h", "opt/z.h"})
    write(name, "");
  const Program program = variant({{"kernel", R"({"source": "./k.cu", "entry": "k",
      "include_dirs": ["inc/"], "options": ["-I", "opt", "-lineinfo"]})"}})
                              .program;
  EXPECT_EQ(keys(*program.sources), "a/same.h a/x.h b/same.h b/x.h inc/y.h k.cu opt/z.h");
  EXPECT_EQ(program.resolve("b/x.h", "same.h", true), "b/same.h");
  EXPECT_EQ(program.resolve("k.cu", "cstdint", false), std::nullopt);
  EXPECT_EQ(program.options, std::vector<std::string>{"-lineinfo"});
}

TEST_F(Bundling, TakesConditionalIncludesButNoneInCommentsOrStrings) {
  write("k.cu", R"-(#if 0
don't
#include "missing.h"
#include "yes.h"
#endif
// continued \
#include "no.h"
/*
#include "no.h" */
const char* text = R"x(
#include "no.h")x";
#if __has_include("probed.h")
#endif)-");
  for (const char* name : {"yes.h", "no.h", "probed.h"}) write(name, "");
  EXPECT_EQ(keys(*bundle().sources), "k.cu probed.h yes.h");
}

TEST_F(Bundling, GuessesTheFilesThatMacrosName) {
  write("k.cu", "#define OTHER \"deep/other.h\"\n#include OTHER\n#include QUOTE(forms/FORM.cuh)\n");
  for (const char* name : {"deep/other.h", "forms/slow.cuh", "forms/fast.cuh", "forms/unused.cuh"})
    write(name, "");
  EXPECT_EQ(keys(*bundle({{"parameters", R"({"BLOCK": [1], "FORM": ["slow", "fast"]})"}}).sources),
            "deep/other.h forms/fast.cuh forms/slow.cuh k.cu");
}

TEST_F(Bundling, ReadsASourceForEachValueOfAPlaceholder) {
  write("a.cu", "");
  write("b.cu", "");
  const Instance made = instance({{"kernel", R"({"source": "{FORM}.cu", "entry": "k"})"},
                                  {"parameters", R"({"BLOCK": [1], "FORM": ["a", "b", "c"]})"}});
  EXPECT_EQ(keys(*made.variant({{"BLOCK", 1}, {"FORM", "b"}}).program.sources), "b.cu");
  EXPECT_ERROR(InputError, made.variant({{"BLOCK", 1}, {"FORM", "c"}}), "s.json", "c.cu");
}

TEST_F(Bundling, OnlyTheKernelsOwnFetchesMakeATextureAVolume) {
  const auto is_flat = [&](const std::string& fetch, const std::string& more) {
    write("k.cu", "__global__ void k(cudaTextureObject_t t) { " + fetch + "; }\n" + more);
    return variant({{"arguments", R"([{"name": "in", "type": "float32", "shape": [4, 4, 3]},
                                      {"name": "t", "texture": "in", "layout": "array"}])"}})
        .arguments[1]
        .as<arg::Texture>()
        ->style.flat;
  };
  for (const char* more :
       {"// unlike tex3D, this reads rows", "const char* s = \"tex3D\";", "#if 0\ntex3D\n#endif",
        "__global__ void other(cudaTextureObject_t t) { tex3D<float>(t, 0, 0, 0); }"}) {
    EXPECT_TRUE(is_flat("tex2D<float>(t, 0, 0)", more)) << more;
  }
  EXPECT_FALSE(is_flat("tex3DLod<float>(t, 0, 0, 0, 0)", "// not tex2D"));
  EXPECT_FALSE(is_flat("tex2D<float>(u, 0, 0) + FETCH", "#define FETCH tex3D<float>(t, 0, 0, 0)"));
}

TEST_F(Bundling, TakesTheMacrosThatNvccWouldFromOptions) {
  const Program program = variant({{"kernel", R"({"source": "k.cu", "entry": "k", "options":
      ["-DA=1,B=2,C", "-DLIST=1,2", "-DT=Pair<X,Y>", "-Xcompiler", "-fPIC,-DD=4", "-Xcompiler=-Wall"]})"}})
                              .program;
  EXPECT_EQ(join(program.options, " "),
            "-DA=1 -DB=2 -DC -DLIST=1,2 -DT=Pair<X,Y> -DD=4 -Xcompiler=-Wall");
}

TEST_F(Bundling, NamesAMissingSource) {
  EXPECT_ERROR(InputError, bundle({{"kernel", R"({"source": "gone.cu", "entry": "k"})"}}), "s.json",
               "gone.cu");
}

TEST_F(Bundling, LeavesOutTheToolkitsHeaders) {
  write("k.cu", "#include <vector_types.h>\n");
  write("cuda/vector_types.h", "");
  write("cuda/cuda_runtime_api.h", "");
  EXPECT_EQ(keys(*bundle({{"kernel", R"({"source": "k.cu", "entry": "k", "options": ["-Icuda"]})"}})
                      .sources),
            "k.cu");
}

TEST_F(Hashes, FingerprintIgnoresEncodingAndLineEnds) {
  write("k.cu", "a\nb\n");
  const std::string plain = source_fingerprint(bundle());
  write("k.cu",
        "\xEF\xBB\xBF"
        "a\r\nb\r\n");
  EXPECT_EQ(source_fingerprint(bundle()), plain);
  write("k.cu", {"\xFF\xFE"
                 "a\0\n\0b\0\n\0",
                 10});
  EXPECT_EQ(source_fingerprint(bundle()), plain);
  write("k.cu", "// café\n");
  const std::string accented = source_fingerprint(bundle());
  write("k.cu", "// caf\xE9\n");
  EXPECT_EQ(source_fingerprint(bundle()), accented);
}

TEST_F(Hashes, FingerprintSurvivesCaptureAndRelocation) {
  for (const std::string folder : {"", "moved/src/"}) {
    write(folder + "k.cu", "#include <h.h>\n");
    write(folder + "inc/h.h", "int x;");
  }
  write("reference.cu", "int y;");
  const Bundle original = bundle(
      {{"kernel", R"({"source": "k.cu", "entry": "k", "options": ["-Iinc"]})"},
       {"reference", R"({"source": "reference.cu", "entry": "r", "block": [1], "grid": [1]})"}});
  const Bundle moved = bundle(
      {{"kernel",
        R"({"source": "moved/src/k.cu", "entry": "k", "include_dirs": ["moved/src/inc"]})"},
       {"problems", R"([{"n": 7}])"},
       {"parameters", R"({"BLOCK": [8]})"},
       {"arguments",
        R"([{"name": "out", "type": "float32", "shape": [7], "role": "inout", "fill": {"constant": 1}},
                        {"name": "n", "type": "int32", "value": 7}])"}});
  EXPECT_EQ(source_fingerprint(moved), source_fingerprint(original));
}

TEST_F(Hashes, BothChangeWithWhatDecidesTheCode) {
  write("k.cu", "#include \"h.h\"\n");
  write("h.h", "1");
  const std::string fingerprint = source_fingerprint(bundle());
  const std::string context = instance().trial_context("c");
  const auto expect_new = [&](const Members& change) {
    SCOPED_TRACE(change.empty() ? "the header" : change.begin()->second);
    EXPECT_NE(source_fingerprint(bundle(change)), fingerprint);
    EXPECT_NE(instance(change).trial_context("c"), context);
  };
  expect_new({{"kernel", R"({"source": "k.cu", "entry": "other"})"}});
  expect_new({{"kernel", R"({"source": "k.cu", "entry": "k", "options": ["-use_fast_math"]})"}});
  expect_new({{"defines", R"({"N": "n"})"}});
  expect_new({{"parameters", R"({"BLOCK": {"values": [32, 64], "define": false}})"}});
  expect_new({{"launch", R"({"block": ["BLOCK"], "grid": [1]})"}});
  expect_new({{"arguments", R"([{"name": "out", "type": "float64", "shape": ["n"], "role": "out"},
                                {"name": "n", "type": "int32", "value": "n"}])"}});
  write("h.h", "2");
  expect_new({});
}

TEST_F(Hashes, ContextLetsASpaceGrow) {
  const std::string reference = R"({"entry": "r", "block": [1], "grid": [1]})";
  EXPECT_EQ(instance({{"reference", reference}}).trial_context("c"),
            instance({{"reference", reference},
                      {"parameters", R"({"BLOCK": [16, 32, 64]})"},
                      {"problems", R"([{"n": 100}, {"n": 5}])"},
                      {"constraints", R"(["BLOCK < 64"])"},
                      {"kernel", R"({"entry": "k", "source": "k.cu"})"}})
                .trial_context("c"));
}

TEST_F(Hashes, ContextCoversTheMeasurement) {
  const std::string context = instance().trial_context("c");
  EXPECT_NE(instance().trial_context("d"), context);
  EXPECT_NE(instance({}, {.name = "other"}).trial_context("c"), context);
  EXPECT_NE(instance({{"problems", R"([{"n": 5}])"}}).trial_context("c"), context);
  EXPECT_NE(instance({{"timing", R"({"cache": "cold"})"}}).trial_context("c"), context);
  EXPECT_NE(instance({{"tolerance", R"({"abs": 1})"}}).trial_context("c"), context);

  const Members from_file{{"reference", R"({"files": {"out": "want.bin"}})"}};
  write("want.bin", "one");
  const std::string first = instance(from_file).trial_context("c");
  write("want.bin", "two");
  EXPECT_NE(instance(from_file).trial_context("c"), first);
}

TEST(Pruning, HostCodeGoesWhileHelpersAndPositionsStay) {
  const std::string text = R"(#define CHECK(x) report(x)
#define SQUARE(x) multiply(x, x)
void report(std::string why);
float multiply(float a, float b) { return a * b; }
namespace { void report(std::string why) { std::cerr << why; } }
KERNEL void hidden() {}
__global__ void k(float* p) { *p = SQUARE(*p); }
int main() {
#pragma unroll
#if VERBOSE
  CHECK("}");
#endif
  k<<<1, 1>>>(nullptr);
})";
  Sources sources{{"k.cu", text}};
  prune(sources, "hidden k");
  const std::string& left = sources["k.cu"];
  for (const char* kept :
       {"float multiply", "void hidden", "*p = SQUARE", "#if VERBOSE", "#endif"}) {
    EXPECT_EQ(left.find(kept), text.find(kept)) << kept;
  }
  for (const char* gone : {"std::", "main", "<<<", "unroll"})
    EXPECT_EQ(left.find(gone), std::string::npos) << gone;
}

TEST(Pruning, LeavesWhatItCannotBeSureOf) {
  for (const char* text :
       {"int unused() { return 1; } __host__ __device__ void f() {}",
        "__global__ void other() {\n#include \"body.h\"\n}",
        "#define NAME k\n__global__ void NAME() {}", "DEFINE_KERNEL(k)\n__global__ void other() {}",
        "#if A\n__global__ void other(int) {\n#else\nvoid other() {\n#endif\n}\nint x;"}) {
    Sources sources{{"k.cu", text}};
    prune(sources, "k");
    EXPECT_EQ(sources["k.cu"], text);
  }
}

TEST_F(Bundling, AVariantCompilesOnlyItsOwnKernels) {
  write("k.cu", "__global__ void a() {}\n__global__ void __launch_bounds__(BLOCK) b() {}\n");
  const Instance made = instance({{"kernel", R"({"source": "k.cu", "entry": "{FORM}"})"},
                                  {"parameters", R"({"BLOCK": [1], "FORM": ["a", "b"]})"}});
  const Program a = made.variant({{"BLOCK", 1}, {"FORM", "a"}}).program;
  EXPECT_EQ(trim(a.sources->at("k.cu")), "__global__ void a() {}");
  EXPECT_TRUE(a.macros.empty());
  EXPECT_EQ(made.variant({{"BLOCK", 1}, {"FORM", "b"}}).program.macros.size(), 1);
}

}  // namespace
}  // namespace varitune::test
