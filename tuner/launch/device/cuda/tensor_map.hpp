#pragma once

#include "core/variant/tensor_map.hpp"

namespace varitune::cuda {

/// All zeros for an empty buffer, which no kernel can read from. Throws LaunchError.
EncodedTensorMap encode_tensor_map(const TensorMapRequest& request);

}  // namespace varitune::cuda
