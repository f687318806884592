#include <numeric>
#include <set>

#include "measure/host/bench.hpp"

namespace varitune::test {
namespace {

TEST(HostDevice, RunsEveryThreadOnceWithItsIndices) {
  Bench bench(compiled(program_of(R"(
    __global__ void k(unsigned* out, int wait) {
      if (wait == 1 || (wait == 2 && threadIdx.y == 2)) __syncthreads();
      const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
      const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
      const unsigned i = block * blockDim.x * blockDim.y * blockDim.z + thread;
      out[i] += i;
    })",
                                  {"k"})));
  std::vector<unsigned> expected(13 * 11 * 3 * 7 * 5 * 3);
  std::iota(expected.begin(), expected.end(), 0);
  for (const int wait : {0, 1, 2}) {
    const Address out = bench.zeros<unsigned>(expected.size());
    bench.run(bench.launch("k", {13, 11, 3}, {7, 5, 3}, out, wait));
    EXPECT_EQ(bench.read<unsigned>(out, expected.size()), expected) << wait;
  }
}

TEST(HostDevice, KeepsAStampUntilTheContentChanges) {
  Bench bench(compiled(program_of("__global__ void k(char* at) { ++*at; }", {"k"})));
  Device& device = *bench.device;
  const std::unique_ptr<Memory> memory = device.allocate(3'000'001);
  std::set<std::optional<std::uint64_t>> seen{std::nullopt,
                                              device.stamp(*device.allocate(memory->size))};
  const auto is_new = [&] { return seen.insert(device.stamp(*memory)).second; };
  EXPECT_TRUE(is_new());
  for (const std::size_t offset : {0, 1'500'000, 3'000'000}) {
    device.enqueue(SetBytes{memory->address - memory->before, memory->before, 1});
    EXPECT_EQ(bench.read<char>(memory->address + offset, 1)[0], 0);
    EXPECT_FALSE(is_new()) << offset;
    bench.run(bench.launch("k", line(1), line(1), memory->address + offset));
    EXPECT_TRUE(is_new()) << offset;
    device.enqueue(SetBytes{memory->address + offset, 1, 7});
    EXPECT_TRUE(is_new()) << offset;
  }
}

TEST(HostDevice, GivesEachKernelItsSharedMemoryDirty) {
  Bench bench(compiled(program_of(R"(
    extern __shared__ __align__(16) unsigned char raw[];
    template <typename T, int N>
    __device__ T mirrored(T value) {
      __shared__ alignas(16) T tile[N];
      tile[threadIdx.x] = value;
      __syncthreads();
      return tile[N - 1 - threadIdx.x];
    }
    template <int N>
    __global__ void __launch_bounds__(N, 2) reverse(int* out) {
      extern __shared__ int words[];
      words[threadIdx.x] = mirrored<int, N>(blockIdx.x * N + threadIdx.x);
      __syncthreads();
      out[blockIdx.x * N + threadIdx.x] = reinterpret_cast<int*>(raw)[threadIdx.x];
    }
    extern "C" __global__ void peek(unsigned* out) {
      static __shared__ unsigned never_written[5];
      out[2 * blockIdx.x] = never_written[4];
      out[2 * blockIdx.x + 1] = atomicExch(reinterpret_cast<unsigned*>(raw) + 1, 0u);
    })",
                                  {"reverse<1024>", "reverse<96>", "peek"})));
  EXPECT_EQ(bench.module->function("reverse<1024>").usage().static_shared_bytes, 4096U);
  EXPECT_EQ(bench.module->function("reverse<96>").usage().static_shared_bytes, 384U);
  EXPECT_EQ(bench.module->function("peek").usage().static_shared_bytes, 20U);
  if (make_host_compiler()->name().starts_with("g++")) {
    EXPECT_EQ(bench.module->function("reverse<96>").usage().max_threads, 96);
    EXPECT_ERROR(LaunchError, bench.run(bench.launch("reverse<96>", line(1), line(97), Address{})),
                 "__launch_bounds__");
  }
  EXPECT_EQ(bench.module->function("peek").usage().max_threads, 1024);

  const Address out = bench.zeros<int>(9 * 1024);
  Launch reverse = bench.launch("reverse<1024>", line(9), line(1024), out);
  reverse.shared_bytes = 4096;
  bench.run(reverse);
  const std::vector<int> got = bench.read<int>(out, 9 * 1024);
  for (int i = 0; i < 9 * 1024; ++i) ASSERT_EQ(got[i], i ^ 1023);

  Launch peek = bench.launch("peek", line(50), line(1), out);
  peek.shared_bytes = 8;
  bench.device->dirty_shared_memory(0xA1B2C3D4);
  bench.run(peek);
  EXPECT_EQ(bench.read<unsigned>(out, 100), std::vector<unsigned>(100, 0xA1B2C3D4));
}

TEST(HostDevice, AppliesTheLimitsOfAnH100) {
  Bench bench(compiled(program_of(R"(
    __global__ void k(int* out) {
      __shared__ int s[256];
      *out = s[0];
    })",
                                  {"k"})));
  const Address out = bench.zeros<int>(1);
  EXPECT_ERROR(LaunchError, bench.run(bench.launch("k", line(1), {33, 32, 1}, out)), "1056",
               "1024");
  EXPECT_ERROR(LaunchError, bench.run(bench.launch("k", line(1), {1, 1, 65}, out)), "block's z");
  EXPECT_ERROR(LaunchError, bench.run(bench.launch("k", {1, 65536, 1}, line(1), out)), "grid's y");
  EXPECT_ERROR(LaunchError, bench.run(bench.launch("k", line(1), line(1))), "arguments");
  Launch launch = bench.launch("k", line(1), line(1), out);
  launch.shared_bytes = 232448 - 1024 + 1;
  EXPECT_ERROR(LaunchError, bench.run(launch), "shared memory");
  --launch.shared_bytes;
  EXPECT_GT(bench.device->record(std::vector<Command>{launch})->time(), 0);
  EXPECT_EQ(launch.function->blocks_per_sm(256, 0), 8);
  EXPECT_EQ(launch.function->blocks_per_sm(32, 100'000), 2);
  EXPECT_THROW(bench.device->allocate(std::size_t{1} << 50), OutOfMemory);
  EXPECT_THROW(bench.device->load({.image = "damaged"}), LaunchError);
}

TEST(HostDevice, ReportsTheSlackAroundABuffer) {
  const auto device = open_host_device();
  for (const std::size_t size : {0, 1, 16, 4095, 4096, 100'001}) {
    const auto memory = device->allocate(size);
    EXPECT_EQ(memory->address % 16, 0U);
    EXPECT_LT(memory->after, 16U);
    EXPECT_EQ((memory->address + size + memory->after) % 4096, 0U);
    device->enqueue(
        SetBytes{memory->address - memory->before, memory->before + size + memory->after, 7});
    Bytes got(size);
    device->download(got, memory->address);
    EXPECT_EQ(got, Bytes(size, std::byte{7}));
  }
}

constexpr const char* faulty = R"(
__device__ __noinline__ int deep(volatile int* p) { volatile int a[999]; a[0] = *p; return deep(a) + a[0]; }
__global__ void k(int* p, int mode) {
  __shared__ int s[32];
  extern __shared__ int d[];
  const int t = threadIdx.x;
  if (blockIdx.x != 37) return;
  if (mode == 0 && t == 5) p[64] = 1;
  if (mode == 1) *p = p[-5000];
  if (mode == 2) p[1ull << 40] = 1;
  if (mode == 3) __trap();
  if (mode == 4) assert(t < 40);
  if (mode == 5) *p = reinterpret_cast<int4*>(p + 1 + *p)->y;
  if (mode == 6) *p = deep(p);
  if (mode == 7 && t < 48) __syncthreads();
  if (mode == 7 && t >= 48) __syncthreads();
  if (mode == 8 && t != 3) __syncwarp();
  if (mode == 8) __syncthreads();
  if (mode == 9) __syncwarp(1);
  if (mode == 10) d[5000] = 1;
  if (mode == 11) d[4] = 1;
  if (mode == 12) *p = s[*p - 5000];
  if (mode == 13) __syncthreads(), p[t * 2] = 1;
})";

TEST(HostDevice, TurnsEachKindOfCrashIntoAFaultThatSaysWhere) {
  const Binary binary = compiled(program_of(faulty, {"k"}));
  const std::vector<std::vector<std::string>> messages{
      {"thread (5, 0, 0) of block (37, 0, 0) of k", "offset 256 of a buffer of 256 bytes"},
      {"illegal memory access", "offset -20000"},
      {"illegal memory access"},
      {"__trap at k.cu:11"},
      {"thread (40, 0, 0)", "`t < 40` at k.cu:12"},
      {"misaligned", "k.cu:13"},
      {"stack"},
      {"divergent barrier", "k.cu:15", "k.cu:16"},
      {"divergent warp", "k.cu:17", "lane 3 waits at k.cu:18"},
      {"k.cu:19", "its own lane"},
      {"outside its shared memory"},
      {"outside its shared memory"},
      {"outside its shared memory"},
      {"thread (32, 0, 0)", "offset 256"}};
  for (int mode = 0; mode < std::ssize(messages); ++mode) {
    Bench bench(binary);
    Launch launch = bench.launch("k", line(99), line(64), bench.zeros<int>(64), mode);
    launch.shared_bytes = 16;
    bench.device->enqueue(launch);
    try {
      bench.device->finish();
      ADD_FAILURE() << "mode " << mode << " did not fault";
    } catch (const DeviceFault& fault) {
      EXPECT_TRUE(mentions(fault.what(), messages[mode])) << "mode " << mode;
    }
  }
}

TEST(HostDevice, LetsThreadsReturnEarlyAndWaitForEachOther) {
  Bench bench(compiled(program_of(R"(
    __global__ void k(int* out) {
      __shared__ volatile int flag;
      if (threadIdx.x % 3 == 1) return;
      flag = 0;
      const int live = __syncthreads_count(1);
      if (threadIdx.x == 99) flag = live;
      while (flag == 0) __nanosleep(20);
      atomicAdd(out, flag);
    })",
                                  {"k"})));
  const Address out = bench.zeros<int>(1);
  bench.run(bench.launch("k", line(200), line(100), out));
  EXPECT_EQ(bench.read<int>(out, 1)[0], 200 * 67 * 67);
}

}  // namespace
}  // namespace varitune::test
