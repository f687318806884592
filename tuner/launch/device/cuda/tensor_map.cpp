#include "launch/device/cuda/tensor_map.hpp"

#include <bit>

#include "core/variant/launch_plan.hpp"
#include "launch/device/cuda/driver.hpp"

namespace varitune::cuda {
namespace {

/// The type matters only to reductions and to NaN, so any of the right size serves the rest.
CUtensorMapDataType data_type_of(ElementType type) {
  const bool is_real = type.kind == NumberKind::ieee && type.lanes == 1;
  const bool is_signed = type.kind == NumberKind::signed_integer && type.lanes == 1;
  if (type == ElementType{NumberKind::bfloat, 2}) return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  switch (type.size()) {
    case 1: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    case 2: return is_real ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_UINT16;
    case 4:
      if (is_real) return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
      return is_signed ? CU_TENSOR_MAP_DATA_TYPE_INT32 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
    default:
      if (is_real) return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
      return is_signed ? CU_TENSOR_MAP_DATA_TYPE_INT64 : CU_TENSOR_MAP_DATA_TYPE_UINT64;
  }
}

CUtensorMapSwizzle swizzle_of(std::uint64_t bytes) {
  return bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
         : bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
         : bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                       : CU_TENSOR_MAP_SWIZZLE_NONE;
}

}  // namespace

EncodedTensorMap encode_tensor_map(const TensorMapRequest& request) {
  if (const auto rule = request.broken_rule())
    throw LaunchError("a tensor map cannot be made: " + *rule);
  constexpr std::size_t most = TensorMapRequest::most_dimensions;
  std::array<cuuint64_t, most> extents{}, strides{};  // the fastest first
  std::array<cuuint32_t, most> box{}, steps{1, 1, 1, 1, 1};
  std::uint64_t bytes = request.type.size();
  for (std::size_t i = 0; i < request.rank; ++i) {
    extents[i] = request.shape[request.rank - 1 - i];
    box[i] = request.box[request.rank - 1 - i];
    strides[i] = bytes *= extents[i];
  }
  if (bytes == 0) return {};
  CUtensorMap map;
  check(
      driver().cuTensorMapEncodeTiled(
          &map, data_type_of(request.type), request.rank, reinterpret_cast<void*>(request.address),
          extents.data(), strides.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
          swizzle_of(request.swizzle), CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
          request.fills_with_nan != 0 ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                                      : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
      "making a tensor map");
  return std::bit_cast<EncodedTensorMap>(map);
}

}  // namespace varitune::cuda
