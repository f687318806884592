#pragma once

#include "device/device.hpp"

namespace varitune::host {

/// Throws LaunchError where a GPU has no such texture.
std::unique_ptr<Texture> make_host_texture(Address buffer, ElementType type, const Shape& shape,
                                           const TextureStyle& style);

}  // namespace varitune::host
