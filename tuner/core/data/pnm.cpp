// PGM and PPM images, as text (P2, P3) and as bytes (P5, P6). Samples are never rescaled.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/data/codecs.hpp"

namespace varitune {
namespace {

constexpr std::string_view blanks = " \t\r\n\v\f";

bool starts_with_blank(std::string_view text) {
  return !text.empty() && blanks.find(text.front()) != std::string_view::npos;
}

class Reader {
 public:
  explicit Reader(std::string_view content) : rest_(content) {
    const char kind = content.size() > 2 && content[0] == 'P' ? content[1] : '\0';
    if (std::string_view("2356").find(kind) == std::string_view::npos) {
      throw InputError("not a PGM or PPM file: it does not start with P2, P3, P5 or P6");
    }
    rest_.remove_prefix(2);
    is_text_ = kind < '5';
    const std::uint64_t width = number("the width");
    shape_ = image_shape(number("the height"), width, kind == '3' || kind == '6' ? 3 : 1);
    highest_ = number("the highest value");
    if (highest_ == 0 || highest_ > UINT16_MAX) {
      throw InputError(fmt::format("the highest value is {}, not 1 to 65535", highest_));
    }
  }

  const Shape& shape() const { return shape_; }

  Array pixels() {
    Array image{{NumberKind::unsigned_integer, highest_ > UINT8_MAX ? 2U : 1U}, shape_, {}};
    if (is_text_) {
      read_text(image);
    } else {
      read_binary(image);
    }
    return image;
  }

 private:
  void skip_blanks_and_comments() {
    while (starts_with_blank(rest_) || rest_.starts_with('#')) {
      const std::size_t length = rest_.front() == '#' ? rest_.find_first_of("\r\n") : 1;
      rest_.remove_prefix(std::min(length, rest_.size()));
    }
  }

  std::uint64_t number(std::string_view what) {
    skip_blanks_and_comments();
    if (rest_.empty()) throw InputError(fmt::format("cut short: {} is missing", what));
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    const bool ends_well = rest_.empty() || starts_with_blank(rest_) || rest_.starts_with('#');
    if (error != std::errc() || !ends_well) {
      throw InputError(fmt::format("{} is not a whole number", what));
    }
    return value;
  }

  void read_text(Array& image) {
    for (std::uint64_t at = 0, count = element_count(shape_); at < count; ++at) {
      const std::uint64_t sample = number("a sample");
      if (sample > highest_) {
        throw InputError(fmt::format("sample {} is {}, above the highest value of {}", at + 1,
                                     sample, highest_));
      }
      image.bytes.push_back(std::byte(sample & 0xff));
      if (image.type.scalar_bytes == 2) image.bytes.push_back(std::byte(sample >> 8));
    }
    skip_blanks_and_comments();
    if (!rest_.empty() && !rest_.starts_with('P')) {
      throw InputError(fmt::format("it has more samples than {} holds", to_string(shape_)));
    }
  }

  void read_binary(Array& image) {
    const std::uint64_t size = byte_count(image.type, shape_);
    if (rest_.starts_with('#')) {
      rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    }
    image.bytes =
        take_bytes(rest_.substr(rest_.empty() ? 0 : 1), size);  // one blank ends the header
    swap_byte_order(image);
  }

  std::string_view rest_;
  bool is_text_ = false;
  Shape shape_;
  std::uint64_t highest_ = 0;
};

}  // namespace

Shape pnm_shape(std::string_view start) { return Reader(start).shape(); }

Array decode_pnm(std::string_view content) { return Reader(content).pixels(); }

}  // namespace varitune
