// Marches a ray for each pixel of a view across a height map, and stores the first cell that it
// hits, or 0. The map has 4096 x 4096 cells and wraps round; a cell's top byte is its height.
// Step s in [0, 1024) is at camera + s * ray / 32768, and hits where floor(z) <= height.
//
//   FORM    a ray fetches                            STAGING
//   march   a cell, then decides                     shared (a request cache), and all below
//   ahead   AHEAD cells, then decides                global, readonly, texture (1D), texture2d
//   leap    like ahead, but only near the ground     the same
#include "raycast/ray.cuh"

enum class Form { march, ahead, leap };
enum class Order { rows, columns };

constexpr int kThreads = BLOCK_X * BLOCK_Y;

// Each load waits for the test of the one before it.
__device__ inline u32 march(const Map& map, Ray ray) {
  for (int step = 0; step < kSteps; ++step, ray.advance(1)) {
    const u32 cell = map.under(ray);
    if (ray.hits(cell)) return cell;
  }
  return kSky;
}

// Threads post the addresses that they want, and LOADERS of them fetch for all. No address is
// fetched less often, and every ray waits twice a step for the whole block.
__device__ inline u32 march_through_requests(const Map& map, Ray ray, bool active) {
  constexpr u32 kNothing = ~0u;
  __shared__ u32 requests[kThreads], replies[kThreads];
  const int self = threadIdx.y * BLOCK_X + threadIdx.x;
  u32 result = kSky;
  for (int step = 0; step < kSteps; ++step, ray.advance(1)) {
    requests[self] = active ? ray.cell_index() : kNothing;
    if (!__syncthreads_or(active)) break;
    if (self < LOADERS) {
#pragma unroll 4
      for (int k = self; k < kThreads; k += LOADERS) {
        if (requests[k] != kNothing) replies[k] = map.cells[requests[k]];
      }
    }
    __syncthreads();
    if (active && ray.hits(replies[self])) {
      result = replies[self];
      active = false;
    }
  }
  return result;
}

// The path does not depend on what is read, so AHEAD loads can be in flight at once.
// Returns whether one of the next `steps` hits, and leaves its cell in `result`.
__device__ inline bool march_ahead(const Map& map, Ray& ray, int steps, u32& result) {
#pragma unroll 1
  for (int step = 0; step < steps; step += AHEAD, ray.advance(AHEAD)) {
    u32 cells[AHEAD];
#pragma unroll
    for (int k = 0; k < AHEAD; ++k) cells[k] = map.under(ray.after(k));
    bool hit = false;
#pragma unroll
    for (int k = 0; k < AHEAD; ++k) hit |= ray.after(k).hits(cells[k]);
    if (!hit) continue;
#pragma unroll
    for (int k = AHEAD - 1; k >= 0; --k) {
      if (ray.after(k).hits(cells[k])) result = cells[k];
    }
    return true;
  }
  return false;
}

#if FORM_leap
// The greatest height in each LEAP x LEAP tile that a ray can reach. A warp has 128 columns.
__global__ void find_ceilings(const u32* cells, u8* ceilings, int camera_x, int camera_y) {
  const int tile_y = ((camera_y - kSteps) & (kMapSize - 1)) / LEAP + blockIdx.y;
  const int y = tile_y * LEAP % kMapSize;
  const int x = (((camera_x - kSteps) & -LEAP) + 4 * grid_x()) & (kMapSize - 1);
  u32 highest = 0;
#pragma unroll 16
  for (int j = 0; j < LEAP; ++j) {
    const uint4 four = *reinterpret_cast<const uint4*>(cells + (y + j) * kMapSize + x);
    highest = max(max(highest, max(four.x, four.y)), max(four.z, four.w));
  }
  for (int lanes = 1; lanes < LEAP / 4; lanes *= 2) {
    highest = max(highest, __shfl_xor_sync(kAllLanes, highest, lanes));
  }
  if (x % LEAP == 0) ceilings[y / LEAP * (kMapSize / LEAP) + x / LEAP] = highest >> 24;
}
#endif

// A step is at most one cell long, so the next LEAP lie in the tiles at the corners of their box.
__device__ inline bool clears_ground(const u8* ceilings, const Ray& ray) {
  const Ray last = ray.after(LEAP - 1);
  const auto ceiling = [&](u32 x, u32 y) -> int {
    return __ldg(ceilings + (cell_of(y) / LEAP * (kMapSize / LEAP) + cell_of(x) / LEAP));
  };
  const int highest = max(max(ceiling(ray.x, ray.y), ceiling(last.x, ray.y)),
                          max(ceiling(ray.x, last.y), ceiling(last.x, last.y)));
  return min(ray.z, last.z) >> kFraction > highest;
}

// Leaps over the stretches that cannot hit, and so finds the same cell with far fewer loads.
__device__ inline u32 leap(const Map& map, const u8* ceilings, Ray ray) {
  u32 result = kSky;
#pragma unroll 1
  for (int step = 0; step < kSteps; step += LEAP) {
    if (clears_ground(ceilings, ray)) {
      ray.advance(LEAP);
    } else if (march_ahead(map, ray, LEAP, result)) {
      break;
    }
  }
  return result;
}

__global__ void __launch_bounds__(kThreads, RESIDENT_BLOCKS)
    raycast(const u32* cells, cudaTextureObject_t texture_1d, cudaTextureObject_t texture_2d,
            const short4* rays, const u8* ceilings, u32* out, int width, int height, int camera_x,
            int camera_y, int camera_z) {
  constexpr bool by_rows = Order::ORDER == Order::rows;
  const int x = by_rows ? grid_x() : grid_y(), y = by_rows ? grid_y() : grid_x();
  const bool in_view = x < width && y < height;
  const Map map{cells, texture_1d, texture_2d};
  Ray ray(camera_x, camera_y, camera_z, rays[in_view ? y * width + x : 0]);

  u32 result = kSky;
  if constexpr (kStaging == Staging::shared) {
    result = march_through_requests(map, ray, in_view);  // idle threads come too, for the barriers
  } else if (in_view) {
    if constexpr (Form::FORM == Form::march) result = march(map, ray);
    if constexpr (Form::FORM == Form::ahead) march_ahead(map, ray, kSteps, result);
    if constexpr (Form::FORM == Form::leap) result = leap(map, ceilings, ray);
  }
  if (in_view) out[y * width + x] = result;
}
