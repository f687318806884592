// Each rule of a launch holds alike for the tuner, for `tune check` and for Kernel.
#include <fmt/format.h>

#include "launch/runtime/fake_driver.hpp"
#include "launch/runtime/spaces.hpp"

namespace varitune::test {
namespace {

class LaunchRules : public TwoSpaces {
 protected:
  LaunchRules() { fake::restart(); }

  /// A space of one variant, whose kernel `k` has to write 1 to `out`.
  void write_space(std::string_view source, std::string_view arguments, std::string_view launch) {
    folder.write("k.cu", source);
    space = folder.write("k.json", fmt::format(R"({{
        "kernel": {{"source": "k.cu", "entry": "k"}},
        "arguments": [{{"name": "out", "type": "int32", "shape": [1], "role": "out"}}, {}],
        "launch": {}, "reference": {{"fills": {{"out": {{"constant": 1}}}}}}}})",
                                               arguments, launch));
  }

  Finished tuned_on_host() const {
    return tune({"--space", space, "--device", "host", "--cache-dir", "host-cache"}, folder.path());
  }
  Finished checked() const { return tune({"check", "--space", space}, folder.path()); }
  Kernel kernel() const { return Kernel(space.string(), cache()); }

  static constexpr std::string_view writes_one = "__global__ void k(int* out) { *out = 1; }";
  Path space;
  int result = 0;
};

TEST_F(LaunchRules, AStepWithAnEmptyGridIsSkippedWhateverItsBlock) {
  write_space(writes_one, "", R"([{"block": [4096], "grid": [0], "shared_bytes": 1000000},
                                  {"block": [1], "grid": [1]}])");
  EXPECT_EQ(tuned_on_host().status, 0);
  EXPECT_EQ(checked().status, 0);
  kernel().launch({}, nullptr, &result);
  const std::vector<fake::Call> calls = fake::take_calls();
  ASSERT_EQ(calls.size(), 1);
  EXPECT_EQ(calls[0].block, 1);
}

TEST_F(LaunchRules, ACooperativeGridHasToFitAtTheCompiledOccupancy) {
  // By their threads, eight such blocks fit a multiprocessor. By their shared memory, five do.
  write_space(writes_one, "", R"({"block": [256], "grid": ["5 * device.sm_count + 1"],
                                  "shared_bytes": 40000, "cooperative": true})");
  EXPECT_TRUE(mentions(tuned_on_host().err, {"cooperative grid of 661 blocks is past the 660"}));
  EXPECT_ERROR(InputError, kernel().prepare({}), "cooperative grid of 501 blocks is past the 500");
}

TEST_F(LaunchRules, AScalarHasToFillItsSymbol) {
  write_space("__constant__ double gain; __global__ void k(int* out) { *out = gain; }",
              R"({"name": "gain", "type": "float32", "value": 1, "symbol": true})",
              R"({"block": [1], "grid": [1]})");
  const std::string refusal = "'gain' has 4 bytes, and its symbol has 8";
  EXPECT_TRUE(mentions(tuned_on_host().err, {refusal}));
  EXPECT_TRUE(mentions(checked().err, {refusal}));
  EXPECT_ERROR(InputError, kernel().prepare({}), refusal);
}

TEST_F(LaunchRules, WhateverRefersToAnAbsentBufferIsZero) {
  write_space(R"(struct View { const int* data; int n; };
                 __global__ void k(int* out, View view, cudaTextureObject_t texture) {
                   *out = view.data == nullptr && view.n == 7 && texture == 0; })",
              R"({"name": "data", "type": "int32", "shape": [8], "when": false},
                 {"name": "view", "fields": ["data", {"type": "int32", "value": 7}]},
                 {"name": "texture", "texture": "data"})",
              R"({"block": [1], "grid": [1], "arguments": ["out", "view", "texture"]})");
  EXPECT_EQ(tuned_on_host().status, 0);
  struct View {
    const int* data;
    int n;
  };
  kernel().launch({}, nullptr, &result, View{&result, 9}, CUtexObject{77});
  const fake::Call call = fake::take_calls().at(0);
  EXPECT_EQ(call.argument<View>(1).data, nullptr);
  EXPECT_EQ(call.argument<View>(1).n, 9);
  EXPECT_EQ(call.argument<CUtexObject>(2), 0);
}

TEST_F(LaunchRules, TexturesAndSymbolsMayReferToScratch) {
  space = folder.path() / "spaces/relay.json";
  EXPECT_EQ(tuned_on_host().status, 0);
  EXPECT_EQ(checked().status, 0);
  const Prepared prepared = kernel().prepare({});
  const auto scratch_on = [&](std::uintptr_t stream) {
    prepared.launch(reinterpret_cast<Stream>(stream), &result, nullptr, &result);
    const auto viewed = fake::take_calls().at(1).argument<CUtexObject>(0);
    EXPECT_EQ(*static_cast<const CUdeviceptr*>(prepared.symbol_address("staging")), viewed);
    return viewed;
  };
  const CUtexObject first = scratch_on(64);
  EXPECT_NE(first, 0);
  EXPECT_NE(scratch_on(128), first);
  EXPECT_EQ(scratch_on(64), first);
}

}  // namespace
}  // namespace varitune::test
