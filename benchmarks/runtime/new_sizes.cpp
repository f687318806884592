// What Kernel::launch costs where every call has a new size.
//
//   new_sizes benchmarks/sizes/gemv/space.json CACHE_DIR   once its range is tuned into CACHE_DIR
#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <numeric>
#include <set>

#include <varitune/kernel.hpp>

#include "core/support/random.hpp"
#include "measuring.hpp"

namespace varitune {
namespace {

using Size = std::pair<int, int>;
constexpr int largest = 8192;

std::vector<Size> distinct_sizes(std::size_t count) {
  Random random(1);
  const auto draw = [&](double low) {
    return static_cast<int>(low * std::pow(largest / low, random.unit()));
  };
  std::set<Size> seen;
  std::vector<Size> sizes;
  while (sizes.size() < count) {
    if (const Size size{draw(1), draw(4)}; seen.insert(size).second) sizes.push_back(size);
  }
  return sizes;
}

std::int64_t resident_kibibytes() {
  std::int64_t all = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> all >> resident;
  return resident * 4;
}

void print(const char* name, const std::vector<double>& times_us) {
  fmt::print("{:<16}mean {:.2f} µs, median {:.2f} µs, longest {:.0f} µs\n", name,
             std::accumulate(times_us.begin(), times_us.end(), 0.0) / times_us.size(),
             median(times_us), std::ranges::max(times_us));
}

void measure(const char* space, const char* cache_dir) {
  constexpr std::size_t count = 100'000, burst = 200;
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  void *a = allocate(sizeof(float) * largest * largest), *x = allocate(sizeof(float) * largest),
       *y = allocate(sizeof(float) * largest);
  const Kernel gemv(space, cache_dir);
  const auto warming = Clock::now();
  gemv.warm_up();
  fmt::print("warm_up         {:.0f} ms\n", microseconds_since(warming) / 1000);

  const auto launch = [&](Size size) {
    gemv.launch({{"rows", size.first}, {"columns", size.second}}, stream, a, x, y, size.first,
                size.second);
  };
  int side = 64;
  const CUDA_KERNEL_NODE_PARAMS bare = bare_launch_of(stream, [&] { launch({side, side}); });
  const auto launch_bare = [&, cuLaunchKernel = cuda::driver().cuLaunchKernel](Size) {
    std::array<void*, 5> arguments{&a, &x, &y, &side, &side};
    cuda::check(cuLaunchKernel(bare.func, bare.gridDimX, 1, 1, bare.blockDimX, 1, 1, 0, stream,
                               arguments.data(), nullptr),
                "the bare launch");
  };

  // In turns, and in bursts that are too short to fill the queue and so wait for the GPU.
  const std::vector<Size> sizes = distinct_sizes(count);
  std::vector<double> bare_us(count), tuned_us(count);
  const auto time_burst = [&](std::size_t first, std::vector<double>& times_us, const auto& call) {
    check(cudaStreamSynchronize(stream));
    for (std::size_t i = first; i < first + burst; ++i) {
      const auto start = Clock::now();
      call(sizes[i]);
      times_us[i] = microseconds_since(start);
    }
  };
  std::int64_t early = 0;
  for (std::size_t first = 0; first < count; first += burst) {
    time_burst(first, bare_us, launch_bare);
    time_burst(first, tuned_us, launch);
    if (first == 5 * burst) early = resident_kibibytes();
  }
  fmt::print("memory          {:+} KiB after the first 1,200 sizes\n",
             resident_kibibytes() - early);
  print("cuLaunchKernel", bare_us);
  print("Kernel::launch", tuned_us);
}

}  // namespace
}  // namespace varitune

int main(int argc, char** argv) try {
  if (argc != 3) throw varitune::Error("usage: new_sizes SPACE CACHE_DIR");
  varitune::measure(argv[1], argv[2]);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
