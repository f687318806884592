// Times what the workloads are measured against at 8192 x 8160, and prints it as JSON.
// Usage: workload_yardsticks [GPU index]. run.py calls it.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <limits>

#include "launch/device/cuda/module.hpp"
#include "launch/device/own_kernels.hpp"
#include "npp_calls.hpp"
#include "stopwatch.hpp"

namespace varitune {

EmbeddedFiles yardstick_kernel_files();

namespace {

using cuda::check;
using cuda::driver;

constexpr int image_width = 8192;
constexpr int image_height = 8160;
constexpr std::size_t pixels = std::size_t{image_width} * image_height;
constexpr std::size_t buffer_bytes = std::size_t{512} << 20;

class Yardsticks {
 public:
  explicit Yardsticks(const DeviceInfo& device)
      : sm_count_(device.sm_count),
        kernels_(*compile_own_kernels(*make_gpu_compiler(device.arch), yardstick_kernel_files(),
                                      {"fill_randomly", "read_pass"})) {
    check(driver().cuMemAlloc(from_.put(), buffer_bytes), "allocating");
    check(driver().cuMemAlloc(to_.put(), buffer_bytes), "allocating");
    const unsigned words = buffer_bytes / 4;
    launch("fill_randomly", words / 256, 256, from_.get(), words);
  }

  double copy_us(std::size_t bytes) {
    return watch_.time([&] {
      check(driver().cuMemcpyDtoDAsync(to_.get(), from_.get(), bytes, watch_.stream()), "copying");
    });
  }

  /// The best of several launch shapes, so that the yardstick is tuned too.
  double read_us(std::size_t bytes) {
    const auto vectors = static_cast<unsigned>(bytes / 16);
    double best = std::numeric_limits<double>::infinity();
    for (const unsigned threads : {128, 256, 512}) {
      for (const unsigned blocks : {vectors / (4 * threads) + 1, sm_count_ * 2048 / threads}) {
        const auto pass = [&] {
          launch("read_pass", blocks, threads, from_.get(), vectors, to_.get());
        };
        best = std::min(best, watch_.time(pass));
      }
    }
    return best;
  }

#ifdef VARITUNE_HAS_NPP
  double npp_swap_us() {
    return watch_.time(
        [&] { npp_swap_rg(watch_.stream(), from_.get(), image_width, image_height); });
  }

  double npp_window_us() {
    const std::vector<std::int32_t> weights(25, 10);
    const CUdeviceptr stored = to_.get() + 2 * pixels;
    check(driver().cuMemcpyHtoDAsync(stored, weights.data(), 4 * weights.size(), watch_.stream()),
          "uploading");
    return watch_.time([&] {
      npp_window_5x5(watch_.stream(), from_.get(), to_.get(), stored, image_width, image_height);
    });
  }
#endif

 private:
  void launch(const std::string& entry, unsigned blocks, unsigned threads, auto... values) {
    void* arguments[] = {&values...};
    const Launch shape{
        .function = &kernels_.function(entry), .grid = {blocks, 1, 1}, .block = {threads, 1, 1}};
    check(cuda::ReadyLaunch(shape)(watch_.stream(), arguments), "the launch");
  }

  unsigned sm_count_;
  cuda::CudaModule kernels_;
  Stopwatch watch_;
  cuda::Owned<CUdeviceptr, &cuda::Driver::cuMemFree> from_, to_;
};

void measure(int index) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  check(driver().cuDeviceGet(&device, index), "finding the GPU");
  check(driver().cuDevicePrimaryCtxRetain(&context, device), "opening the GPU");
  check(driver().cuCtxSetCurrent(context), "opening the GPU");
  const DeviceInfo info = cuda::describe(device);

  Yardsticks yardsticks(info);
  std::string times = fmt::format(R"("copy_512_mib": {:.2f})", yardsticks.copy_us(buffer_bytes));
  times += fmt::format(R"(, "copy_rgb": {:.2f})", yardsticks.copy_us(3 * pixels));
  times += fmt::format(R"(, "read_labels": {:.2f})", yardsticks.read_us(4 * pixels));
#ifdef VARITUNE_HAS_NPP
  times += fmt::format(R"(, "npp_swap": {:.2f})", yardsticks.npp_swap_us());
  times += fmt::format(R"(, "npp_filter": {:.2f})", yardsticks.npp_window_us());
#endif
  fmt::print("{{\"device\": \"{}\", \"slug\": \"{}\", \"times_us\": {{{}}}}}\n", info.name,
             info.slug(), times);
}

}  // namespace
}  // namespace varitune

int main(int argc, char** argv) {
  try {
    varitune::measure(argc > 1 ? static_cast<int>(varitune::Value::parse(argv[1]).as_int()) : 0);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
