#include "launch/runtime/plan.hpp"

#include <fmt/format.h>

#include <cstring>

#include "core/lookup/catalog.hpp"
#include "core/support/match.hpp"
#include "launch/runtime/captured_space.hpp"

namespace varitune {
namespace {

using cuda::driver;

/// Reads what a launch was given from the caller's list and from the device.
class LaunchReader {
 public:
  LaunchReader(const Plan& plan, CUstream stream, std::span<const KernelArgument> given)
      : plan_(plan), arguments_(plan.variant().arguments), stream_(stream), given_(given) {}

  /// A scalar's or struct's bytes; nothing where the application has no say in them.
  std::optional<Bytes> value(std::size_t index) const {
    const Argument& argument = arguments_[index];
    if (!argument.present || argument.tuned) return std::nullopt;
    if (argument.symbol) return download(handle(index), argument.value.size());
    const auto position = plan_.signature().position(index);
    if (!position) return std::nullopt;
    const auto* start = static_cast<const std::byte*>(given_[*position].data);
    return Bytes(start, start + given_[*position].size);
  }

  /// A buffer's content, through its pointer or else through a texture over it.
  std::optional<Bytes> content(std::size_t index, const arg::Buffer& buffer) const {
    if (const Address address = handle(index)) return download(address, buffer.bytes());
    for (std::size_t other = 0; other < arguments_.size(); ++other) {
      const auto* texture = arguments_[other].as<arg::Texture>();
      if (texture == nullptr || texture->source != index) continue;
      if (const CUtexObject object = handle(other))
        return read_texture(object, buffer, texture->style);
    }
    return std::nullopt;
  }

 private:
  /// A buffer's address or a texture's handle, wherever the launch has it; 0 where it has none.
  Address handle(std::size_t index) const {
    const Argument& argument = arguments_[index];
    if (argument.symbol) return argument.present ? plan_.program().find(argument.name)->address : 0;
    if (const auto position = plan_.signature().position(index)) return word(*position, 0);
    for (std::size_t other = 0; other < arguments_.size(); ++other) {
      const auto position = plan_.signature().position(other);
      for (const Argument::Pointer& pointer : arguments_[other].pointers) {
        if (position && pointer.argument == index) return word(*position, pointer.offset);
      }
    }
    return 0;
  }

  Address word(std::size_t position, std::size_t offset) const {
    Address address = 0;
    std::memcpy(&address, static_cast<const std::byte*>(given_[position].data) + offset,
                sizeof address);
    return address;
  }

  Bytes download(Address address, std::size_t size) const {
    Bytes bytes(size);
    if (size > 0) finish(driver().cuMemcpyDtoHAsync(bytes.data(), address, size, stream_));
    return bytes;
  }

  Bytes read_texture(CUtexObject texture, const arg::Buffer& buffer,
                     const TextureStyle& style) const {
    CUDA_RESOURCE_DESC resource{};
    cuda::check(style.is_surface() ? driver().cuSurfObjectGetResourceDesc(&resource, texture)
                                   : driver().cuTexObjectGetResourceDesc(&resource, texture),
                "reading a texture");
    if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
      return download(resource.res.linear.devPtr, buffer.bytes());
    }
    Bytes bytes(buffer.bytes());
    if (bytes.empty()) return bytes;
    CUDA_MEMCPY3D copy{};
    if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
      copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
      copy.srcDevice = resource.res.pitch2D.devPtr;
      copy.srcPitch = resource.res.pitch2D.pitchInBytes;
    } else if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
      copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
      copy.srcArray = resource.res.array.hArray;
    } else {
      throw Error("a texture is mipmapped");
    }
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = bytes.data();
    const auto [depth, height, width] = texture_extents(buffer.shape, style);
    copy.Depth = depth;
    copy.srcHeight = copy.dstHeight = copy.Height = height;
    copy.dstPitch = copy.WidthInBytes = width * buffer.type.size();
    finish(driver().cuMemcpy3DAsync(&copy, stream_));
    return bytes;
  }

  void finish(CUresult copied) const {
    cuda::check(copied, "reading an argument");
    cuda::check(driver().cuStreamSynchronize(stream_), "reading an argument");
  }

  const Plan& plan_;
  const std::vector<Argument>& arguments_;
  CUstream stream_;
  std::span<const KernelArgument> given_;
};

Path save(const Plan& plan, const LaunchReader& reader, const Path& root) {
  CapturedSpace captured(plan.instance(), plan.choice().parameters, root);
  const std::vector<Argument> shared = plan.instance().shared_arguments();
  for (std::size_t index = 0; index < shared.size(); ++index) {
    const Argument& argument = shared[index];
    const auto by_value = [&] {
      if (const auto bytes = reader.value(index)) captured.set_value(index, *bytes);
    };
    match(
        argument.kind, [&](const arg::Scalar&) { by_value(); },
        [&](const arg::Struct&) { by_value(); },
        [&](const arg::Buffer& buffer) {
          if (!argument.present) return;
          const bool is_input = buffer.role != Role::out;
          captured.set_buffer(index, buffer,
                              is_input ? reader.content(index, buffer) : std::nullopt);
        },
        [](const arg::Texture&) {}, [](const arg::TensorMap&) {}, [](const arg::PointerList&) {});
  }
  return captured.finish();
}

}  // namespace

void capture_launch(const Plan& plan, CUstream stream, std::span<const KernelArgument> given,
                    const Path& root) {
  const std::string& name = plan.instance().space().name;
  std::string message;
  try {
    const AllowDuringCapture allow;
    message = fmt::format("{}: a launch was captured; tune on it with: tune --space {}", name,
                          save(plan, {plan, stream, given}, root).string());
  } catch (const std::exception& error) {
    message = fmt::format("{}: VARITUNE_CAPTURE failed: {}", name, error.what());
  }
  warn_application(message);
}

}  // namespace varitune
