// Nested structs, pointer lists, surfaces, volumes, 8-bit floats, and what Hopper adds.
#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

class ArgumentKinds : public OnEachDevice {
 protected:
  /// MODE 0 has to pass and MODE 1 to fail, against `out[i] = expected`.
  ProblemResult expect_told_apart(std::string_view source, std::string_view arguments,
                                  std::string_view launch, std::string_view expected) {
    ProblemResult result = tune(
        source, fmt::format(R"("parameters": {{"MODE": [0, 1]}}, "arguments": [{}], "launch": {},
        "reference": {{"fills": {{"out": {{"expression": "{}"}}}}}})",
                            arguments, launch, expected));
    EXPECT_TRUE(came_to(mode(result, 0), Status::ok));
    EXPECT_TRUE(came_to(mode(result, 1), Status::wrong_result, {"'out'"}));
    return result;
  }
};
ON_EACH_DEVICE(ArgumentKinds);

TEST_P(ArgumentKinds, StructsNestAndHoldArraysAndPointerLists) {
  expect_told_apart(R"(
    struct Inner { short a; struct { char b; double c; } deep; char d; };
    struct Outer { char e; Inner inner; char f; float2 pairs[2]; const int* const* lists; short g[3]; };
    __global__ void k(Outer s, int* out) {
      const int all[] = {s.e, s.inner.a, s.inner.deep.b, int(s.inner.deep.c), s.inner.d, s.f,
                         int(s.pairs[0].y), int(s.pairs[1].x), s.lists[MODE][0], s.lists[1][0], s.g[2]};
      out[threadIdx.x] = all[threadIdx.x];
    })",
                    R"({"name": "p", "type": "int32", "shape": [1], "fill": {"constant": 8}},
         {"name": "q", "type": "int32", "shape": [1], "fill": {"constant": 9}},
         {"name": "s", "fields": [{"type": "int8", "value": 0},
           {"name": "inner", "fields": [{"type": "int16", "value": 1},
             {"fields": [{"type": "int8", "value": 2}, {"type": "float64", "value": 3}]},
             {"type": "int8", "value": 4}]},
           {"type": "int8", "value": 5}, {"type": "float32x2", "count": 2, "value": [0, 6, 7, 0]},
           {"name": "lists", "pointers": ["p", "q"]}, {"type": "int16", "count": "1 + 2", "value": 10}]},
         {"name": "out", "type": "int32", "shape": [11], "role": "out"})",
                    R"({"block": [11], "grid": [1], "arguments": ["s", "out"]})", "i");
}

TEST_P(ArgumentKinds, APointerListFollowsEachCopyOfItsBuffers) {
  expect_told_apart(R"(
    __global__ void k(int* const* buffers) {
      buffers[2][threadIdx.x] = buffers[0][threadIdx.x];
      buffers[1][threadIdx.x] += buffers[2][threadIdx.x] + MODE;
    })",
                    R"({"name": "in", "type": "int32", "shape": [8], "fill": {"expression": "i"}},
         {"name": "out", "type": "int32", "shape": [8], "role": "inout", "fill": {"constant": 5}},
         {"name": "between", "type": "int32", "shape": [8], "role": "scratch"},
         {"name": "buffers", "pointers": ["in", "out", "between"]})",
                    R"({"block": [8], "grid": [1], "arguments": ["buffers"]})", "i + 5");
}

TEST_P(ArgumentKinds, AVolumeIsReadAsATextureAndWrittenAsASurface) {
  const ProblemResult result = expect_told_apart(
      R"(
    __global__ void k(cudaTextureObject_t in, cudaSurfaceObject_t out) {
      const int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
      if (MODE == 0 || z < 2) surf3Dwrite(tex3D<float>(in, x + 0.5f, y + 0.5f, z + 1.0f), out, 4 * x, y, z);
    })",
      R"({"name": "in", "type": "float32", "shape": [4, 5, 7], "fill": {"expression": "i"}},
         {"name": "volume", "texture": "in", "layout": "array", "filter": "linear"},
         {"name": "out", "type": "float32", "shape": [3, 5, 7], "role": "out"},
         {"name": "surface", "surface": "out"})",
      R"({"block": [7, 5, 3], "grid": [1], "arguments": ["volume", "surface"]})", "i + 17.5");
  EXPECT_TRUE(mentions(mode(result, 1).message, {"35 of 105", "poison"}));
}

TEST_P(ArgumentKinds, AnImageWithChannelsIsStillA2DTexture) {
  expect_told_apart(
      R"(
    __global__ void k(cudaTextureObject_t in, int* out) {
      out[threadIdx.y * 6 + threadIdx.x] = tex2D<int>(in, threadIdx.x + MODE, threadIdx.y);
    })",
      R"({"name": "in", "type": "int32", "shape": [4, 2, 3], "fill": {"expression": "i"}},
         {"name": "image", "texture": "in", "layout": "array"},
         {"name": "out", "type": "int32", "shape": [24], "role": "out"})",
      R"({"block": [6, 4], "grid": [1], "arguments": ["image", "out"]})", "i");
}

TEST_P(ArgumentKinds, ASurfaceIsUpdatedInPlaceFromItsFill) {
  expect_told_apart(
      R"(
    __global__ void k(cudaSurfaceObject_t out) {
      const int beyond = surf2Dread<int>(out, 400, 0, cudaBoundaryModeZero);
      surf2Dwrite(surf2Dread<int>(out, 4 * threadIdx.x, threadIdx.y) * (2 + MODE) + beyond, out, 4 * threadIdx.x, threadIdx.y);
    })",
      R"({"name": "out", "type": "int32", "shape": [3, 5], "role": "inout", "fill": {"expression": "i"}},
         {"name": "surface", "surface": "out"})",
      R"({"block": [5, 3], "grid": [1], "arguments": ["surface"]})", "2 * i");
}

TEST_P(ArgumentKinds, EightBitFloatsAreFilledAndCompared) {
  expect_told_apart(
      R"(#include <cuda_fp8.h>
    __global__ void k(const __nv_fp8_e4m3* in, __nv_fp8_e5m2* out) {
      out[threadIdx.x] = __nv_fp8_e5m2(float(in[threadIdx.x]) * (MODE ? 3 : 2));
    })",
      R"x({"name": "in", "type": "float8_e4m3", "shape": [16], "fill": {"expression": "-1.75 * 2.0 ** (i - 7)"}},
         {"name": "out", "type": "float8_e5m2", "shape": [16], "role": "out"})x",
      R"({"block": [16], "grid": [1]})", "-3.5 * 2.0 ** (i - 7)");
}

TEST_P(ArgumentKinds, AnImpossibleTensorMapNamesTheRuleThatItBreaks) {
  const ProblemResult result = tune(R"(struct alignas(64) Map { char bytes[128]; };
    __global__ void k(const Map map, int* out) { *out = 1; })",
                                    R"x("parameters": {"MODE": [0, 1, 2, 3, 4]},
      "arguments": [{"name": "in", "type": "float32", "shape": [300, 64]},
        {"name": "map", "tensor_map": "in", "box": ["300 if MODE == 1 else 8", "[16, 16, 6, 64, 16][MODE]"],
         "swizzle": "[64, 0, 0, 128, 48][MODE]", "out_of_bounds": "nan"},
        {"name": "out", "type": "int32", "shape": [1], "role": "out"}],
      "launch": {"block": [1], "grid": [1], "arguments": ["map", "out"]},
      "reference": {"fills": {"out": {"constant": 1}}})x");
  if (on_host()) {
    EXPECT_TRUE(came_to(mode(result, 0), Status::launch_error, {"'map'", "sm_90"}));
    return;
  }
  EXPECT_TRUE(came_to(mode(result, 0), Status::ok));
  EXPECT_TRUE(came_to(mode(result, 1), Status::launch_error, {"'map'", "256", "300"}));
  EXPECT_TRUE(came_to(mode(result, 2), Status::launch_error, {"multiple of 16 bytes", "24"}));
  EXPECT_TRUE(came_to(mode(result, 3), Status::launch_error, {"256 bytes", "swizzle of 128"}));
  EXPECT_TRUE(came_to(mode(result, 4), Status::launch_error, {"swizzle", "48"}));
}

TEST_P(ArgumentKinds, AnOverlappingStepThatDoesNotWaitIsWrong) {
  if (on_host()) GTEST_SKIP() << "steps never overlap on the CPU";
  expect_told_apart(
      R"(
    __global__ void k(int* between, int* out) {
      asm volatile("griddepcontrol.launch_dependents;");
      for (int i = 0; i < 1000; ++i) __nanosleep(1000);
      *between = 7;
    }
    __global__ void second(volatile int* between, int* out) {
      if (MODE == 0) asm volatile("griddepcontrol.wait;" ::: "memory");
      *out = *between;
    })",
      R"({"name": "between", "type": "int32", "shape": [1], "role": "scratch"},
         {"name": "out", "type": "int32", "shape": [1], "role": "out"})",
      R"([{"block": [1], "grid": [1]}, {"entry": "second", "block": [1], "grid": [1], "overlap": true}])",
      "7");
}

}  // namespace
}  // namespace varitune::test
