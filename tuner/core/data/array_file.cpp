#include "core/data/array_file.hpp"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "core/data/codecs.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

struct FileStart {
  std::string bytes;
  std::uint64_t file_size = 0;
};

[[noreturn]] void throw_unreadable() {
  throw InputError("cannot read: " + std::generic_category().message(errno));
}

/// Enough for any header: NumPy refuses those over 10,000 bytes.
FileStart read_start(const Path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status = {};
  if (!file || ::fstat(file.get(), &status) != 0) throw_unreadable();
  if (!S_ISREG(status.st_mode)) throw InputError("cannot read: not a regular file");
  std::string bytes(std::size_t{1} << 17, '\0');
  const ssize_t count = ::read(file.get(), bytes.data(), bytes.size());
  if (count < 0) throw_unreadable();
  bytes.resize(static_cast<std::size_t>(count));
  return {std::move(bytes), static_cast<std::uint64_t>(status.st_size)};
}

std::uint64_t big_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return be32toh(number);
}

}  // namespace

ArrayFormat array_format(const Path& path, std::string_view start) {
  if (start.starts_with(npy_signature)) return ArrayFormat::npy;
  if (start.starts_with(png_signature)) return ArrayFormat::png;
  const std::string extension = to_lower(path.extension().string());
  if (extension == ".npy") return ArrayFormat::npy;
  if (extension == ".png") return ArrayFormat::png;
  if (extension == ".pgm" || extension == ".ppm" || extension == ".pnm") return ArrayFormat::pnm;
  for (const char* other : {".npz", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".csv"}) {
    if (extension == other) {
      throw InputError(
          fmt::format("{} files are not read; save it as .npy, PGM, PPM, PNG or raw bytes", other));
    }
  }
  return ArrayFormat::raw;
}

Shape image_shape(std::uint64_t height, std::uint64_t width, std::uint64_t channels) {
  if (height == 0 || width == 0) throw InputError("the image has no pixels");
  return channels == 1 ? Shape{height, width} : Shape{height, width, channels};
}

Shape png_shape(std::string_view start) {
  if (start.size() < 26 || !start.starts_with(png_signature) || start.substr(12, 4) != "IHDR") {
    throw InputError("not a PNG file");
  }
  // By colour type. A palette counts as RGB.
  constexpr std::uint64_t channels[] = {1, 0, 3, 3, 2, 0, 4};
  const auto colour = static_cast<unsigned char>(start[25]);
  if (colour >= std::size(channels) || channels[colour] == 0) {
    throw InputError(fmt::format("PNG has no colour type {}", colour));
  }
  return image_shape(big_endian(start.substr(20, 4)), big_endian(start.substr(16, 4)),
                     channels[colour]);
}

Bytes take_bytes(std::string_view data, std::uint64_t count) {
  if (data.size() < count) {
    throw InputError(fmt::format("cut short: the header promises {} of data, but there are {}",
                                 plural(count, "byte"), format_count(data.size())));
  }
  const auto bytes = std::as_bytes(std::span(data).first(count));
  return {bytes.begin(), bytes.end()};
}

void swap_byte_order(Array& array) {
  const std::size_t width = array.type.scalar_bytes;
  if (width == 1) return;
  for (std::size_t at = 0; at < array.bytes.size(); at += width) {
    std::reverse(array.bytes.data() + at, array.bytes.data() + at + width);
  }
}

Shape file_shape(const Path& path) {
  return naming_file(path, [&] {
    const FileStart start = read_start(path);
    switch (array_format(path, start.bytes)) {
      case ArrayFormat::npy: return npy_shape(start.bytes);
      case ArrayFormat::pnm: return pnm_shape(start.bytes);
      case ArrayFormat::png: return png_shape(start.bytes);
      default: return Shape{start.file_size};
    }
  });
}

void write_npy(const Path& path, ElementType type, const Shape& shape,
               std::span<const std::byte> bytes) {
  write_file(path, naming_file(path, [&] { return encode_npy(type, shape, bytes); }));
}

}  // namespace varitune
