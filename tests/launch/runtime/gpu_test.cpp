// The library inside a program that uses the CUDA runtime API.
#include <cuda_runtime_api.h>

#include <numeric>
#include <thread>

#include "core/space/domain.hpp"
#include "core/support/handle.hpp"
#include "launch/runtime/spaces.hpp"

namespace varitune::test {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw Error(cudaGetErrorString(status));
}

template <typename T, auto Destroy>
using Owned = Handle<T, std::integral_constant<decltype(Destroy), Destroy>>;

class DeviceInts {
 public:
  explicit DeviceInts(const std::vector<int>& values) : size_(values.size()) {
    check(cudaMalloc(memory_.put(), bytes()));
    check(cudaMemcpy(get(), values.data(), bytes(), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }
  explicit DeviceInts(std::size_t size) : DeviceInts(std::vector<int>(size, -1)) {}

  int* get() const { return static_cast<int*>(memory_.get()); }
  std::size_t bytes() const { return size_ * sizeof(int); }

  std::vector<int> read(cudaStream_t stream) const {
    std::vector<int> values(size_);
    check(cudaMemcpyAsync(values.data(), get(), bytes(), cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    return values;
  }

 private:
  Owned<void*, cudaFree> memory_;
  std::size_t size_;
};

auto make_stream() {
  Owned<cudaStream_t, cudaStreamDestroy> stream;
  check(cudaStreamCreate(stream.put()));
  return stream;
}

auto make_texture(const DeviceInts& buffer) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear.devPtr = buffer.get();
  resource.res.linear.desc = {32, 0, 0, 0, cudaChannelFormatKindSigned};
  resource.res.linear.sizeInBytes = buffer.bytes();
  const cudaTextureDesc reading{};
  Owned<cudaTextureObject_t, cudaDestroyTextureObject> texture;
  check(cudaCreateTextureObject(texture.put(), &resource, &reading, nullptr));
  return texture;
}

std::vector<int> ramp(int n) {
  std::vector<int> values(n);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

class RuntimeGpu : public TwoSpaces {
 protected:
  void SetUp() override { REQUIRE_GPU(); }

  static DeviceInfo device() {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, 0));
    return gpu(properties.name, 10 * properties.major + properties.minor);
  }

  static void expect_scaled(const Kernel& kernel, int n, int bias) {
    const DeviceInts in(ramp(n)), out(n);
    const auto texture = make_texture(in);
    const auto stream = make_stream();
    kernel.launch(count(n), stream.get(), in.get(), texture.get(), out.get(), n, 2.F);
    std::vector<int> wanted(n);
    for (int i = 0; i < n; ++i) wanted[i] = 2 * i * weights[i % 4] + bias;
    EXPECT_EQ(out.read(stream.get()), wanted);
  }

  static void expect_total(const Kernel& kernel, int n, cudaStream_t stream) {
    const DeviceInts in(ramp(n)), sum(1);
    for (int round = 0; round < 20; ++round) {
      kernel.launch(count(n), stream, Job{in.get(), -1, nullptr, n}, sum.get());
    }
    EXPECT_EQ(sum.read(stream)[0], -n * (n - 1) / 2);
  }
};

TEST_F(RuntimeGpu, RunsWinnersWithTexturesAndSymbols) {
  store(scale_space, device(), tuned, {scaling(128, 4, true)});
  store(scale_space, device(), {{"n", 65536}, {"largest", 100}}, {scaling(64, 1, false)});
  Kernel kernel = open_scale();
  EXPECT_TRUE(kernel.prepare(count(5001)).uses("in_tex"));
  expect_scaled(kernel, 5001, 1);
  expect_scaled(kernel, 65536, 16);
  kernel.set_symbol("bias", -5);
  expect_scaled(kernel, 5001, -5);
  expect_scaled(kernel, 9000, -5);
}

TEST_F(RuntimeGpu, ChecksAWinnerOnTheApplicationsDataBeyondItsProbes) {
  edit(folder.path() / "kernels/scale.cu", "&& i < n;",
       "&& i < (per_thread > 1 ? min(n, 20000) : n);");
  store(scale_space, device(), tuned, {scaling(128, 4, true)});
  amend(scale_space, device(), tuned,
        [](Result& result) { result.ranking[0].needs = checked_up_to("n", 8193); });
  const Kernel kernel = open_scale();
  for (const int n : {20000, 20001}) {
    for (int launch = 0; launch < 2; ++launch) expect_scaled(kernel, n, 4);
    EXPECT_EQ(kernel.prepare(count(n)).choice().parameters.at("BLOCK"), n == 20000 ? 128 : 64);
  }
}

TEST_F(RuntimeGpu, UsesTheCompilerThatTuningUsed) {
  folder.write("whole.cu", R"(#include <sys/stat.h>
    __constant__ int added;
    static __global__ void k(int* out) { *out = sizeof(struct stat) / sizeof(struct stat) + added; })");
  const Path space = folder.write("whole.json", R"({"kernel": {"source": "whole.cu", "entry": "k"},
    "arguments": [{"name": "out", "type": "int32", "shape": [1], "role": "out"},
                  {"name": "added", "type": "int32", "value": 6, "symbol": true}],
    "launch": {"block": [1], "grid": [1]}, "reference": {"parameters": {}}})");
  for (const bool is_tuned : {false, true}) {
    if (is_tuned) {
      ASSERT_EQ(tune({"--space", space, "--cache-dir", "own"}, folder.path()).status, 0);
    }
    const Prepared prepared = Kernel(space.string(), folder.path() / "own").prepare({});
    EXPECT_EQ(prepared.choice().compiler.starts_with("nvcc"), is_tuned);
    const DeviceInts out(1);
    prepared.launch(nullptr, out.get());
    EXPECT_EQ(out.read(nullptr)[0], 7);
  }
}

TEST_F(RuntimeGpu, ReachesScratchThroughTexturesAndSymbols) {
  const Path space = folder.path() / "spaces/relay.json";
  ASSERT_EQ(tune({"--space", space, "--device", "0", "--cache-dir", cache()}, folder.path()).status,
            0);
  const Prepared relay = Kernel(space.string(), cache()).prepare({});
  const DeviceInts in(ramp(64)), first(64), second(64), replayed(64), workspace(1024);
  const auto one = make_stream(), other = make_stream();
  relay.launch(one.get(), in.get(), nullptr, first.get());
  relay.launch(other.get(), first.get(), nullptr, second.get());
  EXPECT_EQ(second.read(other.get())[63], 9 * 63);

  check(cudaStreamBeginCapture(one.get(), cudaStreamCaptureModeGlobal));
  relay.launch({workspace.get() + 64, 2048}, one.get(), second.get(), nullptr, replayed.get());
  Owned<cudaGraph_t, cudaGraphDestroy> graph;
  check(cudaStreamEndCapture(one.get(), graph.put()));
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable;
  check(cudaGraphInstantiate(executable.put(), graph.get(), 0));
  check(cudaGraphLaunch(executable.get(), one.get()));
  EXPECT_EQ(replayed.read(one.get())[63], 27 * 63);
}

TEST_F(RuntimeGpu, IsCapturedInAGraphPreparedOrNot) {
  constexpr int n = 4096;
  const DeviceInts in(ramp(n)), sums(3), scaled(n), workspace(1024);
  const auto stream = make_stream();
  const Kernel total = open_total();
  const Kernel scale = open_scale();
  const Prepared prepared = total.prepare(count(n));

  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  prepared.launch(stream.get(), Job{in.get(), 1, nullptr, n}, sums.get());
  prepared.launch({workspace.get(), workspace.bytes()}, stream.get(), Job{in.get(), 1, nullptr, 4},
                  sums.get() + 1);
  total.launch(count(100 * n), stream.get(), Job{in.get(), 1, nullptr, 3}, sums.get() + 2);
  scale.launch(count(n), stream.get(), in.get(), nullptr, scaled.get(), n, 1.F);
  Owned<cudaGraph_t, cudaGraphDestroy> graph;
  check(cudaStreamEndCapture(stream.get(), graph.put()));
  EXPECT_EQ(sums.read(stream.get()), std::vector(3, -1));

  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable;
  check(cudaGraphInstantiate(executable.put(), graph.get(), 0));
  for (int round = 0; round < 2; ++round) check(cudaGraphLaunch(executable.get(), stream.get()));
  EXPECT_EQ(sums.read(stream.get()), (std::vector{n * (n - 1) / 2, 6, 3}));
  EXPECT_EQ(scaled.read(stream.get())[7], 7 * 4 + 1);
}

TEST_F(RuntimeGpu, KeepsThePipelinesOfConcurrentCallersApart) {
  const Kernel kernel = open_total();
  const auto shared = make_stream();
  std::array<std::jthread, 8> threads;
  for (int i = 0; i < 8; ++i) {
    threads[i] = std::jthread([&, i] {
      kernel.prepare(count(30000));  // before any runtime call has given this thread a context
      expect_total(kernel, 30000 + i, make_stream().get());
      expect_total(kernel, 20000 + i, shared.get());
      expect_total(kernel, 10000 + i, cudaStreamPerThread);
    });
  }
}

TEST_F(RuntimeGpu, SurvivesADeviceReset) {
  const Kernel kernel = open_total();
  const Prepared before = kernel.prepare(count(4096));
  expect_total(kernel, 4096, nullptr);
  check(cudaDeviceReset());
  const DeviceInts sum(1);
  EXPECT_ERROR(Error, before.launch(nullptr, Job{}, sum.get()), "prepare it again");
  expect_total(kernel, 4096, nullptr);
}

TEST_F(RuntimeGpu, ServesEveryDevice) {
  int devices = 0;
  check(cudaGetDeviceCount(&devices));
  if (devices < 2) GTEST_SKIP() << "this machine has one GPU";
  const Kernel kernel = open_scale();
  for (int index = devices - 1; index >= 0; --index) {
    check(cudaSetDevice(index));
    expect_scaled(kernel, 4096, 1);
  }
}

TEST_F(RuntimeGpu, FindsWhatWasTunedOnItsCapture) {
  expect_scaled(capturing(captures, [&] { return open_scale(); }), 5000, 1);
  const Finished tuned_run =
      tune({"--space", captures / "scale-n=5000,largest=100/space/scale.json", "--device", "0",
            "--cache-dir", cache()},
           folder.path());
  ASSERT_EQ(tuned_run.status, 0) << tuned_run.err;
  const Kernel kernel = open_scale();
  const Choice choice = kernel.prepare(count(5000)).choice();
  EXPECT_EQ(choice.match, Match::exact);
  EXPECT_TRUE(choice.validated);
  expect_scaled(kernel, 5000, 1);
}

TEST_F(RuntimeGpu, TheExampleWritesTheDistanceOfTwoImages) {
  constexpr int width = 100, height = 40, repeat = 3;
  const std::string header = "P5\n100 40\n255\n";
  Random random(1);
  std::string left, right, wanted(width * height, '\0');
  for (std::string* image : {&left, &right}) {
    while (image->size() < wanted.size()) *image += static_cast<char>(random.below(128));
  }
  for (int y = 3; y < height - 3; ++y) {
    for (int x = 3; x < width - 3; ++x) {
      int sum = 0;
      for (int k = 0; k < 49 * repeat; ++k) {
        const int row = (y + k / 7 % 7 - 3) * width, column = x + k % 7 - 3;
        sum += std::abs(right[row + std::min(column + k / 49, width - 1)] - left[row + column]);
      }
      wanted[y * width + x] = static_cast<char>(sum / (49 * repeat));
    }
  }
  folder.write("left.pgm", header + left);
  folder.write("right.pgm", header + right);
  const Path space = source_dir() / "search_spaces/patch_l1.json";
  const Problem problem{{"width", width}, {"height", height}, {"REPEAT", repeat}};
  for (const char* staging : {"global", "texture"}) {
    const auto domain = make_domain(read_space(space), problem, device(), {{"STAGING", staging}});
    store(space, device(), problem, {domain->configuration(domain->baseline())});
    const Finished finished =
        run({build_dir() / "patch_distance", "left.pgm", "right.pgm", "out.pgm", "3"},
            folder.path(), {{"VARITUNE_CACHE", cache()}});
    ASSERT_EQ(finished.status, 0) << finished.err;
    EXPECT_TRUE(mentions(finished.out, {"exact", staging}));
    EXPECT_EQ(read_file(folder.path() / "out.pgm"), header + wanted);
  }
}

}  // namespace
}  // namespace varitune::test
