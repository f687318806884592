#include <algorithm>
#include <set>

#include "core/support/random.hpp"
#include "launch/device/cuda/gpu.hpp"
#include "measure/host/bench.hpp"

namespace varitune::test {
namespace {

using Layout = TextureStyle::Layout;
using Mode = TextureStyle::Address;
using Filter = TextureStyle::Filter;

Program kernel_file(const std::string& name, std::vector<std::string> entries) {
  return program_of(read_file(source_dir() / "tests/measure/host/kernels" / name),
                    std::move(entries));
}

Bench on_host(const Program& program) { return Bench(compiled(program)); }

Bench on_gpu(const Program& program) {
  auto device = open_gpu(0, 4096);  // a linear texture must start at a multiple of 512
  const Binary binary = compiled(program, *make_gpu_compiler(device->info().arch));
  return Bench(binary, std::move(device));
}

void check_expectations(Bench (*open)(const Program&)) {
  const Program program =
      kernel_file("expectations.cu", {"integers", "simd", "reals", "halves", "shuffles", "votes",
                                      "atomics", "groups", "must_fail"});
  Bench bench = open(program);
  for (const std::string& entry : program.entries) {
    const Address failed = bench.zeros<int>(1);
    bench.run(bench.launch(entry, line(1), line(96), failed));
    const int failed_line = bench.read<int>(failed, 1)[0];
    EXPECT_EQ(failed_line != 0, entry == "must_fail")
        << entry << ": expectations.cu:" << failed_line;
  }
}

TEST(HostBuiltins, GiveTheValuesOfTheirDefinitions) { check_expectations(on_host); }

constexpr const char* texture_kernels = R"(
  __global__ void sample(cudaTextureObject_t texture, float x, float y, float* out) {
    *out = tex2D<float>(texture, x, y);
  }
  __global__ void fetch(cudaTextureObject_t texture, int i, int* out) {
    const char2 texel = tex1Dfetch<char2>(texture, i);
    *out = texel.x * 1000 + texel.y;
  })";

void check_textures(Bench (*open)(const Program&)) {
  Bench bench = open(program_of(texture_kernels, {"sample", "fetch"}));
  const Address out = bench.zeros<float>(1);
  const Address image = bench.buffer<float>({1, 2, 3, 4, 10, 20, 30, 40});
  const auto sample = [&](const TextureStyle& style, float x, float y) {
    const auto texture =
        bench.device->make_texture(image, ElementType::parse("float32"), {2, 4}, style);
    bench.run(bench.launch("sample", line(1), line(1), texture->handle(), x, y, out));
    return bench.read<float>(out, 1)[0];
  };
  EXPECT_EQ(sample({Layout::array}, 2.9F, 1), 30);
  EXPECT_EQ(sample({Layout::pitched}, -7, 1e9F), 10);
  EXPECT_EQ(sample({Layout::array, Mode::border}, -0.1F, 0), 0);
  EXPECT_EQ(sample({Layout::array, Mode::wrap, Filter::point, true}, -0.1F, 1.2F), 4);
  EXPECT_EQ(sample({Layout::array, Mode::mirror, Filter::point, true}, 1.3F, -0.7F), 30);
  EXPECT_EQ(sample({Layout::array, Mode::clamp, Filter::linear}, 1.75F, 1), (2.25F + 22.5F) / 2);
  EXPECT_EQ(sample({Layout::array, Mode::border, Filter::linear}, 4, 0.5F), 2);
  EXPECT_EQ(sample({Layout::array, Mode::clamp, Filter::linear}, 0.501F, 0.5F), 1);

  const auto bytes =
      bench.device->make_texture(bench.buffer<std::uint8_t>({0, 51}), ElementType::parse("uint8"),
                                 {1, 2}, {Layout::array, Mode::clamp, Filter::linear});
  bench.run(bench.launch("sample", line(1), line(1), bytes->handle(), 1.0F, 0.5F, out));
  EXPECT_NEAR(bench.read<float>(out, 1)[0], 0.1, 1e-4);

  const auto pairs = bench.device->make_texture(bench.buffer<std::int8_t>({1, 2, -3, 4}),
                                                ElementType::parse("int8x2"), {2}, {});
  for (const auto& [index, expected] : {std::pair{0, 1002}, {1, -2996}, {2, 0}, {-1, 0}}) {
    bench.run(bench.launch("fetch", line(1), line(1), pairs->handle(), index, out));
    EXPECT_EQ(bench.read<int>(out, 1)[0], expected) << index;
  }
}

TEST(HostBuiltins, AddressAndFilterTextures) { check_textures(on_host); }

/// Each result with the line that made it. Half of the bytes are those at which types end.
std::vector<std::array<unsigned, 2>> sweep(Bench (*open)(const Program&), int blocks) {
  constexpr int stride = 160;
  Random random(7);
  std::vector<std::uint8_t> operands(blocks * 64 * 16);
  for (std::uint8_t& byte : operands) {
    byte = random.below(2) == 0 ? random.next() : std::array{0, 1, 127, 128, 255}[random.below(5)];
  }
  Bench bench = open(kernel_file("sweep.cu", {"sweep"}));
  const Address out = bench.zeros<std::uint64_t>(blocks * 64 * stride);
  bench.run(bench.launch("sweep", line(blocks), line(64), bench.buffer(operands), out, stride));
  return bench.read<std::array<unsigned, 2>>(out, blocks * 64 * stride);
}

TEST(HostBuiltins, AllCompileAndRun) {
  const auto results = sweep(on_host, 1);
  EXPECT_EQ(std::ranges::count_if(results, [](auto each) { return each[0] != 0; }), 64 * 120);
}

TEST(HostBuiltins, AGpuMeetsTheSameExpectations) {
  REQUIRE_GPU();
  check_expectations(on_gpu);
  check_textures(on_gpu);
}

TEST(HostBuiltins, AgreeWithAGpuBitForBit) {
  REQUIRE_GPU();
  const auto expected = sweep(on_gpu, 48), got = sweep(on_host, 48);
  std::set<unsigned> reported;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == expected[i] || !reported.insert(got[i][0]).second) continue;
    ADD_FAILURE() << "sweep.cu:" << got[i][0] << ", result " << i << std::hex << ": " << got[i][1]
                  << " on the host, " << expected[i][1] << " on the GPU";
  }
}

}  // namespace
}  // namespace varitune::test
