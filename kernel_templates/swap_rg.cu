// Swaps red and green in an image of packed RGB bytes, in place.
//
//   FORM     a thread has, ITEMS times       STAGING
//   pixel    one pixel, byte by byte         global, texture, shared
//   vector   3 vectors of VECTOR_BYTES       global, shared, shuffle
//
// Each block has a span of whole pixels to itself, so no byte is touched by two blocks.
#include "common.cuh"

enum class Form { pixel, vector };
enum class Staging { global, texture, shared, shuffle };

constexpr Form kForm = Form::FORM;
constexpr Staging kStaging = Staging::STAGING;
constexpr int kWords = VECTOR_BYTES / 4;
constexpr int kBlockPixels = BLOCK * ITEMS * (kForm == Form::vector ? VECTOR_BYTES : 1);

struct alignas(VECTOR_BYTES) Vector {
  u32 word[kWords];
};

__device__ inline void swap_pixel(u8* pixel) {
  const u8 red = pixel[0];
  pixel[0] = pixel[1];
  pixel[1] = red;
}

__device__ inline void pixels_direct(u8* span) {
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) swap_pixel(span + 3 * (item * BLOCK + threadIdx.x));
}

// A texture does not see a kernel's own writes. That is harmless here: no byte is read after one.
__device__ inline void pixels_from_texture(u8* span, cudaTextureObject_t texture, int start) {
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    const int at = 3 * (item * BLOCK + threadIdx.x);
    const u8 red = tex1Dfetch<u8>(texture, start + at);
    const u8 green = tex1Dfetch<u8>(texture, start + at + 1);
    span[at] = green;
    span[at + 1] = red;
  }
}

// Neighbouring threads copy neighbouring bytes in and out. Every thread reaches both barriers.
__device__ inline void pixels_through_shared(u8* span) {
  __shared__ u8 staged[3 * BLOCK * ITEMS];
#pragma unroll
  for (int k = 0; k < 3 * ITEMS; ++k)
    staged[k * BLOCK + threadIdx.x] = span[k * BLOCK + threadIdx.x];
  __syncthreads();
  pixels_direct(staged);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < 3 * ITEMS; ++k)
    span[k * BLOCK + threadIdx.x] = staged[k * BLOCK + threadIdx.x];
}

// Words repeat in threes: RGBR GBRG BRGB. A vector has 1 or 4 words, so vectors repeat likewise,
// and `phase` is the place of either in its three. Only the first two exchange a byte.
__device__ inline Vector swap_vector(const Vector& in, int phase, u32 before, u32 after) {
  Vector out;
#pragma unroll
  for (int i = 0; i < kWords; ++i) {
    const u32 previous = i > 0 ? in.word[i - 1] : before;
    const u32 next = i + 1 < kWords ? in.word[i + 1] : after;
    const int place = (phase + i) % 3;
    out.word[i] = __byte_perm(in.word[i], place == 0 ? next : previous,
                              place == 0 ? 0x4201 : (place == 1 ? 0x2317 : 0x3120));
  }
  return out;
}

__device__ inline void swap_three(Vector* three) {
  const Vector a = three[0], b = three[1], c = three[2];
  three[0] = swap_vector(a, 0, 0, b.word[0]);
  three[1] = swap_vector(b, 1, a.word[kWords - 1], 0);
  three[2] = swap_vector(c, 2, 0, 0);
}

// Wide accesses, but each of a warp's loads and stores uses only a third of the lines it touches.
__device__ inline void vectors_direct(Vector* span) {
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) swap_three(span + 3 * (item * BLOCK + threadIdx.x));
}

// Wide and coalesced. A stride of 3 has no bank conflicts, so PAD can only add some.
__device__ inline void vectors_through_shared(Vector* span) {
  __shared__ Vector staged[BLOCK * ITEMS][3 + PAD];
#pragma unroll
  for (int k = 0; k < 3 * ITEMS; ++k) {
    const u32 i = k * BLOCK + threadIdx.x;
    staged[i / 3][i % 3] = span[i];
  }
  __syncthreads();
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) swap_three(staged[item * BLOCK + threadIdx.x]);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < 3 * ITEMS; ++k) {
    const u32 i = k * BLOCK + threadIdx.x;
    span[i] = staged[i / 3][i % 3];
  }
}

// Wide and coalesced with no barrier: the byte that crosses between vectors comes by shuffle.
__device__ inline void vectors_shuffled(Vector* span) {
  constexpr int kCount = 3 * ITEMS;
  const int lane = threadIdx.x % 32;
  Vector* mine = span + threadIdx.x / 32 * 32 * kCount + lane;
  Vector in[kCount];
#pragma unroll
  for (int k = 0; k < kCount; ++k) in[k] = mine[32 * k];
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    // The neighbour of lane 31 is lane 0 of the next load.
    const u32 first = lane == 0 ? in[(k + 1) % kCount].word[0] : in[k].word[0];
    const u32 last =
        lane == 31 ? in[(k + kCount - 1) % kCount].word[kWords - 1] : in[k].word[kWords - 1];
    const u32 before = __shfl_sync(kAllLanes, last, (lane + 31) % 32);
    const u32 after = __shfl_sync(kAllLanes, first, (lane + 1) % 32);
    mine[32 * k] = swap_vector(in[k], (32 * k + lane) % 3, before, after);
  }
}

// A small image takes as long as this block, so each thread loads four pixels before it stores any.
__device__ inline void swap_remainder(u8* span, int pixels) {
  constexpr int kAtOnce = kBlockPixels < 4 * BLOCK ? kBlockPixels / BLOCK : 4;
#pragma unroll 1
  for (int first = threadIdx.x; first < pixels; first += kAtOnce * BLOCK) {
    u8 red[kAtOnce], green[kAtOnce];
#pragma unroll
    for (int k = 0; k < kAtOnce; ++k) {
      const int i = first + k * BLOCK;
      if (i < pixels) red[k] = span[3 * i], green[k] = span[3 * i + 1];
    }
#pragma unroll
    for (int k = 0; k < kAtOnce; ++k) {
      const int i = first + k * BLOCK;
      if (i < pixels) span[3 * i] = green[k], span[3 * i + 1] = red[k];
    }
  }
}

__global__ void __launch_bounds__(BLOCK)
    swap_rg(u8* image, cudaTextureObject_t texture, int width, int height) {
  const int first = blockIdx.x * kBlockPixels, pixels = width * height - first;
  u8* span = image + 3 * u64(first);
  if (pixels < kBlockPixels) {  // the last block, all of it
    swap_remainder(span, pixels);
  } else if constexpr (kForm == Form::pixel) {
    if constexpr (kStaging == Staging::global) pixels_direct(span);
    if constexpr (kStaging == Staging::texture) pixels_from_texture(span, texture, 3 * first);
    if constexpr (kStaging == Staging::shared) pixels_through_shared(span);
  } else {
    Vector* vectors = reinterpret_cast<Vector*>(span);
    if constexpr (kStaging == Staging::global) vectors_direct(vectors);
    if constexpr (kStaging == Staging::shared) vectors_through_shared(vectors);
    if constexpr (kStaging == Staging::shuffle) vectors_shuffled(vectors);
  }
}
