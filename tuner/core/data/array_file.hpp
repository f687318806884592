// Arrays in files: .npy, PGM, PPM, PNG and raw bytes.
#pragma once

#include "core/data/element_type.hpp"
#include "core/support/files.hpp"

namespace varitune {

/// Scalars in C order and this machine's byte order.
struct Array {
  ElementType type;
  Shape shape;
  Bytes bytes;
};

/// The shape of a .npy file or an image, from its header alone. An image is [height, width], with
/// a third extent where it has several channels. A raw file is [its size in bytes].
Shape file_shape(const Path& path);

void write_npy(const Path& path, ElementType type, const Shape& shape,
               std::span<const std::byte> bytes);

// The rest is in the module `data_files`, which links libpng. Applications do not inherit it.

/// Reads a .npy file or an image.
Array read_array(const Path& path);

/// Reads a file of any kind as a buffer of this type and shape. Where the file has another, the
/// InputError gives both.
Bytes read_buffer(const Path& path, ElementType type, const Shape& shape);

}  // namespace varitune
