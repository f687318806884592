#include "on_gpu.hpp"

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <varitune/error.hpp>

#include "random_kernel.hpp"
#include "toolchain.hpp"

namespace varitune::ptx::rig {

using cuda::check;
using cuda::driver;

int use_gpu() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  check(driver().cuDeviceGet(&device, 0), "finding the GPU");
  check(driver().cuDevicePrimaryCtxRetain(&context, device), "opening the GPU");
  check(driver().cuCtxSetCurrent(context), "opening the GPU");
  return cuda::describe(device).arch;
}

GpuWords::GpuWords(const std::vector<std::uint32_t>& words) : count_(words.size()) {
  check(driver().cuMemAlloc(memory_.put(), 4 * count_), "allocating");
  write(words);
}

void GpuWords::write(const std::vector<std::uint32_t>& words) {
  check(driver().cuMemcpyHtoDAsync(address(), words.data(), 4 * count_, nullptr), "copying");
  check(driver().cuStreamSynchronize(nullptr), "copying");
}

std::vector<std::uint32_t> GpuWords::read() const {
  std::vector<std::uint32_t> words(count_);
  check(driver().cuMemcpyDtoHAsync(words.data(), address(), 4 * count_, nullptr), "running");
  check(driver().cuStreamSynchronize(nullptr), "running");
  return words;
}

GpuKernel::GpuKernel(const std::string& cubin, const char* entry) {
  check(driver().cuModuleLoadData(module_.put(), cubin.data()), "loading");
  check(driver().cuModuleGetFunction(&function_, module_.get(), entry), "loading");
}

void GpuKernel::launch(Launch author, const Geometry& geometry,
                       std::vector<void*> arguments) const {
  const auto [grid, block] = rewritten_launch(author, geometry).value();
  if (geometry.takes_grid()) arguments.insert(arguments.end(), {&author.grid.x, &author.grid.y});
  check(driver().cuLaunchKernel(function_, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0,
                                nullptr, arguments.data(), nullptr),
        "launching");
}

namespace {

class Comparer {
 public:
  explicit Comparer(std::size_t wanted) : wanted_(wanted) {}

  bool has_enough() const { return started_ >= wanted_; }

  void compare(std::uint64_t seed, int architecture) {
    constexpr int tries = 12;
    const RandomKernel kernel = random_kernel(seed, false);
    const std::string ptx = source_to_ptx(kernel.source);
    const std::vector<std::uint32_t> expected = run(kernel, cubin_of(ptx, architecture), {});
    Random random(seed);
    for (int i = 0; i < tries; ++i) {
      const Options options = random_options(kernel, random);
      Rewritten variant = rewrite(ptx, RandomKernel::entry, kernel.launch.block, options,
                                  rewriting_target(architecture));
      if (variant && started_++ >= wanted_) break;
      const std::string name = fmt::format("seed {}, try {}: {}", seed, i, describe(options));
      bool same = true;
      try {
        same = !variant ||
               run(kernel, cubin_of(variant.ptx, architecture), options.geometry) == expected;
      } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", name, error.what()));
      }
      const std::lock_guard lock(mutex_);
      result.kernels += i == 0;
      result.variants += variant ? 1 : 0;
      if (!same) result.different.push_back(name);
      std::erase_if(variant.declined, [](char c) { return c >= '0' && c <= '9'; });
      if (!variant) ++result.declined[variant.declined];
    }
  }

  Comparison result;

 private:
  std::vector<std::uint32_t> run(RandomKernel kernel, const std::string& cubin,
                                 const Geometry& geometry) {
    constexpr std::size_t margin = 4096;  // threads that should not exist would write there
    const std::lock_guard lock(mutex_);   // so that a fault is laid at the right door
    const GpuWords out(random_words(kernel.output_words + margin, 1));
    CUdeviceptr out_address = out.address(), in_address = in_.address();
    const GpuKernel loaded(cubin, RandomKernel::entry);
    loaded.launch(kernel.launch, geometry,
                  {&out_address, &in_address, &kernel.width, &kernel.height, &kernel.scale});
    return out.read();
  }

  std::size_t wanted_;
  std::atomic<std::size_t> started_ = 0;
  std::mutex mutex_;
  GpuWords in_{random_words(RandomKernel::input_words, 2)};
};

}  // namespace

Comparison compare_random_kernel(std::uint64_t seed) {
  const int architecture = use_gpu();
  Comparer comparer(SIZE_MAX);
  comparer.compare(seed, architecture);
  return comparer.result;
}

Comparison compare_random_kernels(std::uint64_t first_seed, std::size_t variants, double seconds) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  use_gpu();
  Comparer comparer(variants);
  std::atomic<std::uint64_t> seed = first_seed;
  std::mutex mutex;
  std::vector<std::string> failures;
  on_all_cores([&] {
    try {
      const int architecture = use_gpu();
      while (!comparer.has_enough() && Clock::now() < end) comparer.compare(seed++, architecture);
    } catch (const Error& error) {
      const std::lock_guard lock(mutex);
      failures.emplace_back(error.what());
    }
  });
  std::vector<std::string>& different = comparer.result.different;
  different.insert(different.end(), failures.begin(), failures.end());
  return comparer.result;
}

}  // namespace varitune::ptx::rig
