#include "recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "on_gpu.hpp"
#include "random_kernel.hpp"
#include "toolchain.hpp"

namespace varitune::ptx::rig {
namespace {

struct Subject {
  const char* name;
  std::int32_t size;
  Launch launch;
  double bar;  // the gain below which something has broken, on an H100
  const char* body;
};

constexpr const char* head = R"(
extern "C" __global__ void subject(float* out, const float* a, const float* b, int n) {
  int tx = threadIdx.x, ty = threadIdx.y;
  int x = blockIdx.x * blockDim.x + tx, y = blockIdx.y * blockDim.y + ty;
)";

const Subject subjects[] = {
    {"product summed in memory", 1000, {{32, 125}, {32, 8}}, 1, R"(
  if (x >= n || y >= n) return;
  out[y * n + x] *= 0.5f;
  for (int k = 0; k < n; k++) out[y * n + x] += a[y * n + k] * b[k * n + x];)"},
    {"product in tiles", 1024, {{32, 32}, {32, 32}}, 1, R"(
  __shared__ float left[32][32], right[32][32];
  float sum = 0;
  for (int first = 0; first < n; first += 32) {
    left[ty][tx] = a[y * n + first + tx];
    right[ty][tx] = b[(first + ty) * n + x];
    __syncthreads();
    for (int k = 0; k < 32; k++) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  out[y * n + x] = sum;)"},
    {"transpose in tiles", 4096, {{128, 128}, {32, 32}}, 1, R"(
  __shared__ float tile[32][33];
  tile[ty][tx] = a[y * n + x];
  __syncthreads();
  out[(blockIdx.x * 32 + ty) * n + blockIdx.y * 32 + tx] = tile[tx][ty];)"},
    {"rows along x", 4000, {{250, 250}, {16, 16}}, 1, R"(
  if (x < n - 1 && y < n - 1) out[x * n + y] = a[x * n + y + 1] - a[x * n + n + y] * b[x * n + y];)"},
    {"elementwise", 16'000'000, {{125'000}, {128}}, 1, R"(
  if (x < n) out[x] = 0.5f * a[x] * (1 + tanhf(0.8f * (a[x] + 0.04f * a[x] * a[x] * a[x])));)"},
    {"sums of blocks", 16'000'000, {{62'500}, {256}}, 1, R"(
  __shared__ float partial[8];
  float sum = x < n ? a[x] * b[x] : 0;
  for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
  if (tx % 32 == 0) partial[tx / 32] = sum;
  __syncthreads();
  if (tx >= 32) return;
  sum = tx < 8 ? partial[tx] : 0;
  for (int by = 4; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
  if (tx == 0) out[blockIdx.x] = sum;)"},
};

std::vector<Geometry> geometries(const Subject& subject, const Facts& known) {
  using Pair = std::pair<std::uint32_t, std::uint32_t>;
  const bool flat = subject.launch.block.y == 1;
  std::vector<Pair> blocks{{0, 0}};
  if (!known.threads_cooperate())
    blocks = flat ? std::vector<Pair>{{128, 1}, {512, 1}} : std::vector<Pair>{{32, 4}, {16, 8}};
  const std::vector<Pair> copies = flat ? std::vector<Pair>{{1, 1}, {2, 1}, {4, 1}, {8, 1}}
                                        : std::vector<Pair>{{1, 1}, {1, 4}, {2, 2}, {2, 4}, {4, 4}, {1, 8}};
  const bool swap = !flat && known.along_y.contiguous > known.along_x.contiguous &&
                    known.along_x.scattered > 0;
  std::vector<Geometry> all{{}};
  for (const auto& [block_x, block_y] : blocks) {
    for (const auto& [x, y] : copies) {
      all.push_back({swap, block_x, block_y, x, y});
      if (x > 1) all.push_back({swap, block_x, block_y, x, y, true});
    }
  }
  return all;
}

struct Trial {
  Options options;
  std::string cubin;  // empty where the rewrite declined
  double microseconds = 0;
};

/// The original, and then each geometry: alone, with all that assumes separate buffers, and with
/// constants too.
std::vector<Trial> plan(const Subject& subject, const std::string& ptx) {
  const auto accepts = [&](const Options& options) {
    return static_cast<bool>(rewrite(ptx, "subject", subject.launch.block, options));
  };
  Options separate{.read_only = accepts({.read_only = true}),
                   .sums_in_registers = accepts({.sums_in_registers = true})};
  Options fixed = separate;
  fixed.constants = {{3, 0, std::string(reinterpret_cast<const char*>(&subject.size), 4)}};
  fixed.fixed_grid = subject.launch.grid;
  std::vector<Trial> trials;
  for (const Geometry& geometry : geometries(subject, facts(ptx, "subject"))) {
    for (Options options : {Options{}, separate, fixed}) {
      options.geometry = geometry;
      trials.push_back({options});
    }
  }
  return trials;
}

double median_microseconds(const std::function<void()>& launch) {
  constexpr int launches = 5;
  cuda::Owned<CUevent, &cuda::Driver::cuEventDestroy> start, stop;
  const cuda::Driver& driver = cuda::driver();
  cuda::check(driver.cuEventCreate(start.put(), 0), "making an event");
  cuda::check(driver.cuEventCreate(stop.put(), 0), "making an event");
  std::array<float, 3> milliseconds{};
  for (float& time : milliseconds) {
    launch();  // it keeps the GPU busy while the rest is queued
    cuda::check(driver.cuEventRecord(start.get(), nullptr), "timing");
    for (int i = 0; i < launches; ++i) launch();
    cuda::check(driver.cuEventRecord(stop.get(), nullptr), "timing");
    cuda::check(driver.cuStreamSynchronize(nullptr), "timing");
    cuda::check(driver.cuEventElapsedTime(&time, start.get(), stop.get()), "timing");
  }
  std::ranges::sort(milliseconds);
  return milliseconds[1] * 1000.0 / launches;
}

bool time_subject(const Subject& subject, const std::string& architecture, bool print_all) {
  const std::string ptx = compile_to_ptx(std::string(head) + subject.body + "}");
  std::vector<Trial> trials = plan(subject, ptx);
  std::atomic<std::size_t> next = 0;
  on_all_cores([&] {
    for (std::size_t i = next++; i < trials.size(); i = next++) {
      const Rewritten variant = rewrite(ptx, "subject", subject.launch.block, trials[i].options);
      if (variant) trials[i].cubin = assemble(i == 0 ? ptx : variant.ptx, architecture);
    }
  });
  std::erase_if(trials, [](const Trial& trial) { return trial.cubin.empty(); });

  const std::size_t side = subject.size;
  std::vector<std::uint32_t> initial = random_words(subject.launch.block.y > 1 ? side * side : side, 1);
  for (std::uint32_t& word : initial) word = (word & 0x807fffff) | std::bit_cast<std::uint32_t>(0.5F);
  GpuWords out(initial);
  const GpuWords a(initial), b({initial.rbegin(), initial.rend()});
  CUdeviceptr addresses[] = {out.address(), a.address(), b.address()};
  std::int32_t size = subject.size;
  std::vector<std::uint32_t> expected;
  bool same = true;
  for (Trial& trial : trials) {
    const GpuKernel kernel(trial.cubin, "subject");
    const auto launch = [&] {
      kernel.launch(subject.launch, trial.options.geometry,
                    {&addresses[0], &addresses[1], &addresses[2], &size});
    };
    out.write(initial);
    launch();
    if (expected.empty()) expected = out.read();
    const bool right = out.read() == expected;
    same &= right;
    trial.microseconds = median_microseconds(launch);
    if (print_all || !right)
      fmt::print("  {:8.1f} us  {}{}\n", trial.microseconds, describe(trial.options),
                 right ? "" : "  WRONG");
  }
  const Trial& best = *std::ranges::min_element(trials, {}, &Trial::microseconds);
  const double gain = trials[0].microseconds / best.microseconds;
  fmt::print("{}: {:.1f} to {:.1f} us, {:.2f}x{} in {} trials, with {}\n", subject.name,
             trials[0].microseconds, best.microseconds, gain,
             gain < subject.bar ? " (BELOW THE BAR)" : "", trials.size(), describe(best.options));
  return same && gain >= subject.bar;
}

}  // namespace

bool time_recipe(bool print_all) {
  const std::string architecture = use_gpu();
  bool passed = true;
  for (const Subject& subject : subjects) passed &= time_subject(subject, architecture, print_all);
  return passed;
}

}  // namespace varitune::ptx::rig
