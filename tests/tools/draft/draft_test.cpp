#include "tools/draft/draft.hpp"

#include <varitune/error.hpp>

#include "core/space/domain.hpp"
#include "core/space/reader.hpp"
#include "core/variant/instance.hpp"
#include "launch/compile/cubin.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

class Drafting : public ::testing::Test, public Scratch {
 protected:
  /// The draft for a source, once its baseline has compiled and agreed with the kernel's signature.
  std::string draft(std::string_view source, std::vector<std::string> entries = {}) {
    std::string text = draft_space({write("src/k.cu", source), path(), std::move(entries), {}},
                                   [](const std::string& said) { ADD_FAILURE() << said; });
    SCOPED_TRACE(text);
    const auto bundle =
        std::make_shared<const Bundle>(make_bundle(parse_space(text, "k.json", path())));
    const Instance instance(bundle, bundle->space.problems.front(), {});
    const auto domain = make_domain(bundle->space, instance.problem(), {});
    const Variant baseline = instance.variant(domain->configuration(domain->baseline()));
    const Compilation compilation = compiler_->compile(baseline.program, CompileMode::alone);
    EXPECT_TRUE(compilation.binary) << compilation.log;
    if (compilation.binary) {
      EXPECT_NO_THROW(
          LaunchPlan(baseline, *read_cubin(*compilation.binary), DeviceInfo::for_arch(90)));
    }
    return text;
  }

  std::unique_ptr<Compiler> compiler_ = make_gpu_compiler(90);
};

TEST_F(Drafting, ReadsAWholeProgram) {
  EXPECT_TRUE(mentions(
      draft(R"(#include <iostream>
#include <vector>
#ifndef UNROLL
#define UNROLL 4
#endif
__global__ void saxpy_reference(float* y) {
#pragma unroll \
  2
  for (int i = 0; i < 4; ++i) y[i] = 0;
}
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
saxpy(size_t n, float a, const float* __restrict__ x, float* y, unsigned int out[]) {
  for (int i = 0; i < UNROLL; ++i) y[i] += a * x[i * stride];
#if USE_SHARED
  y[0] = HIDDEN;
#endif
}
int main() { std::vector<float> x(9); saxpy<<<1, 1>>>(9, 2, x.data(), x.data(), 0); std::cout << x[0]; })"),
      {R"("source": "src/k.cu", "entry": "saxpy")", R"("UNROLL": [4, 2, 8])",
       R"("USE_SHARED": [0, 1])", R"("BLOCK_SIZE": [32,)", R"("stride": [1,)", R"("HIDDEN": [)",
       R"("block": ["BLOCK_SIZE"])", R"("n", "type": "uint64", "value": "n")",
       R"("x", "type": "float32", "shape": ["n"], "role": "in")",
       R"("y", "type": "float32", "shape": ["n"], "role": "inout")",
       R"("out", "type": "uint32", "shape": ["n"], "role": "out")",
       R"({"entry": "saxpy_reference")"}));
}

TEST_F(Drafting, ReadsTemplatesStructsTexturesAndConstants) {
  EXPECT_TRUE(
      mentions(draft(R"(#define RADIUS 2
typedef uchar4 Pixel;
struct View { const Pixel* data; int pitch, rows; };
namespace image {
__constant__ float weights[2 * RADIUS + 1][3];
template <typename T, int TILE = 8, bool FAST = true>
__global__ void blur(View view, cudaTextureObject_t tex, T* dst, real scale, int width, int height) {
  dst[0] = weights[0][0] * scale;
}
})"),
               {R"("image::blur<float, {TILE}, {FAST}>")",
                R"("TILE": {"values": [8, 4, 16], "define": false})",
                R"("view_data", "type": "uint8x4", "shape": ["height", "width"])",
                R"("texture": "tex_data")",
                R"("image::weights", "type": "float32", "shape": ["2*2+1", 3], "symbol": true)",
                R"("real": "'float'")", R"("block": ["BLOCK_X", "BLOCK_Y"])"}));
}

TEST_F(Drafting, ReadsNestedStructsListsSurfacesAndTensorMaps) {
  EXPECT_TRUE(mentions(draft(R"(#include <cuda.h>
struct Offset { char mode; double amount; };
struct Settings { char tag; Offset offsets[2]; float weights[2][3]; int* planes[2]; };
__global__ void k(Settings settings, const float* const* inputs, cudaSurfaceObject_t out,
                  const __grid_constant__ CUtensorMap map, int width, int height) {
  surf3Dwrite(inputs[0][0], out, 0, 0, 0);
})"),
                       {R"({"name": "offsets_1", "fields": [)", R"("count": "2 * 3")",
                        R"("settings_planes_1")", R"("pointers": ["inputs_0", "inputs_1"])",
                        R"("shape": [4, "height", "width"], "role": "inout")",
                        R"("surface": "out_data")", R"("tensor_map": "map_data")"}));
}

TEST_F(Drafting, KeepsSizesOutOfTheParameters) {
  EXPECT_TRUE(mentions(
      draft("__global__ void a() {} __global__ void b(int*p) { p[N * block_size_y] = 0; }", {"b"}),
      {R"("problems": [{"N": 1024}])", R"("N": "N")", R"("BLOCK_X", "block_size_y")"}));
}

TEST_F(Drafting, TakesTheBlockFromLaunchBounds) {
  const auto bounded = [&](const std::string& bound) {
    return draft("__global__ void __launch_bounds__(" + bound + ") k(int* out) { *out = 0; }");
  };
  EXPECT_TRUE(mentions(bounded("BLK, 2"), {R"("BLK": [32,)", R"("block": ["BLK"])"}));
  EXPECT_TRUE(mentions(bounded("TX * TY"), {R"("block": ["TX", "TY"])"}));
  EXPECT_TRUE(mentions(bounded("256"), {R"("block": ["BLOCK"])"}));
}

TEST_F(Drafting, FollowsTheLaunchThroughTheHostCode) {
  const std::string text = draft(R"(#include <cstdio>
#define TILE 16
#define SCALE 0.5f
#ifndef RUNS
#define RUNS 10
#endif
using real = double;
__global__ void shade(real* image, const real* light, real scale, int width, int height) {
  extern __shared__ real row[];
  const int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  if (x < width && y < height) image[y * width + x] *= scale * light[x];
}
void run(real* pixels, real* light, int w, int h) {
  dim3 block(TILE, TILE), grid;
  grid.x = (w + block.x - 1) / block.x;
  grid.y = (unsigned)ceil(h / (float)block.y);
  shade<<<grid, block, sizeof(real) * TILE>>>(pixels, light, SCALE, w, h);
}
int option(int count, char** words);
int main(int argc, char** argv) {
  int columns = 300, rows = 1 << 6;
  if (argc > 1) columns = option(argc, argv);
  real *pixels, *light;
  cudaMalloc((void**)&pixels, sizeof(real) * columns * rows);
  cudaMalloc(&light, columns * sizeof(real));
  for (int i = 0; i < RUNS; ++i) run(pixels, light, columns, rows);
#if VERBOSE
  printf("done");
#endif
})");
  EXPECT_TRUE(mentions(
      text, {R"("problems": [{"columns": 300, "rows": 64}])",
             "\"parameters\": {\n    \"TILE\": [16, 4, 8, 32]\n  }",
             R"("image", "type": "float64", "shape": ["columns * rows"], "role": "inout")",
             R"("light", "type": "float64", "shape": ["columns"], "role": "in")",
             R"("scale", "type": "float64", "value": 0.5)", R"("block": ["TILE", "TILE"])",
             R"x("grid": ["(columns + TILE - 1) // TILE", "ceil_div(int(rows), int(TILE))"])x",
             R"("shared_bytes": "8 * TILE")"}));
}

TEST_F(Drafting, TakesTheLaunchThatAgreesWithItsBlockAndOnlySizesAsTheProblem) {
  EXPECT_TRUE(mentions(draft(R"(
    template <int TILE> __global__ void k(char* out, char letter, int n) { out[blockIdx.x * TILE + threadIdx.x] = letter; }
    void run(char* out, char wanted, int count) {
      const int side = 64;
      if (side == 32) k<32><<<count / side, side>>>(out, wanted, count);
      if (side == 64) k<64><<<count / side, side>>>(out, wanted, count);
    })"),
                       {R"("TILE": {"values": [64,)", R"("problems": [{"count": )",
                        R"("grid": ["count // TILE"])", R"("int8", "value": 1})"}));
}

TEST_F(Drafting, CommasInTemplateArgumentsDoNotEndALaunchsParts) {
  EXPECT_TRUE(mentions(draft(R"(template <int A, int B> int blocks() { return A * B; }
    template <class A, class B> struct Pair { A a; B b; };
    template <int A, int B> __global__ void k(int* out, Pair<int, int>* pairs, bool less, bool more, int last) {
      out[blockIdx.x * blockDim.x + threadIdx.x] = A + B;
    }
    void run(int* out, int a, int b) { k<2, 3><<<blocks<2, 4>(), 128, 1 << 6>>>(out, 0, a < b, b > a, 7); })"),
                       {R"("BLOCK": {"values": [128,)", R"("shared_bytes": "1 << 6")", R"("pairs")",
                        R"("last", "type": "int32", "value": 7)"}));
}

TEST_F(Drafting, TakesNamesAndLaunchesFromTheCodeThatIsCompiled) {
  write("src/version.h",
        "#ifndef VERSION_H\n#define VERSION_H\n#define REVISION (1 + 1)\n#endif\n");
  const std::string old = R"(__global__ void k(float* old_out, int old_count) {}
    void before(float* p) { k<<<1, 32>>>(p, 5); })";
  const std::string live = R"(__global__ void k(int count, float* out) { out[blockDim.x] = 0; }
    void run(float* p) { k<<<1, 512>>>(5, p); })";
  for (const std::string& source :
       {"#if 0\n" + old + "\n#endif\n" + live,
        "#ifdef LEGACY\n" + old + "\n#else\n" + live + "\n#endif",
        "#include \"version.h\"\n#if REVISION < 2 || !defined(VERSION_H)\n" + old +
            "\n#elif REVISION == 2\n" + live + "\n#else\n" + old + "\n#endif"}) {
    EXPECT_TRUE(
        mentions(draft(source), {R"("count", "type": "int32")", R"("out", "type": "float32")",
                                 R"("BLOCK": {"values": [512,)"}))
        << source;
  }
}

TEST_F(Drafting, ReadsKernelsThatMacrosDeclare) {
  for (const char* source :
       {"#define KERNEL extern \"C\" __global__ void\nKERNEL scale(float* out, int n) { out[0] = "
        "0; }",
        "#define GLOBAL __global__\n#define KERNEL(name, ...) GLOBAL void name(__VA_ARGS__)\n"
        "#define BUFFER(type) type* __restrict__\nKERNEL(scale, BUFFER(float) out, int n) { out[0] "
        "= 0; }",
        "#define MAKE(end, T) __global__ void sc##end(T* out, int n) { out[0] = 0; }\nMAKE(ale, "
        "float)"}) {
    EXPECT_TRUE(mentions(
        draft(source),
        {R"("entry": "scale")", R"("out", "type": "float32", "shape": ["n"], "role": "out")"}))
        << source;
  }
}

TEST_F(Drafting, GivesEachScalarAValueOfItsOwn) {
  EXPECT_TRUE(mentions(
      draft("__global__ void k(float* out, float alpha, double beta, int low, int high) { *out = "
            "1; }"),
      {R"("alpha", "type": "float32", "value": 0.625)",
       R"("beta", "type": "float64", "value": 0.875)", R"("low", "type": "int32", "value": 1)",
       R"("high", "type": "int32", "value": 2)"}));
}

TEST_F(Drafting, SurvivesDefinitionsThatGoInCircles) {
  EXPECT_TRUE(mentions(
      draft(R"(__global__ void k(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
    void again(int n) { k<<<n * n, 64>>>(nullptr); again(n + n); })"),
      {R"("block": ["BLOCK"])"}));
}

TEST_F(Drafting, ComparesKernelsThatDoTheSameJob) {
  write("k.json", draft(R"(#define SPAN 64
__global__ void plain(const int* in, int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + 1;
}
__global__ void staged(const int* from, int* to, int n) {
  __shared__ int held[SPAN];
  const int i = blockIdx.x * SPAN + threadIdx.x;
  if (i < n) held[threadIdx.x] = from[i], to[i] = held[threadIdx.x] + (SPAN == 128 ? 2 : 1);
}
int main() {
  const int n = 1000, threads = 128;
  int *in, *out;
  cudaMalloc(&in, n * 4), cudaMalloc(&out, n * 4);
  plain<<<(n + threads - 1) / threads, threads>>>(in, out, n);
  staged<<<(n + SPAN - 1) / SPAN, SPAN>>>(in, out, n);
})",
                        {"plain", "staged"}));
  const Finished tuned = tune({"--space", "k.json", "--device", "host"}, path());
  EXPECT_TRUE(mentions(tuned.out, {" ok, 1 wrong_result", "KERNEL="})) << tuned.err;
}

TEST_F(Drafting, TakesTypesPitchesAndACoveringGridFromTheLaunch) {
  EXPECT_TRUE(mentions(draft(R"(
    struct Twice { __device__ double operator()(double x) const { return 2 * x; } };
    template <class T, class Index, class Map>
    __global__ void k(T* rows, size_t pitch, Index width, Map map) {
      const Index x = blockIdx.x * blockDim.x + threadIdx.x;
      T* row = (T*)((char*)rows + blockIdx.y * pitch);
      if (x < width) row[x] = map(row[x]);
    }
    void run() {
      const unsigned height = 7, width = 300;
      double* image;
      size_t stride;
      cudaMallocPitch(&image, &stride, width * sizeof(double), height);
      k<<<dim3((width + 63) / 64, height), 64>>>(image, stride, width, Twice{});
    })"),
                       {"k<double, unsigned, Twice>", R"("value": "width * 8")", "* 64, BLOCK)",
                        "height * (width * 8)"}));
}

TEST_F(Drafting, TakesTheFlagsOfTheBuild) {
  write("headers/real.h", "using real = REAL;");
  write("build/includes.rsp", "-I\"../headers\"\r\n");
  write("build/compile_commands.json",
        R"([{"directory": ")" + (path() / "build").string() + R"(", "file": "../src/k.cu",
    "command": "nvcc -D REAL=double --options-file includes.rsp \"--generate-code=arch=compute_90,code=[sm_90]\" -c ../src/k.cu -o k.o"}])");
  const std::string source = "#include <real.h>\n__global__ void k(real* out) { *out = 1; }";
  EXPECT_TRUE(mentions(draft(source), {R"("options": ["-DREAL=double"])", R"("type": "float64")"}));
  write("build/compile_commands.json", "[{");
  EXPECT_ERROR(InputError, draft(source), "compile_commands.json");
}

TEST_F(Drafting, MakesNoParametersOfALargeLibrarysMacros) {
  std::string umbrella = "#ifndef LIB_WIDTH\n#define LIB_WIDTH 4\n#endif\n#define LIB_TILE 16\n";
  const auto draft_beside = [&](int headers) {
    for (int i = 0; i < headers; ++i) {
      write("include/lib/" + std::to_string(i) + ".h", "");
      umbrella += "#include <lib/" + std::to_string(i) + ".h>\n";
    }
    write("include/lib/all.h", umbrella);
    return draft(R"(#include <lib/all.h>
      #define TILE 8
      __global__ void k(float* out) { *out = LIB_WIDTH + LIB_TILE + TILE; })");
  };
  EXPECT_TRUE(mentions(draft_beside(3), {"\"TILE\"", "LIB_WIDTH", "LIB_TILE"}));
  const std::string text = draft_beside(250);
  EXPECT_TRUE(mentions(text, {"\"TILE\""}));
  EXPECT_EQ(text.find("LIB_"), std::string::npos);
}

TEST_F(Drafting, SaysWhereTheCompilerDropsTheWork) {
  write("k.cu", R"(
    __global__ void timed(const float* in) { float sum = 0; for (int i = 0; i < 9; ++i) sum += in[i]; }
    __global__ void kept(float* out) { *out = 1; })");
  for (const char* command : {"init", "check"}) {
    const Finished done = tune({command, "k.cu"}, path());
    EXPECT_TRUE(mentions(done.err, {"timed(float const*) stores nothing"}));
    EXPECT_EQ(done.err.find("kept"), std::string::npos);
  }
}

TEST_F(Drafting, SaysWhatIsMissing) {
  EXPECT_ERROR(InputError, draft("// __global__ void k() {}\n"), "k.cu", "no __global__");
  EXPECT_ERROR(InputError, draft("__global__ void a() {}", {"b"}), "k.cu", "'b'", "only a");
}

}  // namespace
}  // namespace varitune::test
