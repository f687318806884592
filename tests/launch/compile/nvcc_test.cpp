// nvcc as the second compiler, and sources and options as people have them.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/support/json.hpp"
#include "core/variant/options.hpp"
#include "launch/compile/binary_cache.hpp"
#include "launch/compile/cubin.hpp"
#include "launch/compile/device_options.hpp"
#include "launch/compile/elf.hpp"
#include "launch/compile/missing_name.hpp"
#include "launch/compile/parameter_types.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

class Nvcc : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
    if (!has_nvcc()) GTEST_SKIP() << "no nvcc on this machine";
  }

  static Program program(const std::string& source, std::vector<std::string> entries = {"k"}) {
    return {.sources = std::make_shared<const Sources>(Sources{{"k.cu", source}}),
            .main = "k.cu",
            .entries = std::move(entries),
            .with_nvcc = true};
  }

  /// A space whose kernel adds STEP, in a file that starts with `head`.
  void write_space(const std::string& head, const std::string& kernel_keys = "") const {
    write(
        "k.cu",
        head + "\n__global__ void k(int* out) { out[threadIdx.x] = threadIdx.x + STEP - STEP; }\n");
    write("k.json",
          fmt::format(
              R"({{"kernel": {{"source": "k.cu", "entry": "k"{}}}, "parameters": {{"STEP": [1, 2]}},
      "arguments": [{{"name": "out", "type": "int32", "shape": [32], "role": "out"}}],
      "launch": {{"block": [32], "grid": [1]}}, "reference": {{"parameters": {{}}}}}})",
              kernel_keys));
  }

  Finished check() const { return tune({"check", "--space", "k.json"}, path()); }

  const std::string host_class_ =
      "#include <sys/stat.h>\nstruct File { struct stat status; } file;";
};

TEST_F(Nvcc, BothCompilersLinkAKernelThatLaunchesAKernel) {
  for (const auto& compiler : {make_gpu_compiler(90), make_gpu_compiler(90, /*with_nvcc=*/true)}) {
    Program parent =
        program("__global__ void child() {} __global__ void k(int*) { child<<<1, 1>>>(); }");
    parent.options = {"-rdc=true"};
    const Compilation linked = compiler->compile(parent, CompileMode::alone);
    ASSERT_TRUE(linked.binary) << linked.log;
    EXPECT_EQ(elf::read<Elf64_Ehdr>(linked.binary->image, 0).e_type, ET_EXEC);
    EXPECT_EQ(read_cubin(*linked.binary)->function("k").parameter_sizes().size(), 1);

    parent.sources =
        program("extern __device__ void absent(); __global__ void k() { absent(); }").sources;
    EXPECT_TRUE(mentions(compiler->compile(parent, CompileMode::alone).log, {"absent"}));
  }
}

TEST_F(Nvcc, FindsTemplatesSymbolsAndTypesByTheirCxxNames) {
  Program whole = program(R"(#include <vector>
    namespace ns {
    static __constant__ float weights[3];
    template <typename T, int N> __global__ void k(T* out, long n) { *out = weights[N] * size; }
    }
    extern "C" __global__ void plain(int*) {}
    __global__ void other() {})",
                          {"ns::k<float, 2>", "plain"});
  whole.symbols = {"ns::weights"};
  whole.macros = {{"size", "4", true}};  // <vector> has a use of its own for this name
  const Compilation compiled =
      make_gpu_compiler(90, /*with_nvcc=*/true)->compile(whole, CompileMode::alone);
  ASSERT_TRUE(compiled.binary) << compiled.log;
  const std::unique_ptr<Module> module = read_cubin(*compiled.binary);
  EXPECT_EQ(module->function("ns::k<float, 2>").parameter_sizes().size(), 2);
  EXPECT_EQ(module->symbol("ns::weights").size, 12);
  EXPECT_EQ(parameter_types(*compiled.binary, 0).value().at(1).text, "long");
  EXPECT_EQ(compiled.binary->image.find("_Z5otherv"), std::string::npos);
}

TEST_F(Nvcc, BothCompilersTakeEveryStandard) {
  for (const char* standard : {"-std=c++11", "-std=c++14", "-std=c++20"}) {
    Program old = program("__global__ void k(int* out) { *out = 1; }");
    old.options = {standard};
    for (const auto& compiler :
         {make_gpu_compiler(90), make_gpu_compiler(90, /*with_nvcc=*/true)}) {
      const Compilation compiled = compiler->compile(old, CompileMode::alone);
      EXPECT_TRUE(compiled.binary) << standard << compiled.log;
    }
  }
}

TEST_F(Nvcc, ErrorsHaveTheUsersPlaces) {
  const std::unique_ptr<Compiler> nvcc = make_gpu_compiler(90, /*with_nvcc=*/true);
  EXPECT_TRUE(
      mentions(nvcc->compile(program("\n__global__ void k() { lost(); }"), CompileMode::alone).log,
               {"k.cu:2: error", "lost"}));
  const std::string log =
      nvcc->compile(program("__global__ void other() {}"), CompileMode::alone).log;
  EXPECT_TRUE(is_missing_name(log));
  EXPECT_TRUE(mentions(log, {"kernel 'k'"}));
}

TEST_F(Nvcc, AChangedLibraryHeaderMissesTheCache) {
  const Path header = write("my library/gain.h", "#define GAIN 1\n");
  Program uses = program("#include <gain.h>\n__global__ void k(int* out) { *out = GAIN; }");
  uses.include_dirs = {header.parent_path()};
  const BinaryCache cache(path() / "cache", 1 << 30);
  const std::unique_ptr<Compiler> nvcc = make_gpu_compiler(90, /*with_nvcc=*/true);
  ASSERT_TRUE(cache.compile(*nvcc, uses, CompileMode::alone).binary);
  EXPECT_TRUE(cache.find(nvcc->identity(), uses, CompileMode::alone));
  write(header, "#define GAIN 22\n");
  EXPECT_FALSE(cache.find(nvcc->identity(), uses, CompileMode::alone));
}

TEST_F(Nvcc, TakesOverWhereNvrtcFailsUnlessTheSpaceSaysOtherwise) {
  write_space(host_class_);
  const Finished turned = check();
  EXPECT_EQ(turned.status, 0) << turned.err;
  EXPECT_TRUE(mentions(turned.err, {"note: compiling with nvcc", "k.cu:2", "stat"}));
  EXPECT_EQ(std::ranges::count(turned.err, '\n'), 1) << turned.err;

  write_space(host_class_, R"(, "compiler": "nvrtc")");
  EXPECT_EQ(check().status, 1);
  write_space("#ifdef __CUDACC_RTC__\n#error NVRTC\n#endif", R"(, "compiler": "nvcc")");
  EXPECT_EQ(check().err, "");
}

TEST_F(Nvcc, SaysItsOwnErrorWhereBothFail) {
  write_space(host_class_ + "\nint broken = nowhere;");
  const Finished failed = check();
  EXPECT_EQ(failed.status, 1);
  EXPECT_TRUE(mentions(failed.err, {"nvcc cannot compile it either: k.cu:3", "nowhere"}));
}

TEST_F(Nvcc, ChecksASourceThatHasNoSpace) {
  write("Common/helper.h", host_class_);
  write("samples/one/k.cu",
        "#include <helper.h>\ntemplate <int N> __global__ void k(int* out) { *out = N * TILE; }");
  const Finished checked = tune({"check", "samples/one/k.cu", "--entry", "k", "--json"}, path());
  ASSERT_EQ(checked.status, 0) << checked.err;
  EXPECT_TRUE(mentions(Json::parse(checked.out)["compiler"], {"nvcc"}));
  EXPECT_TRUE(mentions(checked.err, {"TILE=1"}));
  EXPECT_EQ(tune({"check", "samples/one/k.cu", "--entry", "absent"}, path()).status, 2);
  EXPECT_EQ(tune({"check", "samples/one/k.cu", "--all"}, path()).status, 2);
}

TEST_F(Nvcc, TheBaselinesWarningsAreShownOnceAlsoFromTheCache) {
  write_space("__device__ void wait() {\n  __syncthreads;\n}");
  for (int run = 0; run < 2; ++run) {
    const std::string said = tune({"check", "--space", "k.json", "--all"}, path()).err;
    EXPECT_TRUE(mentions(said, {"k.cu:2", "no effect"}));
    EXPECT_EQ(said.find("no effect"), said.rfind("no effect"));
  }
}

TEST_F(Nvcc, TunesAndResumesOnGpu) {
  REQUIRE_GPU();
  write_space(host_class_);
  for (const bool resumed : {false, true}) {
    const Finished tuned = tune({"--space", "k.json", "--json"}, path());
    ASSERT_EQ(tuned.status, 0) << tuned.err;
    EXPECT_TRUE(mentions(tuned.err, {"compiling with nvcc", "2 ok"}));
    EXPECT_EQ(Json::parse(tuned.out)["results"][0]["trials"][1]["resumed"], resumed);
  }
  const Json found = Json::parse(tune({"lookup", "--space", "k.json", "--json"}, path()).out);
  EXPECT_TRUE(mentions(found["measured"]["compiler"], {"nvcc"}));
}

TEST(PastedOptions, OneStringMayHoldSeveralFlags) {
  using Words = std::vector<std::string>;
  EXPECT_EQ(split_options(Words{"-DA=1 -DB=2  --use_fast_math", " "}),
            (Words{"-DA=1", "-DB=2", "--use_fast_math"}));
  EXPECT_EQ(split_options(Words{"-Xptxas -O2 -D N=2"}), (Words{"-Xptxas -O2", "-D N=2"}));
  EXPECT_EQ(split_options(Words{"-DX=(a -b) -DY=4 -1"}), (Words{"-DX=(a -b)", "-DY=4 -1"}));
}

TEST(PastedOptions, AnyNameInGencodeGivesItsFeatures) {
  for (const std::string request :
       {"arch=compute_100f,code=sm_100", "arch=compute_100,code=[sm_100f,sm_103f]"}) {
    const auto flags = nvcc_options(std::vector{"-gencode " + request}, 100).flags;
    EXPECT_EQ(flags.front(), "--gpu-architecture=sm_100f") << request;
  }
}

TEST(PastedOptions, ThoseForTheHostAreDropped) {
  const std::vector<std::string> given = split_options(std::vector<std::string>{
      "-O3 -Xcompiler -fPIC -Xcompiler=-Wall --threads 2 -m64 -lcublas -L/lib -o app -lineinfo "
      "-Xptxas -O3,-warn-spills -maxrregcount 64 -gencode "
      "arch=compute_90a,code=[compute_90a,sm_90a] -ccbin g++"});
  const std::vector<std::string> flags = nvcc_options(given, 90).flags;
  EXPECT_EQ(
      std::vector(flags.begin(), flags.begin() + 6),
      (std::vector<std::string>{"-lineinfo", "--ptxas-options=-O3", "--ptxas-options=-warn-spills",
                                "-maxrregcount=64", "-ccbin=g++", "--gpu-architecture=sm_90a"}));
  const Program program{
      std::make_shared<const Sources>(Sources{{"k.cu", "__global__ void k() {}"}}),
      "k.cu",
      {},
      given,
      {},
      {"k"}};
  const Compilation compiled = make_gpu_compiler(90)->compile(program, CompileMode::alone);
  EXPECT_TRUE(compiled.binary) << compiled.log;
}

}  // namespace
}  // namespace varitune::test
