// Texture fetching, as the appendix of that name in the CUDA programming guide defines it.
#include "measure/host/module.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/data/short_float.h"
#include "measure/host/builtins/abi.h"

namespace varitune::host {
namespace {

using varitune_host::Sampler;
using varitune_host::Texel;
using Layout = TextureStyle::Layout;
using Mode = TextureStyle::Address;

constexpr std::uint64_t most_linear = 1 << 28, most_width = 131072, most_height = 65536;

struct Half {
  std::uint16_t bits;

  /// The bits of the same number as a float.
  explicit operator std::uint32_t() const {
    return std::bit_cast<std::uint32_t>(ShortFloat<10>::widen(bits));
  }
};

using Reader = Texel (*)(const std::byte* data, std::int64_t index);

template <typename Channel, int Count>
Texel read(const std::byte* data, std::int64_t index) {
  Channel channels[Count];
  std::memcpy(channels, data + index * sizeof channels, sizeof channels);
  Texel texel{};
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): the hardware extends the sign too
  for (int i = 0; i < Count; ++i) texel.channels[i] = static_cast<std::uint32_t>(channels[i]);
  return texel;
}

template <typename Channel>
Reader reader_of(std::uint32_t count) {
  return count == 1 ? read<Channel, 1> : count == 2 ? read<Channel, 2> : read<Channel, 4>;
}

Reader reader_for(ElementType type) {
  if (type.lanes == 3 || type.scalar_bytes > 4 ||
      (type.is_floating() && type.kind != NumberKind::ieee)) {
    throw LaunchError("a texture cannot hold " + type.name());
  }
  if (type.scalar_bytes == 4) return reader_of<std::uint32_t>(type.lanes);
  if (type.is_floating()) return reader_of<Half>(type.lanes);
  if (type.kind == NumberKind::signed_integer) {
    return (type.scalar_bytes == 1 ? reader_of<std::int8_t> : reader_of<std::int16_t>)(type.lanes);
  }
  return (type.scalar_bytes == 1 ? reader_of<std::uint8_t> : reader_of<std::uint16_t>)(type.lanes);
}

std::int64_t round_down(float x) {
  if (!(std::abs(x) < 0x1p40F)) return x > 0 ? 1LL << 40 : x < 0 ? -(1LL << 40) : 0;
  const auto whole = static_cast<std::int64_t>(x);
  return whole - (static_cast<float>(whole) > x ? 1 : 0);
}

class HostTexture : public Texture, private Sampler {
 public:
  HostTexture(Address buffer, ElementType type, const Shape& shape, const TextureStyle& style)
      : Sampler{fetch_from, sample_from, address_in},
        read_(reader_for(type)),
        style_(style),
        buffer_(reinterpret_cast<std::byte*>(buffer)),
        data_(buffer_),
        element_bytes_(static_cast<std::int64_t>(type.size())) {
    const std::uint64_t count = element_count(shape);
    const auto [depth, height, width] =
        style.layout == Layout::linear ? Dim3{1, 1, count} : texture_extents(shape, style);
    depth_ = static_cast<std::int64_t>(depth);
    height_ = static_cast<std::int64_t>(height);
    width_ = static_cast<std::int64_t>(width);
    if (style.layout == Layout::linear ? count > most_linear
                                       : std::cmp_greater(width_, most_width) ||
                                             std::cmp_greater(height_, most_height) || count == 0) {
      throw LaunchError("a texture cannot have the shape " + to_string(shape));
    }
    if (style.filter == TextureStyle::Filter::linear && !type.is_floating()) {
      if (type.scalar_bytes == 4)
        throw LaunchError("a texture of " + type.name() + " cannot be filtered");
      const bool is_signed = type.kind == NumberKind::signed_integer;
      largest_ = static_cast<float>((1 << (8 * type.scalar_bytes - (is_signed ? 1 : 0))) - 1);
    }
    if (!style.normalized && style.address != Mode::border) style_.address = Mode::clamp;
    if (style.layout != Layout::linear) {
      copy_.assign(buffer_, buffer_ + count * type.size());
      data_ = copy_.data();
    }
  }

  std::uint64_t handle() const override {
    return reinterpret_cast<std::uint64_t>(static_cast<const Sampler*>(this));
  }
  void refresh() override { std::copy_n(buffer_, copy_.size(), copy_.begin()); }
  void write_back() override {
    if (style_.is_surface()) std::ranges::copy(copy_, buffer_);
  }

 private:
  static Texel fetch_from(const Sampler* sampler, int index) {
    const auto& self = static_cast<const HostTexture&>(*sampler);
    return index >= 0 && index < self.width_ ? self.read_(self.data_, index) : Texel{};
  }

  static void* address_in(const Sampler* sampler, int x, int y, int z, int size, bool clamp) {
    const auto& self = static_cast<const HostTexture&>(*sampler);
    const std::int64_t row_bytes = self.width_ * self.element_bytes_;
    const auto within = [](std::int64_t i, std::int64_t last) {
      return std::max<std::int64_t>(std::min(i, last), 0);
    };
    const std::int64_t column = within(x, row_bytes - size), row = within(y, self.height_ - 1),
                       layer = within(z, self.depth_ - 1);
    if (size > row_bytes || (!clamp && (column != x || row != y || layer != z))) return nullptr;
    return self.data_ + (layer * self.height_ + row) * row_bytes + column;
  }

  static Texel sample_from(const Sampler* sampler, float x, float y, float z, int dimensions) {
    const auto& self = static_cast<const HostTexture&>(*sampler);
    if (self.style_.normalized) {
      x *= static_cast<float>(self.width_);
      y *= static_cast<float>(self.height_);
      z *= static_cast<float>(self.depth_);
    }
    if (dimensions < 2) y = 0.5F;
    if (dimensions < 3) z = 0.5F;
    if (self.style_.filter == TextureStyle::Filter::linear)
      return self.blend(x - 0.5F, y - 0.5F, z - 0.5F);
    return self.at(round_down(x), round_down(y), round_down(z));
  }

  /// The texel that stands for `i` along an axis, or -1 for the border.
  std::int64_t locate(std::int64_t i, std::int64_t size) const {
    if (i >= 0 && i < size) return i;
    if (style_.address == Mode::border) return -1;
    if (style_.address == Mode::clamp) return i < 0 ? 0 : size - 1;
    const std::int64_t period = style_.address == Mode::wrap ? size : 2 * size;
    i = (i % period + period) % period;
    return i < size ? i : period - 1 - i;
  }

  Texel at(std::int64_t x, std::int64_t y, std::int64_t z) const {
    if (width_ == 0) return {};
    const std::int64_t column = locate(x, width_), row = locate(y, height_),
                       layer = locate(z, depth_);
    if (column < 0 || row < 0 || layer < 0) return {};
    return read_(data_, (layer * height_ + row) * width_ + column);
  }

  float real(std::uint32_t channel) const {
    if (largest_ == 0) return std::bit_cast<float>(channel);
    return std::max(static_cast<float>(static_cast<std::int32_t>(channel)) / largest_, -1.0F);
  }

  Texel blend(float x, float y, float z) const {
    // The hardware holds the weights with 8 fractional bits.
    const auto weight = [](float v) { return std::round((v - std::floor(v)) * 256) / 256; };
    const float right = weight(x), down = weight(y), behind = weight(z);
    std::array<float, 4> sum{};
    for (int corner = 0; corner < 8; ++corner) {
      const int i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
      const float share = (i != 0 ? right : 1 - right) * (j != 0 ? down : 1 - down) *
                          (k != 0 ? behind : 1 - behind);
      if (share == 0) continue;
      const Texel texel = at(round_down(x) + i, round_down(y) + j, round_down(z) + k);
      for (int c = 0; c < 4; ++c) sum[c] += share * real(texel.channels[c]);
    }
    return std::bit_cast<Texel>(sum);
  }

  Reader read_;
  TextureStyle style_;
  std::byte *buffer_, *data_;
  std::int64_t element_bytes_, width_, height_, depth_;
  float largest_ = 0;  // of an integer type that is filtered, and so read as fractions of this
  Bytes copy_;
};

}  // namespace

std::unique_ptr<Texture> make_host_texture(Address buffer, ElementType type, const Shape& shape,
                                           const TextureStyle& style) {
  return std::make_unique<HostTexture>(buffer, type, shape, style);
}

}  // namespace varitune::host
