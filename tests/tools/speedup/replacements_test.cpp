// From a binary's code and a made-up recording to replacements, and the launches that those fit.
#include <cstring>
#include <nlohmann/json.hpp>
#include <varitune/error.hpp>

#include "core/support/locations.hpp"
#include "testing/testing.hpp"
#include "tools/injection/cbor.hpp"
#include "tools/speedup/launch_space.hpp"

namespace varitune::test {
namespace {

using injection::Fit;

constexpr std::string_view source = R"(
  __constant__ float weights[2];
  extern "C" __global__ void blend(float* out, const float* in, int n, float step) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = weights[i % 2] * in[i] + step;
  }
  extern "C" __global__ void idle(const float* in) { float unused = in[threadIdx.x]; })";

class Binaries : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
    if (!find_toolkit_program("nvcc")) GTEST_SKIP() << "no nvcc on this machine";
  }

  std::string built(std::vector<std::string> flags, std::string_view text = source) const {
    flags.insert(flags.begin(),
                 {*find_toolkit_program("nvcc"), write("k.cu", text), "-o", "made", "-w"});
    const Finished finished = run(flags, path());
    EXPECT_EQ(finished.status, 0) << finished.err;
    return read_file(path() / "made");
  }

  static speedup::KernelPtx find(const std::string& image, const std::string& kernel = "blend",
                                 const std::optional<std::string>& from_source = {}) {
    return speedup::find_ptx(image, kernel, 90, [&] { return from_source; });
  }
};

TEST_F(Binaries, GiveThePtxOfTheCodeThatRuns) {
  for (const char* arch : {"-arch=sm_90", "-arch=sm_80"}) {
    const std::string image = built({"-fatbin", arch, "-Xfatbin=-compress-all"});
    EXPECT_EQ(find(image).variables, std::vector<std::string>{"weights"});
    EXPECT_ERROR(Error, find(image, "idle"), "stores nothing");
    EXPECT_ERROR(Error, find(image.substr(0, image.size() / 2)), "cut short");
  }
}

TEST_F(Binaries, WithoutPtxTakeOnlyASourceThatCompilesToTheSameCode) {
  const std::string image = built({"-fatbin", "-gencode=arch=compute_90,code=sm_90"});
  EXPECT_ERROR(Error, find(image), "no PTX", "no source", "-arch=sm_90");
  EXPECT_TRUE(find(image, "blend", built({"-ptx", "-arch=sm_90"})).facts.stores());
  std::string edited(source);
  edited.replace(edited.find("+ step"), 1, "-");
  EXPECT_ERROR(Error, find(image, "blend", built({"-ptx", "-arch=sm_90"}, edited)), "other code");
}

/// The kernel was launched with one `n` and two values of `step`. Each MiB is an allocation.
class Replacements : public Binaries {
 protected:
  struct Call {
    std::uint64_t out = base, in = base + (1 << 20);
    int n = 1000;
    float step = 1;
    std::uint64_t weights = base + (2 << 20);
    ptx::Launch launch{{8}, {128}};

    std::vector<Bytes> arguments() const {
      const auto bytes = [](const auto& value) {
        const auto view = std::as_bytes(std::span(&value, 1));
        return Bytes(view.begin(), view.end());
      };
      return {bytes(out), bytes(in), bytes(n), bytes(step), bytes(weights)};
    }
  };

  /// Those of one winner, as they are read back from their file.
  injection::KernelReplacements stored(const Configuration& winner, double time_us = 1) {
    const speedup::KernelPtx kernel = find(built({"-ptx", "-arch=sm_90"}));
    injection::TracedKernel traced{"blend"};
    for (const float step : {1.0F, 2.0F}) {
      traced.calls.push_back(
          {Call{}.launch, 0, Call{.step = step}.arguments(), false, true, 1, 1000});
      traced.calls.back().arguments.pop_back();
    }
    injection::Recording recording{{"blend"}, {8, 1, 1}, {128, 1, 1},       {1, 1, 1},
                                   0,         false,     Call{}.arguments()};
    recording.symbol = "blend";
    for (const std::uint64_t address : {Call{}.out, Call{}.in, Call{}.weights}) {
      recording.regions.push_back({address,
                                   4000,
                                   false,
                                   false,
                                   "",
                                   write(std::to_string(address), std::string(4000, '?')),
                                   {},
                                   address});
    }
    const speedup::LaunchGroup group = speedup::choose_launches(traced).at(0);
    const speedup::LaunchSpace space(kernel, group, recording, DeviceInfo::for_arch(90), false,
                                     path() / "space");
    injection::KernelReplacements made{"blend", "image", 90};
    space.add_replacements({.ranking = {{winner, {time_us}}}, .baseline = Finalist{{}, {2}}}, made);
    write_replacements(path(), made);
    return injection::read_replacements(file());
  }

  Path file() const { return injection::replacements_path(path(), "blend", "image", 90); }

  static Fit fit(const injection::KernelReplacements& kernel, const Call& call) {
    const std::array<const void*, 5> arguments{&call.out, &call.in, &call.n, &call.step,
                                               &call.weights};
    return fit_of(kernel.variants.at(0), {call.launch, arguments, [](std::uint64_t address) {
                                            return address >> 20 << 20;
                                          }});
  }

  static constexpr std::uint64_t base = 0x7F0000000000;
};

TEST_F(Replacements, FitOnlyLaunchesWhereWhatTheyAssumeHolds) {
  const auto kernel = stored({{"auto.constants", "all"}, {"auto.restrict", 1}});
  EXPECT_TRUE(mentions(read_file(path() / "space/space.json"),
                       {R"("varying": ["argument_4"])", R"("constant": 77)"}));
  EXPECT_TRUE(kernel.can_be_compared);
  EXPECT_EQ(fit(kernel, {}), Fit::checked);
  EXPECT_EQ(fit(kernel, {.step = 9}), Fit::checked);
  EXPECT_EQ(fit(kernel, {.n = 999}), Fit::none);
  EXPECT_EQ(fit(kernel, {.in = base + 4000}), Fit::none);
  EXPECT_EQ(fit(kernel, {.launch = {{9}, {128}}}), Fit::none);
  EXPECT_EQ(fit(kernel, {.launch = {{8}, {64}}}), Fit::none);
}

TEST_F(Replacements, ThatAssumeNothingStillWaitForACheckElsewhere) {
  const auto kernel = stored({{"auto.block_x", 32}, {"auto.block_y", 1}, {"auto.coarsen_x", 2}});
  EXPECT_EQ(fit(kernel, {}), Fit::checked);
  EXPECT_EQ(fit(kernel, {.n = 999}), Fit::unchecked);
  EXPECT_EQ(fit(kernel, {.in = base}), Fit::unchecked);
  EXPECT_EQ(fit(kernel, {.launch = {{9}, {128}}}), Fit::unchecked);
  EXPECT_EQ(fit(kernel, {.launch = {{0}, {128}}}), Fit::none);
}

TEST_F(Replacements, HoldNoVariantWithinTheNoise) {
  EXPECT_TRUE(stored({{"auto.bounds", 1}}, 1.99).variants.empty());
}

TEST_F(Replacements, AreRefusedWhenDamagedOrNewer) {
  stored({{"auto.bounds", 1}});
  const std::string whole = read_file(file());
  Json newer = injection::read_cbor(file());
  newer["format"] = 2;
  injection::write_cbor(file(), newer);
  EXPECT_ERROR(InputError, injection::read_replacements(file()), file(), "newer");
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string& damaged : {flipped, whole.substr(0, whole.size() / 2), std::string()}) {
    write_file(file(), damaged);
    EXPECT_ERROR(InputError, injection::read_replacements(file()), file(), "damaged");
  }
}

}  // namespace
}  // namespace varitune::test
