#pragma once

#include "launch/device/cuda/driver.hpp"
#include "launch/device/device.hpp"

namespace varitune::cuda {

/// A texture object over a buffer, or over a copy where the layout needs one. Copies run on
/// `stream`.
std::unique_ptr<Texture> make_texture(CUstream stream, Address buffer, ElementType type,
                                      const Shape& shape, const TextureStyle& style);

}  // namespace varitune::cuda
