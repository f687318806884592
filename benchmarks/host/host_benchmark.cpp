// What the host device costs: processor time for a compile, and for each thread of a kernel.
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>

#include "measure/host/host.hpp"

namespace {

using namespace varitune;

constexpr const char* source = R"(
__global__ void plain(int* data) { data[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

__global__ void barrier(int* data) {
  __shared__ int tile[256];
  data += blockIdx.x * blockDim.x;
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[255 - threadIdx.x];
}

__global__ void shuffle(int* data) {
  data += blockIdx.x * blockDim.x + threadIdx.x;
  *data = __shfl_xor_sync(~0u, *data, 1);
})";

/// Of this process's threads and of its children, so that other load on the machine counts little.
double processor_seconds() {
  double seconds = 0;
  for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    for (const timeval& part : {usage.ru_utime, usage.ru_stime}) {
      seconds += static_cast<double>(part.tv_sec) + 1e-6 * static_cast<double>(part.tv_usec);
    }
  }
  return seconds;
}

template <typename Work>
double median_seconds(Work work) {
  std::array<double, 9> samples{};
  for (double& sample : samples) {
    const double start = processor_seconds();
    work();
    sample = processor_seconds() - start;
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace

int main() {
  const Program program{.sources = std::make_shared<Sources>(Sources{{"k.cu", source}}),
                        .main = "k.cu",
                        .entries = {"plain", "barrier", "shuffle"}};
  const auto compiler = make_host_compiler();
  const auto device = open_host_device();
  fmt::print("{}, {}\n", device->info().description, compiler->name());

  Compilation result;
  fmt::print("compile  {:6.2f} s\n",
             median_seconds([&] { result = compiler->compile(program, CompileMode::alone); }));
  if (!result.binary) throw Error(result.log);

  constexpr std::uint64_t threads = 1 << 23;
  const auto module = device->load(*result.binary);
  const auto data = device->allocate(threads * sizeof(int));
  Bytes argument(sizeof(Address));
  std::memcpy(argument.data(), &data->address, argument.size());
  for (const std::string& entry : program.entries) {
    const Launch launch{.function = &module->function(entry),
                        .grid = {threads / 256, 1, 1},
                        .block = {256, 1, 1},
                        .arguments = {argument}};
    const double seconds = median_seconds([&] { device->enqueue(launch); });
    fmt::print("{:8} {:6.1f} ns a thread\n", entry, seconds * 1e9 / threads);
  }
  device->finish();
}
