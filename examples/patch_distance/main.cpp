// Shows where two images differ. Each pixel of the result is the mean absolute difference of the
// 7x7 patches around it, over REPEAT displacements to the right. The tuned patch_l1 is compiled in.
//
//   patch_distance left.pgm right.pgm distance.pgm [REPEAT]
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include <varitune/embedded/patch_l1.hpp>
#include <varitune/kernel.hpp>

#include "pgm.hpp"

namespace {

constexpr int patch_pixels = 7 * 7;
constexpr int most_repeats = 100'000;  // so that a pixel's sum fits in 32 bits

void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

template <typename T>
auto allocate(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return std::unique_ptr<T, decltype(&cudaFree)>(static_cast<T*>(memory), cudaFree);
}

auto upload(const Image& image) {
  auto pixels = allocate<std::uint8_t>(image.pixels.size());
  check(cudaMemcpy(pixels.get(), image.pixels.data(), image.pixels.size(), cudaMemcpyHostToDevice));
  return pixels;
}

/// A 2D texture over a copy of an image, or the null texture where none is wanted.
class Texture {
 public:
  Texture(const Image& image, bool wanted) {
    if (!wanted) return;
    const cudaChannelFormatDesc bytes{8, 0, 0, 0, cudaChannelFormatKindUnsigned};
    check(cudaMallocArray(&array_, &bytes, image.width, image.height));
    check(cudaMemcpy2DToArray(array_, 0, 0, image.pixels.data(), image.width, image.width,
                              image.height, cudaMemcpyHostToDevice));
    const cudaResourceDesc resource{.resType = cudaResourceTypeArray, .res = {.array = {array_}}};
    const cudaTextureDesc reading{.addressMode = {cudaAddressModeClamp, cudaAddressModeClamp}};
    check(cudaCreateTextureObject(&object_, &resource, &reading, nullptr));
  }
  Texture(const Texture&) = delete;
  Texture& operator=(const Texture&) = delete;
  ~Texture() {
    if (object_ != 0) cudaDestroyTextureObject(object_);
    cudaFreeArray(array_);
  }

  cudaTextureObject_t get() const { return object_; }

 private:
  cudaArray_t array_ = nullptr;
  cudaTextureObject_t object_ = 0;
};

std::vector<std::uint32_t> patch_sums(const Image& left, const Image& right, int repeat) {
  const int width = left.width, height = left.height, shift = 1;
  cudaStream_t stream = cudaStreamPerThread;

  const varitune::Kernel patch_l1{varitune::embedded::patch_l1};
  const auto tuned = patch_l1.prepare({{"width", width}, {"height", height}, {"REPEAT", repeat}});

  const auto left_pixels = upload(left), right_pixels = upload(right);
  const Texture left_texture(left, tuned.uses("left_texture"));
  const Texture right_texture(right, tuned.uses("right_texture"));
  const auto out = allocate<std::uint32_t>(left.pixels.size());
  tuned.launch(stream, left_pixels.get(), right_pixels.get(), left_texture.get(),
               right_texture.get(), out.get(), width, height, repeat, shift);

  std::vector<std::uint32_t> sums(left.pixels.size());
  check(cudaMemcpy(sums.data(), out.get(), sums.size() * sizeof(sums[0]), cudaMemcpyDeviceToHost));
  std::printf("%s: %s\n", std::string(to_string(tuned.choice().match)).c_str(),
              tuned.choice().parameters.text(" ").c_str());
  return sums;
}

}  // namespace

int main(int argc, char** argv) try {
  const int repeat = argc == 5 ? std::atoi(argv[4]) : 1;
  if (argc < 4 || argc > 5 || repeat < 1 || repeat > most_repeats) {
    std::fputs("usage: patch_distance LEFT.pgm RIGHT.pgm OUT.pgm [REPEAT]\n", stderr);
    return 2;
  }
  varitune::set_warning_handler(
      [](const std::string& message) { std::fprintf(stderr, "warning: %s\n", message.c_str()); });

  const Image left = read_pgm(argv[1]), right = read_pgm(argv[2]);
  if (left.width != right.width || left.height != right.height) {
    throw std::runtime_error("the two images differ in size");
  }
  Image distance{left.width, left.height, {}};
  for (const std::uint32_t sum : patch_sums(left, right, repeat)) {
    distance.pixels.push_back(sum / (patch_pixels * repeat));
  }
  write_pgm(argv[3], distance);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
