// Kernels that take textures over each kind of memory, a surface and a tensor map.
#include <cuda.h>

#include <numeric>
#include <vector>

#define TILE_ROWS 8
constexpr int kWidth = 100, kHeight = 48, kDepth = 3;

struct Sources {
  int width;
  cudaTextureObject_t rows, volume;
};

__global__ void blend(cudaTextureObject_t line, Sources from, cudaSurfaceObject_t out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % from.width, y = i / from.width;
  if (i >= n) return;
  const float sum = tex1Dfetch<uchar4>(line, i).z + tex2D<float>(from.rows, x - 1.25f, y) +
                    tex3D<float>(from.volume, x * 0.02f, y * 0.03f, 0.5f);
  surf2Dwrite(sum, out, 4 * x, y);
}

__global__ void from_layers(cudaTextureObject_t layers, float* out) {
  out[threadIdx.x] = 1 + tex2DLayered<float>(layers, threadIdx.x, 0, 1);
}

__global__ void first_column(const __grid_constant__ CUtensorMap map, float* out) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) float tile[TILE_ROWS][4];
  __shared__ unsigned long long state;
  const unsigned barrier = __cvta_generic_to_shared(&state), to = __cvta_generic_to_shared(tile);
  asm volatile(
      "{.reg .pred done; mbarrier.init.shared.b64 [%0], 1; fence.mbarrier_init.release.cluster;"
      "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%2], [%3, {4, %4}], [%0];"
      "again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra again;}" ::"r"(barrier),
      "r"(int(sizeof tile)), "r"(to), "l"(&map), "r"(blockIdx.x * TILE_ROWS)
      : "memory");
  for (int y = 0; y < TILE_ROWS && blockIdx.x * TILE_ROWS + y < kHeight; ++y)
    out[blockIdx.x * TILE_ROWS + y] = tile[y][0];
#endif
}

__global__ void numbers(size_t a, size_t b, float* out) { out[threadIdx.x] = a + b > 0; }

cudaTextureObject_t make_texture(const cudaResourceDesc& resource, cudaTextureDesc sampler = {}) {
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampler, nullptr);
  return texture;
}

cudaResourceDesc make_array(float* values, int depth, unsigned flags) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaMalloc3DArray(&resource.res.array.array, &format, {kWidth, kHeight, size_t(depth)}, flags);
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {values, 4 * kWidth, kWidth, kHeight};
  copy.dstArray = resource.res.array.array;
  copy.extent = {kWidth, kHeight, size_t(depth > 0 ? depth : 1)};
  copy.kind = cudaMemcpyDeviceToDevice;
  cudaMemcpy3D(&copy);
  return resource;
}

int main() {
  const int n = kWidth * kHeight;
  std::vector<float> ramp(n * kDepth);
  std::iota(ramp.begin(), ramp.end(), 1);
  float *values, *out;
  cudaMalloc(&values, 4 * ramp.size());
  cudaMalloc(&out, 4 * kHeight);
  cudaMemcpy(values, ramp.data(), 4 * ramp.size(), cudaMemcpyHostToDevice);

  cudaResourceDesc line{cudaResourceTypeLinear}, rows{cudaResourceTypePitch2D};
  line.res.linear = {values, cudaCreateChannelDesc<uchar4>(), 4 * n};
  rows.res.pitch2D = {values, cudaCreateChannelDesc<float>(), kWidth, kHeight, 512};
  cudaTextureDesc bordered{{cudaAddressModeBorder, cudaAddressModeBorder}, cudaFilterModeLinear};
  cudaTextureDesc wrapped{};
  wrapped.normalizedCoords = 1;
  const Sources from{kWidth, make_texture(rows, bordered),
                     make_texture(make_array(values, kDepth, 0), wrapped)};
  const cudaResourceDesc image = make_array(values, 0, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface = 0;
  cudaCreateSurfaceObject(&surface, &image);
  blend<<<(n + 127) / 128, 128>>>(make_texture(line), from, surface, n);
  from_layers<<<1, kHeight>>>(make_texture(make_array(values, kDepth, cudaArrayLayered)), out);

  CUtensorMap map;
  const cuuint64_t extents[] = {kWidth, kHeight}, strides[] = {4 * kWidth};
  const cuuint32_t box[] = {4, TILE_ROWS}, steps[] = {1, 1};
  if (cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, values, extents, strides,
                             box, steps, {}, {}, {}, {}) == CUDA_SUCCESS) {
    first_column<<<(kHeight + TILE_ROWS - 1) / TILE_ROWS, 1>>>(map, out);
  }

  // Plain numbers that are also the handles of textures whose memory is gone.
  const cudaResourceDesc freed = make_array(values, 0, 0);
  cudaMalloc(&line.res.linear.devPtr, 8 << 20);
  const size_t a = make_texture(freed), b = make_texture(line);
  cudaFreeArray(freed.res.array.array);
  cudaFree(line.res.linear.devPtr);
  numbers<<<1, kHeight>>>(a, b, out);
  return cudaDeviceSynchronize();
}
