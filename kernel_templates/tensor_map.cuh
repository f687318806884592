// Loading through a tensor map, on sm_90. Addresses in shared memory are 32-bit numbers.
#pragma once

struct alignas(64) TensorMap {
  char opaque[128];
};

#ifdef __CUDA_ARCH__
// It completes a phase once enough threads have arrived, and all expected bytes.
struct Barrier {
  unsigned address;

  __device__ void init(int arrivals) const {
    asm volatile(
        "mbarrier.init.shared.b64 [%0], %1; fence.mbarrier_init.release.cluster;" ::"r"(address),
        "r"(arrivals));
  }
  __device__ void arrive_and_expect(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }
  __device__ void wait(int parity) const {
    asm volatile(
        "{.reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        "@!done bra again;}" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

// Copies a box to the same place in the first `Blocks` blocks of the cluster, or just into this
// one.
template <int Blocks>
__device__ inline void load_box(unsigned to, const TensorMap& map, int row, int column,
                                Barrier filled) {
  if (Blocks == 1) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
        "l"(&map), "r"(column), "r"(row), "r"(filled.address)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
        "l"(&map), "r"(column), "r"(row), "r"(filled.address), "h"(short((1 << Blocks) - 1))
        : "memory");
  }
}
#endif
