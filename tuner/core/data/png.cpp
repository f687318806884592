// PNG through libpng, with the samples as stored: no gamma, and no blending of transparency.
#include <fmt/format.h>
#include <png.h>

#include <cstring>

#include "core/data/codecs.hpp"

namespace varitune {
namespace {

/// Deflate packs at most 1032 to 1, and one bit of a palette image becomes three bytes.
constexpr std::uint64_t most_expansion = std::uint64_t{1032} * 24;

class Decoder {
 public:
  explicit Decoder(std::string_view content)
      : rest_(content),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  /// Fills `image`, whose type and shape are the header's.
  void read(Array& image) {
    if (info_ == nullptr) throw Error("libpng could not start");
    // libpng leaves by longjmp, so nothing between here and there may have a destructor.
    if (setjmp(png_jmpbuf(png_)) != 0) throw InputError("damaged PNG: " + failure_);
    png_set_read_fn(png_, this, on_read);
    png_read_info(png_, info_);
    const int passes = ask_for_plain_samples();
    const std::size_t row_bytes = image.bytes.size() / image.shape[0];
    if (png_get_rowbytes(png_, info_) != row_bytes) png_error(png_, "unexpected row length");
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t at = 0; at < image.bytes.size(); at += row_bytes) {
        png_read_row(png_, reinterpret_cast<png_bytep>(&image.bytes[at]), nullptr);
      }
    }
    png_read_end(png_, nullptr);
  }

 private:
  /// Returns the number of interlace passes.
  int ask_for_plain_samples() {
    if (png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE) {
      png_set_palette_to_rgb(png_);
      png_set_strip_alpha(png_);
    } else if (png_get_bit_depth(png_, info_) < 8) {
      png_set_packing(png_);  // a byte for each sample, with its value as it is
    }
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return passes;
  }

  static void on_read(png_structp png, png_bytep to, std::size_t count) {
    std::string_view& rest = static_cast<Decoder*>(png_get_io_ptr(png))->rest_;
    if (rest.size() < count) png_error(png, "the file is cut short");
    std::memcpy(to, rest.data(), count);
    rest.remove_prefix(count);
  }

  static void on_error(png_structp png, png_const_charp message) {
    static_cast<Decoder*>(png_get_error_ptr(png))->failure_ = message;
    png_longjmp(png, 1);
  }

  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  std::string_view rest_;
  std::string failure_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Array decode_png(std::string_view content) {
  constexpr std::size_t bit_depth_at = 24;
  const Shape shape = png_shape(content);
  const ElementType type{NumberKind::unsigned_integer, content[bit_depth_at] == 16 ? 2U : 1U};
  const std::uint64_t size = byte_count(type, shape);
  if (size / most_expansion > content.size()) {
    throw InputError(fmt::format("damaged PNG: too short for an image of {}", to_string(shape)));
  }
  Array image{type, shape, Bytes(size)};
  Decoder(content).read(image);
  swap_byte_order(image);
  return image;
}

}  // namespace varitune
