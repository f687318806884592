// What varitune::Kernel costs an application. See `run` beside this file.
//
//   runtime_benchmark                     the CPU time of a launch, beside a bare cuLaunchKernel
//   runtime_benchmark CACHE_DIR PROBLEM   patch_l1's first launch, and its time beside the stored
#include <fmt/format.h>

#include <cstdlib>

#include <varitune/embedded/add.hpp>
#include <varitune/kernel.hpp>

#include "core/support/random.hpp"
#include "measuring.hpp"

namespace {
thread_local std::uint64_t allocations = 0;
}

// Out of line, or g++ takes the pair for a mismatch of new and free.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace varitune {
namespace {

// A global, as applications have them: made before CUDA starts, and destroyed after it has ended.
const Kernel add{embedded::add};

struct Contender {
  std::string name;
  std::function<void()> launch;
  std::vector<double> times_us;
  std::uint64_t allocated = 0;
};

/// In turns, and in bursts that are too short to fill the queue and so wait for the GPU.
void race(std::span<Contender> contenders, cudaStream_t stream) {
  constexpr int rounds = 501, burst = 200;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      Contender& contender = contenders[(round + turn) % contenders.size()];
      check(cudaStreamSynchronize(stream));
      const std::uint64_t before = allocations;
      const auto start = Clock::now();
      for (int i = 0; i < burst; ++i) contender.launch();
      const double elapsed = microseconds_since(start);
      contender.allocated += allocations - before;
      contender.times_us.push_back(elapsed / burst);
    }
  }
  for (const Contender& contender : contenders) {
    const double time = median(contender.times_us);
    fmt::print("{:<18}{:.3f} µs  {:+.3f} µs  {} allocations in {} launches\n", contender.name, time,
               time - median(contenders[0].times_us), contender.allocated, rounds * burst);
  }
}

void measure_overhead(cudaStream_t stream) {
  int side = 16;
  float scale = 1;
  const std::size_t bytes = sizeof(float) * side * side;
  void *a = allocate(bytes), *b = allocate(bytes), *sum = allocate(bytes);
  const Prepared prepared = add.prepare({{"width", side}, {"height", side}});
  const auto launch_prepared = [&] { prepared.launch(stream, a, b, sum, side, side, scale); };

  const CUDA_KERNEL_NODE_PARAMS bare = bare_launch_of(stream, launch_prepared);
  const auto launch_bare = [&, cuLaunchKernel = cuda::driver().cuLaunchKernel] {
    std::array<void*, 6> arguments{&a, &b, &sum, &side, &side, &scale};
    if (cuLaunchKernel(bare.func, bare.gridDimX, 1, 1, bare.blockDimX, 1, 1, 0, stream,
                       arguments.data(), nullptr) != CUDA_SUCCESS) {
      throw Error("the bare launch failed");
    }
  };
  const auto launch_by_problem = [&] {
    add.launch({{"width", side}, {"height", side}}, stream, a, b, sum, side, side, scale);
  };
  std::array contenders{Contender{"cuLaunchKernel", launch_bare},
                        Contender{"Prepared::launch", launch_prepared},
                        Contender{"Kernel::launch", launch_by_problem}};
  race(contenders, stream);
}

/// The stored method: the median time of a graph of `batch` launches, with the queue kept full.
double time_in_graphs(cudaStream_t stream, int batch, const std::function<void()>& launch) {
  constexpr int warm_up = 20, samples = 101;
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiate(&graph, record(stream, batch, launch), 0));
  cudaEvent_t start = nullptr, stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  std::vector<double> times_us;
  for (int sample = -warm_up; sample < samples; ++sample) {
    check(cudaGraphLaunch(graph, stream));  // the GPU is busy with this while the rest is queued
    check(cudaEventRecord(start, stream));
    check(cudaGraphLaunch(graph, stream));
    check(cudaEventRecord(stop, stream));
    check(cudaStreamSynchronize(stream));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    if (sample >= 0) times_us.push_back(1000.0 * milliseconds / batch);
  }
  return median(times_us);
}

/// As patch_l1's own images: a fifth of the pixels are random, and the others 0.
void* sparse_image(std::size_t pixels, std::uint64_t seed) {
  Random random(seed);
  std::vector<std::uint8_t> image(pixels);
  for (std::uint8_t& pixel : image) pixel = random.below(5) == 0 ? random.below(256) : 0;
  void* memory = allocate(pixels);
  check(cudaMemcpy(memory, image.data(), pixels, cudaMemcpyHostToDevice));
  return memory;
}

void measure_patch_l1(cudaStream_t stream, const char* cache_dir, const Problem& problem) {
  const auto value = [&](const char* name) { return static_cast<int>(problem.at(name).as_int()); };
  const int width = value("width"), height = value("height"), repeat = value("REPEAT");
  const std::size_t pixels = static_cast<std::size_t>(width) * height;
  void *left = sparse_image(pixels, 1), *right = sparse_image(pixels, 2);
  void* out = allocate(pixels * sizeof(std::uint32_t));
  check(cudaDeviceSynchronize());

  const auto start = Clock::now();
  const Kernel kernel("patch_l1.json", cache_dir);
  const double reading_us = microseconds_since(start);
  const Prepared prepared = kernel.prepare(problem);
  const Choice& choice = prepared.choice();
  if (choice.match != Match::exact || prepared.uses("left_texture")) {
    throw Error("this needs an exact winner that reads no textures");
  }
  const auto launch = [&] {
    prepared.launch(stream, left, right, nullptr, nullptr, out, width, height, repeat, 1);
  };
  launch();
  check(cudaStreamSynchronize(stream));
  const double first_us = microseconds_since(start);

  const Timing& stored = *choice.timing;
  const double time_us = time_in_graphs(stream, stored.batch, launch);
  fmt::print("{}\n  first launch  {:.1f} ms, of which {:.1f} ms to read the files\n",
             problem.text(), first_us / 1000, reading_us / 1000);
  fmt::print("  kernel time   {:.3f} µs, stored {:.3f} µs, {:+.1f}% (batches of {})\n", time_us,
             stored.time_us, 100 * (time_us / stored.time_us - 1), stored.batch);
}

}  // namespace
}  // namespace varitune

int main(int argc, char** argv) try {
  using namespace varitune;
  if (argc != 1 && argc != 3) throw Error("usage: runtime_benchmark [CACHE_DIR PROBLEM]");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  if (argc == 1) {
    measure_overhead(stream);
  } else {
    measure_patch_l1(stream, argv[1], Problem::parse(argv[2]));
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
