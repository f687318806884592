// The two kernels that a GPU needs to serve as a Device.

__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Blocks the stream until the host has queued all that is to be timed. It gives up after 50 ms:
// under a profiler or CUDA_LAUNCH_BLOCKING the host is waiting for this very kernel.
extern "C" __global__ void varitune_gate(const volatile unsigned* opened, unsigned ticket) {
  const unsigned long long start = nanoseconds();
  while (*opened != ticket && nanoseconds() - start < 50'000'000) {
  }
}

// Shared memory keeps its content from one kernel to the next. Each block takes all of a
// multiprocessor's and lingers, so that no multiprocessor runs two while another runs none.
extern "C" __global__ void varitune_dirty(unsigned word, unsigned count) {
  extern __shared__ unsigned memory[];
  const unsigned long long start = nanoseconds();
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
    static_cast<volatile unsigned*>(memory)[i] = word;
  }
  while (nanoseconds() - start < 4'000) {
  }
}
