// For a step with `overlap`. Before sm_90 steps run one after another, and these do nothing.
#pragma once

// Once every block has said so, the next launch may begin.
__device__ inline void let_next_launch_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Waits until the launch before this one has ended, and all that it wrote can be seen.
__device__ inline void wait_for_earlier_launch() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
