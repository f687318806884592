#include <cstdlib>

#include "measure/host/bench.hpp"

namespace varitune::test {
namespace {

std::string log_of(const std::string& source, const std::string& entry = "k") {
  const Compilation result =
      make_host_compiler()->compile(program_of(source, {entry}), CompileMode::quick);
  EXPECT_EQ(result.binary, nullptr) << source;
  return result.log;
}

TEST(HostCompiler, TakesTemplatesSymbolsMacrosOptionsAndIncludes) {
  const Program program{.sources = std::make_shared<Sources>(
                            Sources{{"../my kernels/é.cu", R"(
            #include <algorithm>
            #include <cmath>
            #include <cstdint>
            #include <cstdio>
            #include <cstdlib>
            #include <cuda_runtime.h>
            #include <far.h>
            #include "near.h"
            #if defined(__CUDA_ARCH__) || !defined(__VARITUNE_HOST__)
            #error
            #endif
            struct Pair { std::int8_t a; double b; };
            namespace ns {
            __constant__ float gain[3];
            template <typename U, int M>
            __global__ void k(U* out, Pair pair, char c) {
              *out = gain[2] * std::abs(pair.b) + std::sqrt(4.0f) + M + c + near + far + EXTRA;
            }
            })"},
                                    {"../my kernels/near.h", "constexpr int near = 100;"},
                                    {"../../lib/far.h", "constexpr int far = 1000;"}}),
                        .main = "../my kernels/é.cu",
                        .macros = {{"T", "float"}, {"N", "7"}},
                        .options = {"--use_fast_math", "-DEXTRA=20", "--maxrregcount=32"},
                        .include_dirs = {"../../lib"},
                        .entries = {"ns::k<T, N>"},
                        .symbols = {"ns::gain"}};
  Bench bench(compiled(program));
  EXPECT_EQ(bench.module->function("ns::k<T, N>").parameter_sizes(),
            (std::vector<std::size_t>{8, 16, 1}));
  const Module::Symbol gain = bench.module->symbol("ns::gain");
  ASSERT_EQ(gain.size, 12U);
  const float gains[] = {0, 0, 3};
  bench.device->upload(gain.address, std::as_bytes(std::span(gains)));
  const struct {
    std::int8_t a;
    double b;
  } pair{1, -0.5};
  const Address out = bench.zeros<float>(1);
  bench.run(bench.launch("ns::k<T, N>", line(1), line(1), out, pair, char{4}));
  EXPECT_EQ(bench.read<float>(out, 1)[0], 1.5F + 2 + 7 + 4 + 1120);
}

TEST(HostCompiler, GetsAlongWithTheStandardLibraryAndTheUsersOwnNames) {
  Program program = program_of(R"(
    #include <array>
    #include <complex>
    #include <float.h>
    #include <limits>
    #include <stdlib.h>
    #include <string.h>
    #include <type_traits>
    #include <cuda_fp16.h>
    using namespace std;
    __device__ float2 min(float2 a, float2 b) { return {min(a.x, b.x), min(a.y, b.y)}; }
    struct Shape { dim3 blockDim; int block, unix; };
    struct Cell { __device__ Cell() {} float value; };
    namespace {
    template <typename U>
    __device__ U* scratch() {
      extern __shared__ char bytes[];
      return reinterpret_cast<U*>(bytes);
    }
    static __global__ __launch_bounds__(64) void k(float* __restrict__ out, const Shape shape) {
      __shared__ Cell cells[N];
      std::array<uint32_t, 2> pair{1, 2};
      scratch<__half>()[0] = 2.0f;
      cells[1].value = min(make_float2(1, 5), make_float2(3, 4)).y + max(1, 2) + abs(-1.0f);
      *out = cells[1].value + pair[1] + norm(complex<float>(0, 2)) + float(scratch<half>()[0]) +
             (numeric_limits<float>::max() == FLT_MAX) + (clock64() >= 0) + sqrt(4.0f) + T;
    }
    })",
                               {"k"});
  program.macros = {{"N", "2"}, {"T", "100"}};
  Bench bench(compiled(program));
  const Address out = bench.zeros<float>(1);
  Launch launch = bench.launch("k", line(1), line(1), out, std::array<int, 5>{});
  launch.shared_bytes = 2;
  bench.run(launch);
  EXPECT_EQ(bench.read<float>(out, 1)[0], 7 + 2 + 4 + 2 + 1 + 1 + 2 + 100);
}

TEST(HostCompiler, LogsTheUsersFileAndLine) {
  const std::string log = log_of("__global__ void k() {\n  oops = 1;\n}\n");
  EXPECT_TRUE(mentions(log, {"k.cu:2:", "oops"}));
  EXPECT_EQ(log.find("varitune-host"), std::string::npos) << log;
  EXPECT_EQ(log.find("GPU"), std::string::npos) << log;
}

TEST(HostCompiler, NamesWhatIsMissingOrTooLarge) {
  EXPECT_TRUE(mentions(log_of("__global__ void k() {}", "other"), {"other"}));
  EXPECT_TRUE(
      mentions(log_of("__device__ void gone();\n__global__ void k() { gone(); }"), {"gone"}));
  EXPECT_TRUE(mentions(log_of(R"(__global__ void k(int* p) {
                                   __shared__ int s[12289];
                                   s[*p] = 1;
                                   *p = s[0];
                                 })"),
                       {"static shared memory", "49156"}));
}

TEST(HostCompiler, PointsToAGraphicsCardForWhatItCannotDo) {
  EXPECT_TRUE(
      mentions(log_of(R"(__global__ void k(int* p) { asm("mov.u32 %0, %%laneid;" : "=r"(*p)); })"),
               {"inline PTX", "on a GPU"}));
  EXPECT_TRUE(
      mentions(log_of(R"(__global__ void k(long* p) { asm("prefetch [%0];" :: "l"(p), "h"(1)); })"),
               {"inline PTX", "on a GPU"}));
  EXPECT_TRUE(mentions(log_of("#include <cub/cub.cuh>"), {"CUB", "on a GPU"}));
  EXPECT_TRUE(mentions(log_of("#include <mma.h>"), {"tensor cores", "on a GPU"}));
}

/// Sets a variable for the length of a test.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

TEST(HostCompiler, SaysHowToGetACompiler) {
  const Variable cxx("CXX", "no-such-compiler");
  EXPECT_ERROR(Error, make_host_compiler(), "no-such-compiler", "CXX");
}

TEST(HostCompiler, ClearsWhatAKilledProcessLeft) {
  const Scratch scratch;
  const Variable folder("TMPDIR", scratch.path());
  const auto compiler = make_host_compiler();
  const Path folders = std::filesystem::directory_iterator(scratch.path())->path();
  write_file(folders / "0/kernels.o", "left behind");
  compiled(program_of("__global__ void k() {}", {"k"}), *compiler);
  EXPECT_TRUE(std::filesystem::is_empty(folders / "0"));
  EXPECT_FALSE(std::filesystem::exists(folders / "1"));
}

}  // namespace
}  // namespace varitune::test
