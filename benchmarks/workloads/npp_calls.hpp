// NPP's counterparts of two workloads. Each enqueues one call on the stream, or throws Error.
#pragma once

#include <cuda.h>

namespace varitune {

void npp_swap_rg(CUstream stream, CUdeviceptr image, int width, int height);

/// `weights` holds 25 int32. NPP does not clamp, so it leaves out the last four rows and columns.
void npp_window_5x5(CUstream stream, CUdeviceptr in, CUdeviceptr out, CUdeviceptr weights,
                    int width, int height);

}  // namespace varitune
