// VARITUNE_CAPTURE: an application's launch becomes a copy of its space, with the real data.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/data/array_file.hpp"
#include "core/lookup/catalog.hpp"
#include "core/source/includes.hpp"
#include "core/space/reader.hpp"
#include "core/space/writer.hpp"
#include "core/variant/evaluate.hpp"
#include "launch/runtime/plan.hpp"

namespace varitune {
namespace {

using cuda::driver;

/// Reads what a launch was given from the caller's list and from the device.
class ArgumentReader {
 public:
  ArgumentReader(const Plan& plan, CUstream stream, std::span<const KernelArgument> given)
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

/// `text` with an underscore for each character that a file name or a shell would trip over.
std::string file_name(std::string text) {
  const auto awkward = [](unsigned char c) {
    return std::isalnum(c) == 0 && std::string_view("-_=.,").find(c) == std::string_view::npos;
  };
  std::ranges::replace_if(text, awkward, '_');
  return text;
}

/// Writes a copy of a space that has one problem, and an application's data in the place of its
/// fills and scalars. Nothing that the source fingerprint covers changes, so the winners of the
/// copy are winners of the original.
class CapturedSpace {
 public:
  CapturedSpace(const Plan& plan, const Path& root)
      : instance_(plan.instance()), running_(plan.choice().parameters) {
    const std::string problem = instance_.problem().empty() ? "" : "-" + instance_.problem().text();
    const Path top = root / file_name(space_.name + problem);
    make_private_folder(top);
    folder_ = deep_enough(top, *instance_.bundle().sources);  // the sources keep their paths
  }

  /// Returns the space file's path.
  Path save(const ArgumentReader& reader) {
    const std::vector<Argument> shared = instance_.shared_arguments();
    for (std::size_t index = 0; index < shared.size(); ++index) {
      const Argument& argument = shared[index];
      if (const auto* buffer = argument.as<arg::Buffer>(); buffer && argument.present) {
        set_buffer(index, *buffer,
                   buffer->role == Role::out ? std::nullopt : reader.content(index, *buffer));
      } else if (argument.as<arg::Scalar>() || argument.as<arg::Struct>()) {
        if (const auto bytes = reader.value(index)) set_value(index, *bytes);
      }
    }
    return finish();
  }

 private:
  void set_value(std::size_t index, const Bytes& bytes) {
    const Scope scope = space_.scope(instance_.problem(), instance_.device(), running_);
    const Argument made = evaluate_argument(space_, index, scope, true);
    Json& arguments = document_.at("arguments");
    if (const auto* scalar = made.as<arg::Scalar>()) {
      arguments[index]["value"] = scalar_json(scalar->type, bytes.data());
      return;
    }
    for (const auto& [position, offset, type] : made.as<arg::Struct>()->scalars) {
      const spec::Operand& field = space_.arguments[index].fields()[position];
      Json& scalar = field.type.empty() ? arguments[space_.find_argument(field.name).value()]
                                        : arguments[index][Json::json_pointer(field.path)];
      scalar["value"] = scalar_json(type, &bytes[offset]);
    }
  }

  void set_buffer(std::size_t index, const arg::Buffer& buffer,
                  const std::optional<Bytes>& content) {
    const spec::Argument& argument = space_.arguments[index];
    Json& entry = document_.at("arguments")[index];
    entry["shape"] = buffer.shape;  // its expressions may read data files that stay behind
    if (content) {
      const std::string file = file_name(argument.name) + ".npy";
      write_npy(folder_ / file, buffer.type, buffer.shape, *content);
      entry["fill"] = {{"file", file}, {"sample", true}};
    } else if (buffer.role != Role::out) {
      warn(fmt::format("the launch was not given '{}', so it keeps the space's fill",
                       argument.name));
      const auto& fill = argument.buffer().fill;
      if (fill && fill->kind == spec::Fill::Kind::file) {
        entry["fill"]["file"] = absolute(instance_.bundle().data_file(fill->file)).string();
      }
    }
  }

  Path finish() {
    const Bundle& bundle = instance_.bundle();
    document_.erase("$schema");
    if (!instance_.problem().empty()) document_["problems"] = Json::array({instance_.problem()});
    if (space_.reference.kind == spec::Reference::Kind::files) {
      warn(
          "its expected outputs belong to other data, so the running configuration is the "
          "reference");
      document_["reference"] = {{"parameters", running_}};
    }
    for (const auto& [key, text] : *bundle.sources) {
      if (space_.code && key == space_.launch.source) continue;
      if (Path(key).is_relative()) write_file((folder_ / key).lexically_normal(), text);
    }
    Path file = folder_ / (file_name(space_.name) + ".json");
    write_file(file, space_text(document_));
    if (source_fingerprint(make_bundle(read_space(file))) != source_fingerprint(bundle)) {
      warn(
          "its paths depend on the problem, so its winners will count as stale unless the other "
          "problems are put back");
    }
    return file;
  }

  void warn(const std::string& message) const {
    warn_application(fmt::format("{}: in the capture, {}", space_.name, message));
  }

  const Instance& instance_;
  const Space& space_ = instance_.space();
  Configuration running_;  // what the application uses, and so trusts
  Path folder_;
  Json document_ = *space_.document;
};

}  // namespace

void capture_launch(const Plan& plan, CUstream stream, std::span<const KernelArgument> given,
                    const Path& root) {
  const std::string& name = plan.instance().space().name;
  std::string message;
  try {
    const AllowDuringCapture allow;
    message = fmt::format("{}: a launch was captured; tune on it with: tune --space {}", name,
                          CapturedSpace(plan, root).save({plan, stream, given}).string());
  } catch (const std::exception& error) {
    message = fmt::format("{}: VARITUNE_CAPTURE failed: {}", name, error.what());
  }
  warn_application(message);
}

}  // namespace varitune
