#include "launch/device/cuda/texture.hpp"

#include <fmt/format.h>

namespace varitune::cuda {
namespace {

CUarray_format format_of(ElementType type) {
  if (type.scalar_bytes > 4 || type.lanes == 3 || type.lanes > 4 ||
      (type.is_floating() && type.kind != NumberKind::ieee)) {
    throw LaunchError(fmt::format("a texture cannot hold {}", type.name()));
  }
  const auto by_size = [&](CUarray_format one, CUarray_format two, CUarray_format four) {
    return type.scalar_bytes == 1 ? one : type.scalar_bytes == 2 ? two : four;
  };
  if (type.is_floating()) return type.scalar_bytes == 2 ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT;
  return type.kind == NumberKind::signed_integer
             ? by_size(CU_AD_FORMAT_SIGNED_INT8, CU_AD_FORMAT_SIGNED_INT16,
                       CU_AD_FORMAT_SIGNED_INT32)
             : by_size(CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_UNSIGNED_INT16,
                       CU_AD_FORMAT_UNSIGNED_INT32);
}

CUDA_TEXTURE_DESC sampler_of(ElementType type, const TextureStyle& style) {
  constexpr std::array modes{CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_BORDER,
                             CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_MIRROR};
  CUDA_TEXTURE_DESC sampler{};
  for (CUaddress_mode& mode : sampler.addressMode) mode = modes[static_cast<int>(style.address)];
  // The hardware interpolates only real numbers, so filtered integers read as fractions of 1.
  if (style.filter == TextureStyle::Filter::linear) {
    sampler.filterMode = CU_TR_FILTER_MODE_LINEAR;
  } else if (!type.is_floating()) {
    sampler.flags |= CU_TRSF_READ_AS_INTEGER;
  }
  if (style.normalized) sampler.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  return sampler;
}

class CudaTexture final : public Texture {
 public:
  CudaTexture(CUstream stream, Address buffer, ElementType type, const Shape& shape,
              const TextureStyle& style)
      : stream_(stream) {
    const std::size_t count = element_count(shape);
    const auto [depth, height, width] = texture_extents(shape, style);
    copy_.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy_.srcDevice = buffer;
    copy_.srcPitch = copy_.WidthInBytes = width * type.size();
    copy_.srcHeight = copy_.dstHeight = copy_.Height = height;
    copy_.Depth = depth;

    CUDA_RESOURCE_DESC resource{};
    switch (style.layout) {
      case TextureStyle::Layout::linear:
        resource.resType = CU_RESOURCE_TYPE_LINEAR;
        resource.res.linear = {buffer, format_of(type), type.lanes, count * type.size()};
        break;
      case TextureStyle::Layout::pitched:
        align_rows();
        resource.resType = CU_RESOURCE_TYPE_PITCH2D;
        resource.res.pitch2D = {
            rows_ ? rows_.get() : buffer,           format_of(type), type.lanes, width, height,
            rows_ ? copy_.dstPitch : copy_.srcPitch};
        break;
      case TextureStyle::Layout::array:
      case TextureStyle::Layout::surface:
        make_array({width, style.is_surface() && shape.size() < 2 ? 0 : height,
                    style.is_volume(shape) ? depth : 0, format_of(type), type.lanes,
                    style.is_surface() ? unsigned{CUDA_ARRAY3D_SURFACE_LDST} : 0});
        resource.resType = CU_RESOURCE_TYPE_ARRAY;
        resource.res.array.hArray = array_.get();
        break;
    }
    const CUDA_TEXTURE_DESC sampler = sampler_of(type, style);
    check(style.is_surface()
              ? driver().cuSurfObjectCreate(surface_.put(), &resource)
              : driver().cuTexObjectCreate(object_.put(), &resource, &sampler, nullptr),
          fmt::format("making a {} of {} {}", style.is_surface() ? "surface" : "texture",
                      type.name(), to_string(shape)));
    refresh();
  }

  std::uint64_t handle() const override { return surface_ ? surface_.get() : object_.get(); }

  void refresh() override {
    if (rows_ || array_) check(driver().cuMemcpy3DAsync(&copy_, stream_), "filling a texture");
  }

  void write_back() override {
    if (!surface_) return;
    CUDA_MEMCPY3D back = copy_;
    std::swap(back.srcMemoryType, back.dstMemoryType);
    std::swap(back.srcDevice, back.dstDevice);
    std::swap(back.srcArray, back.dstArray);
    std::swap(back.srcPitch, back.dstPitch);
    check(driver().cuMemcpy3DAsync(&back, stream_), "reading a surface");
  }

 private:
  /// Rows whose length is not a multiple of the pitch alignment are read from a padded copy.
  void align_rows() {
    if (copy_.srcPitch % current_attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT) == 0)
      return;
    check(driver().cuMemAllocPitch(rows_.put(), &copy_.dstPitch, copy_.WidthInBytes, copy_.Height,
                                   16),
          "allocating a pitched texture");
    copy_.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy_.dstDevice = rows_.get();
  }

  void make_array(const CUDA_ARRAY3D_DESCRIPTOR& extent) {
    check(driver().cuArray3DCreate(array_.put(), &extent), "allocating a texture's array");
    copy_.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy_.dstArray = array_.get();
  }

  CUstream stream_;
  CUDA_MEMCPY3D copy_{};
  Owned<CUdeviceptr, &Driver::cuMemFree> rows_;
  Owned<CUarray, &Driver::cuArrayDestroy> array_;
  Owned<CUtexObject, &Driver::cuTexObjectDestroy> object_;
  Owned<CUsurfObject, &Driver::cuSurfObjectDestroy> surface_;
};

}  // namespace

std::unique_ptr<Texture> make_texture(CUstream stream, Address buffer, ElementType type,
                                      const Shape& shape, const TextureStyle& style) {
  return std::make_unique<CudaTexture>(stream, buffer, type, shape, style);
}

}  // namespace varitune::cuda
