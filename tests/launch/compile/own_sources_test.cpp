// A user's files, compiled as they are and as nvcc would read them, for a GPU and for `host`.
#include <fmt/format.h>

#include "core/space/reader.hpp"
#include "core/variant/bundle.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

class OwnSources : public ::testing::Test, public Scratch {
 protected:
  /// The kernel file is `head`, and then a kernel that asserts `condition`.
  void write_space(const std::string& head, const std::string& condition,
                   const std::string& kernel_keys = "") const {
    write("k.cu",
          fmt::format("{}\n__global__ void k(int* out) {{ static_assert({}); *out = 1; }}\n", head,
                      condition));
    write("k.json",
          fmt::format(R"({{"kernel": {{"source": "k.cu", "entry": "k", "compiler": "nvrtc"{}}},
      "parameters": {{"TILE": [8]}}, "arguments": [{{"name": "out", "type": "int32", "shape": [1], "role": "out"}}],
      "launch": {{"block": [1], "grid": [1]}}, "reference": {{"parameters": {{}}}}}})",
                      kernel_keys));
  }

  ::testing::AssertionResult holds() const {
    for (const Finished& done : {tune({"check", "--space", "k.json"}, path()),
                                 tune({"--space", "k.json", "--device", "host"}, path())}) {
      if (done.status != 0) return ::testing::AssertionFailure() << done.err;
    }
    return ::testing::AssertionSuccess();
  }

  std::string fingerprint() const {
    return source_fingerprint(make_bundle(read_space(path() / "k.json")));
  }
};

TEST_F(OwnSources, AParameterOverridesAPlainDefineInAHeader) {
  write("sizes.h",
        "#ifndef SIZES_H\n#define SIZES_H\n#define TILE \\\n  16  // a side\n#define AREA (TILE * "
        "TILE)\n#endif\n");
  write_space("#include \"sizes.h\"", "AREA == 64 && __LINE__ == 2");
  EXPECT_TRUE(holds());
  EXPECT_TRUE(mentions(tune({"--space", "k.json", "--device", "host"}, path()).out,
                       {"set in the source, at sizes.h:3: #define TILE 8", "k<<<1, 1>>>(out);",
                        "varitune::Kernel kernel(\"k.json\")"}));
}

TEST_F(OwnSources, AMacroThatTheSourceUndefinesIsItsOwn) {
  write_space("#undef TILE\n#define TILE 16", "TILE == 16");
  EXPECT_TRUE(holds());
}

TEST_F(OwnSources, LinksLeadWhereTheyDoOnDisk) {
  write("vendor/include/api.h", "#include \"../detail/gain.h\"\n");
  write("vendor/include/once.h", "#pragma once\nconstexpr int once = 1;\n");
  write("vendor/detail/gain.h", "#define GAIN 3\n");
  write("detail/gain.h", "#define GAIN 1\n");
  create_directory_symlink(Path("vendor/include"), path() / "lib");
  write_space("#include \"lib/api.h\"\n#include \"lib/once.h\"\n#include \"vendor/include/once.h\"",
              "GAIN == 3 && once");
  EXPECT_TRUE(holds());
}

TEST_F(OwnSources, AHeaderIsReadOnceByARelativeAndAnAbsolutePath) {
  write("include/once.h", "#  pragma  once\nconstexpr int once = 1;\n");
  const std::string folders = fmt::format(R"(, "include_dirs": ["{}/include"])", path().string());
  for (const char* head : {"#include \"include/once.h\"\n#include <once.h>",
                           "#include <once.h>\n#include \"include/once.h\""}) {
    write_space(head, "once", folders);
    EXPECT_TRUE(holds()) << head;
  }
}

TEST_F(OwnSources, ALinkDoesNotChangeTheFingerprint) {
  write("lib/api.h", "#include \"../gain.h\"\n");
  write("gain.h", "#define GAIN 3\n");
  write_space("#include \"lib/api.h\"", "GAIN == 3");
  const std::string before = fingerprint();
  rename(path() / "lib", path() / "moved");
  create_directory_symlink(Path("moved"), path() / "lib");
  EXPECT_EQ(fingerprint(), before);
}

TEST_F(OwnSources, AProbeThatAMacroNamesSeesItsFile) {
  write("there.h", "\n");
  write_space("#define MARKER \"there.h\"\n#if __has_include(MARKER)\n#define SEEN 1\n#endif",
              "SEEN");
  EXPECT_TRUE(holds());
}

TEST_F(OwnSources, OnlyTheToolkitsHeadersAreLeftOutOfASharedPrefix) {
  for (const char* name : {"cuda_runtime_api.h", "vector_types.h", "cuda_fp16.h"}) {
    write(Path("prefix") / name, "// Copyright NVIDIA\n#error not this copy\n");
  }
  write("prefix/small/gain.h", "#define GAIN 3\n");
  write_space("#include <cuda_fp16.h>\n#include <small/gain.h>", "GAIN == 3",
              R"(, "include_dirs": ["prefix"])");
  EXPECT_TRUE(holds());
}

TEST_F(OwnSources, ComplexNumbersNeedNoGpu) {
  write_space(
      "#include <cuComplex.h>\n__device__ double f(cuDoubleComplex z) { return cuCabs(cuCdiv(z, "
      "cuConj(z))); }",
      "sizeof(cuComplex) == 8");
  EXPECT_TRUE(holds());
}

TEST_F(OwnSources, IncludeNextGoesOnFromTheFolderOfItsFile) {
  write("first/gain.h", "#include_next <gain.h>\nconstexpr int twice = 2 * gain;\n");
  write("second/gain.h",
        "#if __has_include_next(\"gain.h\") && !__has_include_next(<none.h>)\n"
        "#include_next \"gain.h\"\n#endif\n#include_next <stdint.h>\n"
        "constexpr int32_t gain = base + 1;\n");
  write("third/gain.h", "constexpr int base = 2;\n");
  write_space("#include <gain.h>", "twice == 6",
              R"(, "include_dirs": ["first", "second", "third"])");
  EXPECT_TRUE(holds());
  const std::string before = fingerprint();
  write("third/gain.h", "constexpr int base = 3;\n");
  EXPECT_NE(fingerprint(), before);
}

}  // namespace
}  // namespace varitune::test
