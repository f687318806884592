#include <fmt/format.h>

#include <algorithm>

#include "core/data/array_file.hpp"
#include "core/data/codecs.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

Array decode(ArrayFormat format, std::string_view content) {
  switch (format) {
    case ArrayFormat::npy: return decode_npy(content);
    case ArrayFormat::pnm: return decode_pnm(content);
    case ArrayFormat::png: return decode_png(content);
    default: throw InputError("not a .npy, PGM, PPM or PNG file");
  }
}

bool holds_scalars_of(const Array& array, ElementType type) {
  const ElementType bits{NumberKind::unsigned_integer, type.scalar_bytes};
  return array.type == type.scalar() || (type.kind > NumberKind::ieee && array.type == bits);
}

/// Extents of 1 change no element's place, so a grey image fits [height, width, 1].
Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool has_shape_of(const Shape& held, ElementType type, Shape shape) {
  const bool is_flat = shape.size() <= 1;
  shape.push_back(type.lanes);
  return is_flat ? element_count(held) == element_count(shape) : squeezed(held) == squeezed(shape);
}

Bytes decode_buffer(ArrayFormat format, std::string_view content, ElementType type,
                    const Shape& shape) {
  const std::string buffer = fmt::format("{} {}", type.name(), to_string(shape));
  if (format == ArrayFormat::raw) {
    const std::uint64_t size = byte_count(type, shape);
    if (content.size() == size) return take_bytes(content, size);
    throw InputError(fmt::format("this raw file has {}, but the buffer is {}, which takes {}",
                                 plural(content.size(), "byte"), buffer, format_count(size)));
  }
  // A small PNG may unpack to gigabytes.
  if (format == ArrayFormat::png && !has_shape_of(png_shape(content), type, shape)) {
    throw InputError(fmt::format("the file holds an image of {}, but the buffer is {}",
                                 to_string(png_shape(content)), buffer));
  }
  Array array = decode(format, content);
  if (!holds_scalars_of(array, type) || !has_shape_of(array.shape, type, shape)) {
    throw InputError(fmt::format("the file holds {} {}, but the buffer is {}", array.type.name(),
                                 to_string(array.shape), buffer));
  }
  return std::move(array.bytes);
}

}  // namespace

Array read_array(const Path& path) {
  const std::string content = read_file(path);
  return naming_file(path, [&] { return decode(array_format(path, content), content); });
}

Bytes read_buffer(const Path& path, ElementType type, const Shape& shape) {
  const std::string content = read_file(path);
  return naming_file(
      path, [&] { return decode_buffer(array_format(path, content), content, type, shape); });
}

}  // namespace varitune
