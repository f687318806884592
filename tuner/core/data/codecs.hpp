// The formats behind array_file.hpp, as functions of a file's content. They throw InputError with
// the cause alone, and the caller adds the path. A `*_shape` needs only the start of the file.
#pragma once

#include <varitune/error.hpp>

#include "core/data/array_file.hpp"

namespace varitune {

enum class ArrayFormat { npy, pnm, png, raw };

constexpr std::string_view npy_signature = "\x93NUMPY";
constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";

/// By signature, or else by extension: raw data may well begin with PNM's two letters.
ArrayFormat array_format(const Path& path, std::string_view start);

Shape npy_shape(std::string_view start);
Array decode_npy(std::string_view content);
std::string encode_npy(ElementType type, const Shape& shape, std::span<const std::byte> bytes);

Shape pnm_shape(std::string_view start);
Array decode_pnm(std::string_view content);

Shape png_shape(std::string_view start);
/// In the module `data_files`.
Array decode_png(std::string_view content);

/// [height, width], and the channels where there are several.
Shape image_shape(std::uint64_t height, std::uint64_t width, std::uint64_t channels);

/// The first `count` bytes of `data`, which must have that many.
Bytes take_bytes(std::string_view data, std::uint64_t count);
void swap_byte_order(Array& array);

/// Returns `work()`, and puts the path in front of any InputError.
template <typename Work>
auto naming_file(const Path& path, Work work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(path.string() + ": " + error.what());
  }
}

}  // namespace varitune
