

#include <algorithm>
#include <cstdlib>

#include <varitune/error.hpp>

#include "launch/compile/cubin.hpp"
#include "launch/compile/device_options.hpp"
#include "launch/compile/stand_ins.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

namespace fs = std::filesystem;

Program program_of(Sources sources, std::vector<Program::Macro> macros = {}) {
  return {std::make_shared<const Sources>(std::move(sources)),
          "k.cu",
          std::move(macros),
          {},
          {},
          {"k"}};
}

Program program_of(const std::string& source, std::vector<Program::Macro> macros = {}) {
  return program_of(Sources{{"k.cu", source}}, std::move(macros));
}

Compilation compile(const Program& program, int arch = 90) {
  return make_gpu_compiler(arch)->compile(program, CompileMode::alone);
}

::testing::AssertionResult compiles(const Program& program) {
  const Compilation compilation = compile(program);
  if (compilation.binary && compilation.log.empty()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << compilation.log;
}

TEST(Nvrtc, LowersTemplatesAndSymbolsWithMacrosNamedAsBuiltInsAre) {
  Program program = program_of(R"(
      namespace ns { __constant__ int c[2]; int helper() { return T + U; }
      template <class V, int M> __global__ void k(V* p) { *p = c[M] + helper(); } }
      extern "C" __global__ void plain() {})",
                               {{"T", "128", true}});
  program.options = {"-D", "U=1", "-O3", "-Xptxas", "-O2"};
  program.entries = {"ns::k<float, 1>", "plain"};
  program.symbols = {"ns::c"};
  const Compilation compilation = compile(program);
  ASSERT_TRUE(compilation.binary) << compilation.log;
  EXPECT_EQ(compilation.binary->lowered,
            (std::map<std::string, std::string>{{"ns::k<float, 1>", "_ZN2ns1kIfLi1EEEvPT_"},
                                                {"plain", "plain"},
                                                {"ns::c", "_ZN2ns1cE"}}));
}

TEST(Nvrtc, TellsHeadersOfOneNameApart) {
  Program program = program_of(
      {{"k.cu",
        "#include \"a/x.h\"\n#include \"b/x.h\"\n#include \"math.h\"\n#include <math.h>\n"
        "#define NAME \"a/late.h\"\n#include NAME\n"
        "__global__ void k() { static_assert(a + b + mine + late + first == 15 && M_PI > 3); }"},
       {"a/x.h", "#include \"same.h\""},
       {"b/x.h", "#include \"same.h\"\n#include \"../a/same.h\""},
       {"a/same.h", "#pragma once\nconstexpr int a = 1;"},
       {"b/same.h", "constexpr int b = 2;"},
       {"math.h", "constexpr int mine = 3;"},
       {"a/late.h", "constexpr int late = 4;"},
       {"first.h", "constexpr int first = 5;"}});
  program.pre_includes = {"first.h"};
  EXPECT_TRUE(compiles(program));
}

constexpr std::string_view uses_of_stand_ins = R"(
struct Pair { char c; double d; };
__global__ void k(float* p, std::int64_t i, uint u) {
  static_assert(offsetof(Pair, d) == 8 && sizeof(uintptr_t) == 8 && UINT64_C(1) << 40 > INT32_MAX);
  static_assert(INT_MIN < 0 && LLONG_MAX == INT64_MAX && UINT16_MAX == 65535 && CHAR_BIT == 8);
  static_assert(FLT_MAX == std::numeric_limits<float>::max() && FLT_MIN == std::numeric_limits<float>::min());
  static_assert(DBL_MAX == std::numeric_limits<double>::max() && DBL_MIN == std::numeric_limits<double>::min());
  static_assert(FLT_EPSILON == 0x1p-23f && DBL_EPSILON == 0x1p-52 && INFINITY > FLT_MAX);
  static_assert(std::is_same_v<decltype(std::sqrt(1.f)), float> && std::is_same_v<decltype(pow(1.f, 2.0)), double>);
  std::array<std::size_t, 2> a{std::move(u), 2};
  *p = std::max(std::abs(*p), NAN) + std::sqrt(i) + std::pow(2, u) + std::isnan(*p) + M_PI + a[1];
  assert(p != NULL);
  std::printf("%" PRId64, i);
})";

TEST(Nvrtc, StandInsCoexistWithTheToolkitInEitherOrder) {
  std::string standard =
      "#include <cuda_runtime.h>\n#include <cuda.h>\n#include <limits>\n#include <array>\n"
      "#include <type_traits>\n";
  for (const auto& [name, text] : stand_ins()) {
    if (!forwards_to_toolkit(name)) standard.insert(0, "#include <" + name + ">\n");
  }
  const std::string toolkit =
      "#include <cooperative_groups.h>\n#include <cuda_fp16.h>\n"
      "#include <cuda_bf16.h>\n#include <cub/warp/warp_reduce.cuh>\n";
  EXPECT_TRUE(compiles(program_of(standard + toolkit + std::string(uses_of_stand_ins))));
  EXPECT_TRUE(compiles(program_of(toolkit + standard + std::string(uses_of_stand_ins))));
}

TEST(Nvrtc, PassesOverHeadersThatOnlyHostCodeNeeds) {
  EXPECT_TRUE(
      compiles(program_of("#include <filesystem>\n#include <mpi.h>\n#include <omp.h>\n"
                          "#include <sys/stat.h>\n#include <thread>\n__global__ void k() {}")));
}

TEST(Nvrtc, PassesOverASystemHeaderUnlessItMayMatter) {
  const std::string head = "#include <arpa/inet.h>\n#include <thrust/device_vector.h>\n";
  EXPECT_TRUE(compiles(program_of(head + "__global__ void k() {}")));
  EXPECT_FALSE(compiles(program_of(head + "__global__ void k(int* out) { *out = AF_INET; }")));
  EXPECT_FALSE(compiles(
      program_of(head + "__global__ void k(int* p) {\n#ifdef AF_INET\n*p = 1;\n#endif\n}")));
  EXPECT_FALSE(compiles(program_of("#include <no/such.h>\n__global__ void k() {}")));
}

TEST(Nvrtc, RefusesAConditionOnAMacroThatOnlyTheRealHeaderHas) {
  for (const std::string head :
       {"#include <thrust/host_vector.h>\n#if THRUST_VERSION > 1",
        "#include <cerrno>\n#ifdef EINVAL", "#include <limits.h>\n#if 0\n#elif PATH_MAX",
        "#include <float.h>\n#if LDBL_MANT_DIG > 53",
        "#include <endian.h>\n#if __BYTE_ORDER == __BIG_ENDIAN",
        "#include <cstdio>\n#ifndef BUFSIZ\n#define BUFSIZ 1",
        "#include <ctime>\n#define RATE CLOCKS_PER_SEC\n#define FAST (RATE > 9)\n#if FAST"}) {
    const Compilation compilation =
        compile(program_of(head + "\n#define A 1\n#else\n#define A 2\n#endif\n#define B "
                                  "A\n__global__ void k(int* p) { *p = B; }"));
    EXPECT_FALSE(compilation.binary) << head;
    EXPECT_NE(compilation.log.find("a macro of a host header"), std::string::npos) << head;
  }
}

TEST(Nvrtc, RefusesTypesThatHaveAnotherSizeOnTheHost) {
  const auto compiled_with = [](const std::string& type) {
    return compile(
        program_of("#include <cstdint>\n__global__ void k(" + type + "* p) { *p = 1; }"));
  };
  for (const char* type : {"int_fast16_t", "std::uint_fast16_t", "int_fast32_t", "uint_fast32_t"})
    EXPECT_NE(compiled_with(type).log.find("has another size"), std::string::npos) << type;
  for (const char* type : {"int_fast8_t", "uint_fast64_t", "int_least16_t"})
    EXPECT_TRUE(compiled_with(type).binary) << type;
}

TEST(Nvrtc, TakesConditionsOnMacrosThatNoHostHeaderDecides) {
  EXPECT_TRUE(compiles(program_of(R"(
      #include <cmath>
      #include <cstdint>
      #include <iostream>
      #include <arpa/inet.h>
      #include <thrust/device_vector.h>
      #if defined(DEBUG) || defined(NDEBUG) || !defined(INT32_MAX) || !__has_include(<arpa/inet.h>)
      #error
      #endif
      #if defined(_WIN32) || defined(_MSC_VER) || defined(_OPENMP) || defined(__HIP_PLATFORM_AMD__)
      #error
      #endif
      #ifndef EXIT_FAILURE
      #define EXIT_FAILURE 1
      #endif
      #ifndef __CUDACC_RTC__
      #ifdef CLOCK_MONOTONIC
      timespec started;
      #endif
      #endif
      #if CHAR_BIT == 8
      #else
      #error
      #endif
      #ifndef M_PI
      #error
      #endif
      #ifndef TILE
      #define TILE 16
      #endif
      __global__ void k() {})")));
}

TEST(Nvrtc, CompilesCubAndLibcudacxx) {
  EXPECT_TRUE(compiles(program_of(R"(
      #include <climits>
      #include <chrono>
      #include <cuda/atomic>
      #include <cuda/std/array>
      #include <cub/block/block_reduce.cuh>
      __global__ void k(int* p) {
        using Reduce = cub::BlockReduce<int, 64>;
        __shared__ Reduce::TempStorage storage;
        const cuda::std::array<int, 2> a{*p, INT_MAX};
        cuda::atomic_ref<int>{*p}.fetch_add(Reduce(storage).Sum(a[0]));
      })")));
}

TEST(Nvrtc, TakesTheHeaderOfAllOfCub) {
  EXPECT_TRUE(compiles(program_of(R"(
      #include <cub/cub.cuh>
      __global__ void k(int* p) {
        __shared__ cub::BlockScan<int, 64>::TempStorage storage;
        cub::BlockScan<int, 64>(storage).InclusiveSum(p[threadIdx.x], p[threadIdx.x]);
      })")));
}

TEST(Nvrtc, GivesWhatNvccIncludesUnaskedUnlessTheSourceHasItsOwn) {
  EXPECT_TRUE(compiles(program_of(
      "__global__ void k(float* p, uint u, uint8_t b) {"
      "constexpr float low = -INFINITY; *p = low + INT_MAX * M_PI + FLT_MAX + std::exp(*p); }")));
  EXPECT_TRUE(
      compiles(program_of("typedef unsigned long uint64_t; typedef unsigned long long ulong;"
                          "__global__ void k(uint64_t* p, ulong u) { *p = u; }")));
}

TEST(Nvrtc, ErrorsHaveTheUsersFileAndLine) {
  const Compilation failed = compile(program_of(
      {{"k.cu",
        "#include <cstdint>\n#include \"inc/h.h\"\n__global__ void k() { int unused; second; }"},
       {"inc/h.h", "\nint x = first;"}},
      {{"A", "1"}, {"B", "2"}}));
  EXPECT_FALSE(failed.binary);
  EXPECT_TRUE(failed.log.starts_with("inc/h.h:2: error")) << failed.log;
  EXPECT_TRUE(mentions(failed.log, {"k.cu:3: error", "second"}));
  EXPECT_TRUE(mentions(compile(program_of("\n#include <nowhere.h>")).log, {"k.cu:2", "nowhere.h"}));
  EXPECT_TRUE(
      mentions(compile(program_of("__global__ void other() {}")).log, {"k.cu", "kernel 'k'"}));
  EXPECT_TRUE(mentions(compile(program_of("__global__ void k() {}"), 11).log, {"architecture"}));
  EXPECT_TRUE(mentions(
      compile(program_of(
                  "__global__ void k(int* p) { __shared__ int s[99999]; s[*p] = 1; *p = s[1]; }"))
          .log,
      {"too much shared data"}));
}

TEST(Nvrtc, SaysWhenAParameterBreaksAHeader) {
  const std::vector<Program::Macro> macros{{"OTHER", "1", true}, {"T", "128", true}};
  const Sources own{{"k.cu", "#include \"h.h\"\n__global__ void k() {}"},
                    {"h.h", "template <typename T> T f();"}};
  EXPECT_TRUE(mentions(compile(program_of(own, macros)).log,
                       {"h.h:1", "parameter T", "\"define\": false"}));
  const std::vector<Program::Macro> x{{"x", "1", true}};
  EXPECT_TRUE(
      mentions(compile(program_of("int a;\n#include <cuda_fp16.h>\n__global__ void k() {}", x)).log,
               {"cuda_fp16", "parameter x", "\"define\": false"}));
  EXPECT_TRUE(compiles(program_of("#include <cuda_fp16.h>\n__global__ void k() {}", x)));
  EXPECT_EQ(compile(program_of("__global__ void k() { int a = T + b; }", macros)).log.find("hint"),
            std::string::npos);
}

TEST(Nvrtc, TargetsTheDeviceAndSpecificFeaturesOnRequest) {
  Program program =
      program_of(R"(__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); })");
  EXPECT_FALSE(compile(program).binary);
  program.options = {"-arch=sm_90a"};
  EXPECT_TRUE(compile(program).binary);
  program = program_of(
      "static_assert(__CUDA_ARCH__ == 900 && __cplusplus > 201703); __global__ void k() {}");
  program.options = {"--gpu-architecture=compute_52", "-std=c++20"};
  EXPECT_TRUE(compiles(program));
  EXPECT_NE(make_gpu_compiler(80)->identity(), make_gpu_compiler(90)->identity());
}

class QuickCompile : public ::testing::Test {
 protected:
  QuickCompile() { setenv("TMPDIR", scratch_.path().c_str(), 1); }
  ~QuickCompile() override { setenv("TMPDIR", scratch_.path().parent_path().c_str(), 1); }

  static Program program(const char* value) {
    return program_of("#include <cuda_fp16.h>\n__global__ void k(__half* p) { *p = X; }",
                      {{"X", value, true}});
  }

  Scratch scratch_;
  std::unique_ptr<Compiler> compiler_ = make_gpu_compiler(90);
};

TEST_F(QuickCompile, GivesTheSameCodeAndErrorsAsCompilingAlone) {
  for (const char* value : {"missing", "1", "2", "missing", "3"}) {
    const Compilation quick = compiler_->compile(program(value), CompileMode::quick);
    const Compilation alone = compiler_->compile(program(value), CompileMode::alone);
    EXPECT_EQ(quick.log, alone.log);
    ASSERT_EQ(quick.binary != nullptr, value[0] != 'm');
    if (!quick.binary) continue;
    EXPECT_EQ(quick.binary->image, alone.binary->image);
    EXPECT_FALSE(quick.binary->alone);
    EXPECT_TRUE(alone.binary->alone);
  }
  EXPECT_TRUE(
      compiler_->compile(program_of("__global__ void k() {}"), CompileMode::quick).binary->alone);
  setenv("VARITUNE_NO_PCH", "1", 1);
  EXPECT_TRUE(compiler_->compile(program("1"), CompileMode::quick).binary->alone);
  unsetenv("VARITUNE_NO_PCH");
}

TEST_F(QuickCompile, SparesCooperativeGroupsTheirDependenciesWhereItCan) {
  const auto image = [&](const char* statement) {
    const Compilation compiled = compiler_->compile(
        program_of(std::string("#include <cooperative_groups.h>\n__global__ void k(int* p) {") +
                   statement + '}'),
        CompileMode::quick);
    EXPECT_TRUE(compiled.binary && !compiled.binary->alone) << compiled.log;
    return compiled.binary ? compiled.binary->image : "";
  };
  constexpr std::string_view libcudacxx = "4cuda3std";  // in the names of its variables
  EXPECT_EQ(image("cooperative_groups::this_grid().sync();").find(libcudacxx), std::string::npos);
  EXPECT_NE(image("cuda::atomic_ref<int>{*p}.fetch_add(1);").find(libcudacxx), std::string::npos);
}

TEST_F(QuickCompile, ClearsUpAfterKilledProcessesAndLeavesLivingOnesAlone) {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (const char* name : {"varitune-pch-dead", "varitune-pch-busy"}) {
    fs::last_write_time(scratch_.write(Path(name) / "preamble.pch", "x").parent_path(), long_ago);
  }
  const FileLock busy(scratch_.path() / "varitune-pch-busy");
  EXPECT_TRUE(compiler_->compile(program("1"), CompileMode::quick).binary);
  const std::vector<Path> left(fs::directory_iterator(scratch_.path()), {});
  EXPECT_EQ(left, std::vector{scratch_.path() / "varitune-pch-busy"});
}

TEST(Cubin, GivesParametersAndLimitsOnEveryArchitecture) {
  Program program = program_of(R"(
      template <int N> struct Bytes { char b[N]; };
      __global__ void __launch_bounds__(96) k(char c, int* p, Bytes<12> s, float4 v) {
        __shared__ int shared[100]; shared[*p] = c; __syncthreads(); *p = shared[1]; }
      __constant__ int table[7];
      __global__ void large(int i, Bytes<20000> s) {})");
  program.entries = {"k", "large"};
  program.symbols = {"table"};
  for (const int arch : {75, 80, 90, 100, 120}) {
    SCOPED_TRACE(arch);
    if (arch >= 100 && toolkit().major < 13) continue;
    const auto binary = compile(program, arch).binary;
    ASSERT_TRUE(binary);
    const std::unique_ptr<Module> module = read_cubin(*binary);
    const Function& kernel = module->function("k");
    EXPECT_EQ(kernel.parameter_sizes(), (std::vector<std::size_t>{1, 8, 12, 16}));
    EXPECT_EQ(kernel.usage().static_shared_bytes, 400);
    EXPECT_EQ(kernel.usage().max_threads, 96);
    EXPECT_EQ(module->function("large").parameter_sizes(), (std::vector<std::size_t>{4, 20000}));
    EXPECT_EQ(module->symbol("table").size, 28);
    EXPECT_ERROR(InputError, module->function("table"), "not a kernel");
    EXPECT_ERROR(Error, read_cubin({binary->image.substr(0, 200)}), "cut short");
  }
}

TEST(Toolkit, IsFoundInTheWheelsOfCuda12) {
  const Scratch wheels;
  for (const char* file :
       {"cuda_nvrtc/lib/libnvrtc.so.12", "cuda_nvrtc/lib/libnvrtc-builtins.so.12.6",
        "cuda_runtime/include/vector_types.h", "cuda_cccl/include/cuda/std/array"}) {
    wheels.write(file, "");
  }
  const Toolkit found = toolkit_in(wheels.path() / "cuda_runtime").value();
  EXPECT_EQ(found.minor, 6);
  EXPECT_TRUE(found.has_header("cuda/std/array") && found.has_header("vector_types.h"));
  EXPECT_EQ(std::ranges::count(nvrtc_options({}, 90, found).flags, "--no-cache"), 0);
  EXPECT_FALSE(toolkit_in(wheels.path()));
}

TEST(Toolkit, IsFoundInACondaPrefix) {
  const Scratch prefix;
  for (const char* file :
       {"lib/libnvrtc.so.13", "include/zlib.h", "targets/x86_64-linux/include/vector_types.h",
        "targets/x86_64-linux/include/cccl/cuda/std/array"}) {
    prefix.write(file, "");
  }
  const Toolkit found = toolkit_in(prefix.path()).value();
  EXPECT_TRUE(found.has_header("cuda/std/array") && found.has_header("vector_types.h"));
  EXPECT_FALSE(found.has_header("zlib.h"));
}

}  // namespace
}  // namespace varitune::test
