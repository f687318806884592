// Hopper's instructions, a function each. Addresses in shared memory are 32-bit numbers.
#pragma once

#include "../overlap.cuh"
#include "operands.cuh"

// Lets the next launch start its own preparations, and waits for all that the last one wrote.
__device__ inline void follow_earlier_launch() {
  let_next_launch_start();
  wait_for_earlier_launch();
}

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

// Called by a whole warp, once it has written the box.
__device__ inline void store_box(const TensorMap& map, int row, int column, unsigned from) {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncwarp();
  if (threadIdx.x % 32 != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(column), "r"(row), "r"(from)
      : "memory");
}

// Waits until all but the warp's latest stores have read their boxes.
template <int Latest>
__device__ inline void wait_for_stores() {
  if (threadIdx.x % 32 == 0)
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Latest) : "memory");
  __syncwarp();
}

// The inverse of ldmatrix: 16 x 16 values, where each lane names one row of one 8 x 8 matrix.
__device__ inline void store_fragment(unsigned to, uint4 f) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
               "r"(f.x), "r"(f.y), "r"(f.z), "r"(f.w)
               : "memory");
}

// How wgmma finds a tile: rows of 128 swizzled bytes, so 1,024 bytes from one eight rows to the
// next.
__device__ inline unsigned long long describe(unsigned tile) {
  return (tile & 0x3FFFF) >> 4 | 1ULL << 16 | 1024ULL / 16 << 32 | 1ULL << 62;
}

// Inline assembly has no arrays, so each of a thread's sums is an operand of its own.
// clang-format off
#define SUMS_16 "%3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18"
#define SUMS_32 SUMS_16 ", %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34"
#define SUMS_48 SUMS_32 ", %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50"
#define SUMS_64 SUMS_48 ", %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66"
#define SUMS_80 SUMS_64 ", %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82"
#define SUMS_96 SUMS_80 ", %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98"
#define SUMS_112 SUMS_96 ", %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114"
#define SUMS_128 SUMS_112 ", %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, %128, %129, %130"
#define BIND_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define BIND_16(i) BIND_4(i), BIND_4(i + 4), BIND_4(i + 8), BIND_4(i + 12)
#define BIND_32(i) BIND_16(i), BIND_16(i + 16)
#define BIND_48(i) BIND_32(i), BIND_16(i + 32)
#define BIND_64(i) BIND_32(i), BIND_32(i + 32)
#define BIND_80(i) BIND_64(i), BIND_16(i + 64)
#define BIND_96(i) BIND_64(i), BIND_32(i + 64)
#define BIND_112(i) BIND_64(i), BIND_48(i + 64)
#define BIND_128(i) BIND_64(i), BIND_64(i + 64)
#define WGMMA(columns, count)                                                                  \
  __device__ inline void multiply_add(float (&sums)[count], unsigned long long a,              \
                                      unsigned long long b, int keep) {                        \
    asm volatile("{.reg .pred keep; setp.ne.b32 keep, %2, 0;"                                  \
                 "wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.bf16.bf16"              \
                 " {" SUMS_##count "}, %0, %1, keep, 1, 1, 0, 0;}"                             \
                 : "+l"(a), "+l"(b), "+r"(keep), BIND_##count(0));                             \
  }
// Each queues sums = (keep ? sums : 0) + a b, for 64 rows of a and 16 of k.
WGMMA(32, 16) WGMMA(64, 32) WGMMA(96, 48) WGMMA(128, 64)
WGMMA(160, 80) WGMMA(192, 96) WGMMA(224, 112) WGMMA(256, 128)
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
