// Hopper's instructions, a function each. Addresses in shared memory are 32-bit numbers.
#pragma once

#include "../overlap.cuh"
#include "operands.cuh"

// Lets the next launch start its own preparations, and waits for all that the last one wrote.
__device__ inline void follow_earlier_launch() {
  let_next_launch_start();
  wait_for_earlier_launch();
}

// Has a value that all of the warp shares worked out here and once. The compiler would otherwise
// put that off, or repeat it at each use.
__device__ inline int in_register(int value) { return __shfl_sync(~0U, value, 0); }

__device__ inline void sync_cluster() {
  if (CLUSTER == 1) return __syncthreads();
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

__device__ inline void arrive_in_block(Barrier barrier, int rank) {
  if (CLUSTER == 1) {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier.address) : "memory");
  } else {
    asm volatile(
        "{.reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
        "mbarrier.arrive.shared::cluster.b64 _, [there];}" ::"r"(barrier.address),
        "r"(rank)
        : "memory");
  }
}

__device__ inline void prefetch(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

__device__ inline void sync_warpgroup() {
  asm volatile("bar.sync %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
}

// Lets the copy engine see what this thread has written to shared memory.
__device__ inline void publish_shared() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void store_box(const TensorMap& map, int row, int column, unsigned from) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&map),
      "r"(column), "r"(row), "r"(from)
      : "memory");
}
__device__ inline void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until all but the latest groups that this thread committed have read their boxes.
template <int Latest>
__device__ inline void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Latest) : "memory");
}

// The inverse of ldmatrix: 16 x 16 values, where each lane names one row of one 8 x 8 matrix.
__device__ inline void store_fragment(unsigned to, uint4 f) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
               "r"(f.x), "r"(f.y), "r"(f.z), "r"(f.w)
               : "memory");
}
__device__ inline void store_fragment_transposed(unsigned to, uint4 f) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
               "r"(f.x), "r"(f.y), "r"(f.z), "r"(f.w)
               : "memory");
}

// How wgmma finds a tile. The low word is its address in units of 16 bytes. The high word says that
// it has rows of 128 swizzled bytes, so 1,024 bytes from one eight rows to the next.
__device__ inline unsigned describe(unsigned tile) { return (tile & 0x3FFFF) >> 4 | 1 << 16; }
#define LAYOUT "0x40000040"

// Inline assembly has no arrays, so each of a thread's sums is an operand of its own.
// clang-format off
#define SUMS_16 "%3, %4, %5, %6, %7, %8, %9, %10"
#define SUMS_32 SUMS_16 ", %11, %12, %13, %14, %15, %16, %17, %18"
#define SUMS_48 SUMS_32 ", %19, %20, %21, %22, %23, %24, %25, %26"
#define SUMS_64 SUMS_48 ", %27, %28, %29, %30, %31, %32, %33, %34"
#define SUMS_80 SUMS_64 ", %35, %36, %37, %38, %39, %40, %41, %42"
#define SUMS_96 SUMS_80 ", %43, %44, %45, %46, %47, %48, %49, %50"
#define SUMS_112 SUMS_96 ", %51, %52, %53, %54, %55, %56, %57, %58"
#define SUMS_128 SUMS_112 ", %59, %60, %61, %62, %63, %64, %65, %66"
#define SUMS_144 SUMS_128 ", %67, %68, %69, %70, %71, %72, %73, %74"
#define SUMS_160 SUMS_144 ", %75, %76, %77, %78, %79, %80, %81, %82"
#define SUMS_176 SUMS_160 ", %83, %84, %85, %86, %87, %88, %89, %90"
#define SUMS_192 SUMS_176 ", %91, %92, %93, %94, %95, %96, %97, %98"
#define SUMS_208 SUMS_192 ", %99, %100, %101, %102, %103, %104, %105, %106"
#define SUMS_224 SUMS_208 ", %107, %108, %109, %110, %111, %112, %113, %114"
#define SUMS_240 SUMS_224 ", %115, %116, %117, %118, %119, %120, %121, %122"
#define SUMS_256 SUMS_240 ", %123, %124, %125, %126, %127, %128, %129, %130"
#define BIND_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define BIND_16 BIND_4(0), BIND_4(4)
#define BIND_32 BIND_16, BIND_4(8), BIND_4(12)
#define BIND_48 BIND_32, BIND_4(16), BIND_4(20)
#define BIND_64 BIND_48, BIND_4(24), BIND_4(28)
#define BIND_80 BIND_64, BIND_4(32), BIND_4(36)
#define BIND_96 BIND_80, BIND_4(40), BIND_4(44)
#define BIND_112 BIND_96, BIND_4(48), BIND_4(52)
#define BIND_128 BIND_112, BIND_4(56), BIND_4(60)
#define BIND_144 BIND_128, BIND_4(64), BIND_4(68)
#define BIND_160 BIND_144, BIND_4(72), BIND_4(76)
#define BIND_176 BIND_160, BIND_4(80), BIND_4(84)
#define BIND_192 BIND_176, BIND_4(88), BIND_4(92)
#define BIND_208 BIND_192, BIND_4(96), BIND_4(100)
#define BIND_224 BIND_208, BIND_4(104), BIND_4(108)
#define BIND_240 BIND_224, BIND_4(112), BIND_4(116)
#define BIND_256 BIND_240, BIND_4(120), BIND_4(124)
#define WGMMA(width)                                                                 \
  if constexpr (Width == width)                                                      \
    asm volatile("{.reg .pred keep; .reg .b64 down, across; setp.ne.b32 keep, %2, 0;"\
                 "mov.b64 down, {%0, " LAYOUT "}; mov.b64 across, {%1, " LAYOUT "};" \
                 "wgmma.mma_async.sync.aligned.m64n" #width "k16.f32.bf16.bf16"      \
                 " {" SUMS_##width "}, down, across, keep, 1, 1, 0, 0;}"             \
                 : "+r"(down), "+r"(across), "+r"(keep), BIND_##width);

// Queues sums = (keep ? sums : 0) + down across, for 64 rows, `Width` columns and 16 of k.
template <int Width>
__device__ inline void multiply_add(float* sums, unsigned down, unsigned across, int keep) {
  WGMMA(16) WGMMA(32) WGMMA(48) WGMMA(64) WGMMA(80) WGMMA(96) WGMMA(112) WGMMA(128)
  WGMMA(144) WGMMA(160) WGMMA(176) WGMMA(192) WGMMA(208) WGMMA(224) WGMMA(240) WGMMA(256)
}
// clang-format on

__device__ inline void begin_products() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
__device__ inline void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits for all but the latest groups that were committed.
template <int Latest>
__device__ inline void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Latest) : "memory");
}

// Keeps the compiler from reading a sum before the wait that makes it final.
__device__ inline void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }
