#include "tools/injection/library/views.hpp"

#include <cupti.h>

#include <algorithm>
#include <array>

namespace varitune::injection {
namespace {

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// From extents with the fastest first, as the driver has them.
template <typename Extent>
std::string shape_text(const Extent* extents, std::size_t rank) {
  std::string text = std::to_string(rank);
  while (rank > 0) text += ' ' + std::to_string(extents[--rank]);
  return text + ' ';
}

struct Element {
  std::string type;
  std::size_t bytes;
};

Element element_of(CUarray_format format, unsigned channels) {
  const std::map<CUarray_format, Element> scalars{
      {CU_AD_FORMAT_UNSIGNED_INT8, {"uint8", 1}},   {CU_AD_FORMAT_SIGNED_INT8, {"int8", 1}},
      {CU_AD_FORMAT_UNSIGNED_INT16, {"uint16", 2}}, {CU_AD_FORMAT_SIGNED_INT16, {"int16", 2}},
      {CU_AD_FORMAT_UNSIGNED_INT32, {"uint32", 4}}, {CU_AD_FORMAT_SIGNED_INT32, {"int32", 4}},
      {CU_AD_FORMAT_HALF, {"float16", 2}},          {CU_AD_FORMAT_FLOAT, {"float32", 4}}};
  if (!scalars.contains(format)) throw LeftOut("its elements are packed or compressed");
  const auto& [type, bytes] = scalars.at(format);
  return {channels > 1 ? type + 'x' + std::to_string(channels) : type, bytes * channels};
}

/// Sets where the elements are, and the start of the description. Returns the rank.
std::size_t describe_elements(const CUDA_RESOURCE_DESC& resource, View& view) {
  CUDA_ARRAY3D_DESCRIPTOR array{};
  view.source.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    view.source.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    view.source.srcArray = resource.res.array.hArray;
    require(VARITUNE_DRIVER(cuArray3DGetDescriptor)(&array, view.source.srcArray),
            "its array cannot be read");
    if ((array.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0)
      throw LeftOut("it has layers or faces");
  } else if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto& rows = resource.res.pitch2D;
    view.source.srcDevice = rows.devPtr;
    view.source.srcPitch = rows.pitchInBytes;
    array = {rows.width, rows.height, 0, rows.format, rows.numChannels};
  } else if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& line = resource.res.linear;
    view.source.srcDevice = line.devPtr;
    array = {line.sizeInBytes / element_of(line.format, line.numChannels).bytes, 0, 0, line.format,
             line.numChannels};
  } else {
    throw LeftOut("it has mipmaps");
  }
  const Element element = element_of(array.Format, array.NumChannels);
  view.source.WidthInBytes = array.Width * element.bytes;
  view.source.Height = std::max<std::size_t>(array.Height, 1);
  view.source.Depth = std::max<std::size_t>(array.Depth, 1);
  const std::size_t rank = array.Depth > 0 ? 3 : array.Height > 0 ? 2 : 1;
  view.description = element.type + ' ' +
                     shape_text(std::array{array.Width, array.Height, array.Depth}.data(), rank) +
                     "0 ";
  return rank;
}

std::string address_mode(const CUDA_TEXTURE_DESC& sampler, std::size_t axis) {
  const bool repeats = (sampler.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
  switch (sampler.addressMode[axis]) {
    case CU_TR_ADDRESS_MODE_WRAP: return repeats ? "wrap" : "clamp";
    case CU_TR_ADDRESS_MODE_MIRROR: return repeats ? "mirror" : "clamp";
    case CU_TR_ADDRESS_MODE_BORDER: return "border";
    default: return "clamp";
  }
}

void describe_texture(const cuTexObjectCreate_params& given, View& view) {
  const CUDA_TEXTURE_DESC& sampler = *given.pTexDesc;
  const CUresourcetype memory = given.pResDesc->resType;
  const std::size_t rank = describe_elements(*given.pResDesc, view);
  if (given.pResViewDesc != nullptr || (sampler.flags & CU_TRSF_SRGB) != 0)
    throw LeftOut("it converts its elements through a resource view or from sRGB");
  const bool filters =
      sampler.filterMode == CU_TR_FILTER_MODE_LINEAR && memory != CU_RESOURCE_TYPE_LINEAR;
  const bool may_scale =
      !view.description.starts_with("float") && view.description.find("int32") == std::string::npos;
  if (may_scale && !filters && (sampler.flags & CU_TRSF_READ_AS_INTEGER) == 0)
    throw LeftOut("it reads integers as fractions without filtering them");
  if (memory == CU_RESOURCE_TYPE_LINEAR) {
    view.description += R"("layout": "linear")";
    return;
  }
  const std::string address = address_mode(sampler, 0);
  for (std::size_t axis = 1; axis < rank; ++axis) {
    const std::string other = address_mode(sampler, axis);
    const bool is_alike = (axis == 1 ? view.source.Height : view.source.Depth) == 1 &&
                          other != "border" && address != "border";
    if (other != address && !is_alike) throw LeftOut("its axes differ in address mode");
  }
  if (address == "border" && std::ranges::count(sampler.borderColor, 0.0F) < 4)
    throw LeftOut("its border is not 0");
  view.description += std::string(R"("layout": ")") +
                      (memory == CU_RESOURCE_TYPE_ARRAY ? "array" : "pitched") +
                      R"(", "address": ")" + address + '"';
  if (filters) view.description += R"(, "filter": "linear")";
  if ((sampler.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0)
    view.description += R"(, "normalized": true)";
}

void describe_tensor_map(const cuTensorMapEncodeTiled_params& given, View& view) {
  const std::vector<Element> elements{
      // in the order of CUtensorMapDataType
      {"uint8", 1}, {"uint16", 2},  {"uint32", 4},  {"int32", 4},   {"uint64", 8},
      {"int64", 8}, {"float16", 2}, {"float32", 4}, {"float64", 8}, {"bfloat16", 2}};
  if (static_cast<std::size_t>(given.tensorDataType) >= elements.size() ||
      given.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
      given.swizzle > CU_TENSOR_MAP_SWIZZLE_128B) {
    throw LeftOut("it rounds, packs or interleaves its elements");
  }
  const Element& element = elements[given.tensorDataType];
  std::uint64_t stride = element.bytes;
  for (std::size_t axis = 0; axis < given.tensorRank; stride *= given.globalDim[axis++]) {
    const bool is_padded =
        axis > 0 && given.globalDim[axis] > 1 && given.globalStrides[axis - 1] != stride;
    if (is_padded || given.elementStrides[axis] != 1)
      throw LeftOut("there are gaps between its rows or elements");
  }
  view.address = reinterpret_cast<CUdeviceptr>(given.globalAddress);
  view.description = element.type + ' ' + shape_text(given.globalDim, given.tensorRank) +
                     shape_text(given.boxDim, given.tensorRank) + R"("swizzle": )" +
                     std::to_string(given.swizzle == 0 ? 0 : 16 << given.swizzle);
  if (given.oobFill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)
    view.description += R"(, "out_of_bounds": "nan")";
}

bool may_free_any_array(unsigned call) {
  switch (call) {
    case CUPTI_DRIVER_TRACE_CBID_cuMipmappedArrayDestroy:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphicsUnregisterResource:
    case CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset:
    case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2: return true;
    default: return false;
  }
}

/// A program may free a texture's memory and keep its handle.
bool is_freed(const CUDA_MEMCPY3D& source) {
  if (source.srcDevice == 0) return false;
  CUdeviceptr base = 0;
  std::size_t size = 0;
  return VARITUNE_DRIVER(cuMemGetAddressRange)(&base, &size, source.srcDevice) != CUDA_SUCCESS ||
         source.srcDevice + (source.Height - 1) * source.srcPitch + source.WidthInBytes >
             base + size;
}

template <typename Describe>
View make_view(const char* kind, std::string value, const Describe& describe) {
  View view{kind, std::move(value)};
  try {
    describe(view);
    return view;
  } catch (const LeftOut& reason) {
    return {kind, view.value, std::string("refused ") + reason.what()};
  }
}

}  // namespace

void Views::observe(unsigned call, const void* parameters, CUcontext context) noexcept try {
  const auto forget = [&](const char* kind, std::uint64_t handle) {
    const std::lock_guard lock(mutex_);
    views_.erase({context, kind, bytes_of(handle)});
  };
  if (call == CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate) {
    const auto& given = *static_cast<const cuTexObjectCreate_params*>(parameters);
    add(make_view("texture", bytes_of(*given.pTexObject),
                  [&](View& view) { describe_texture(given, view); }),
        context);
  } else if (call == CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate) {
    const auto& given = *static_cast<const cuSurfObjectCreate_params*>(parameters);
    add(make_view("surface", bytes_of(*given.pSurfObject),
                  [&](View& view) { describe_elements(*given.pResDesc, view); }),
        context);
  } else if (call == CUPTI_DRIVER_TRACE_CBID_cuTensorMapEncodeTiled) {
    const auto& given = *static_cast<const cuTensorMapEncodeTiled_params*>(parameters);
    add(make_view("tensor_map", bytes_of(*given.tensorMap),
                  [&](View& view) { describe_tensor_map(given, view); }),
        nullptr);
  } else if (call == CUPTI_DRIVER_TRACE_CBID_cuTexObjectDestroy) {
    forget("texture", static_cast<const cuTexObjectDestroy_params*>(parameters)->texObject);
  } else if (call == CUPTI_DRIVER_TRACE_CBID_cuSurfObjectDestroy) {
    forget("surface", static_cast<const cuSurfObjectDestroy_params*>(parameters)->surfObject);
  } else if (call == CUPTI_DRIVER_TRACE_CBID_cuArrayDestroy) {
    CUarray array = static_cast<const cuArrayDestroy_params*>(parameters)->hArray;
    const std::lock_guard lock(mutex_);
    std::erase_if(views_, [&](const auto& each) { return each.second.source.srcArray == array; });
  } else if (may_free_any_array(call)) {
    const std::lock_guard lock(mutex_);
    std::erase_if(views_, [](const auto& each) { return each.second.source.srcArray != nullptr; });
  }
} catch (const std::exception&) {  // a kernel that takes it is then left out
}

// Nothing says when a tensor map is dropped, and a program may make one for each launch.
void Views::add(View view, CUcontext context) {
  constexpr std::size_t most = 100'000;
  const std::lock_guard lock(mutex_);
  if (views_.size() == most) views_.clear();
  const std::tuple key{context, view.kind, view.value};
  views_[key] = std::move(view);
}

std::vector<View> Views::in(const std::vector<std::string>& arguments, CUcontext context) const {
  std::unique_lock lock(mutex_);
  std::vector<View> found;
  const auto look_for = [&](CUcontext owner, const char* kind, const std::string& value) {
    const auto known = views_.find({owner, kind, value});
    const auto is_same = [&](const View& view) { return view.kind == kind && view.value == value; };
    if (known != views_.end() && std::ranges::none_of(found, is_same))
      found.push_back(known->second);
  };
  for (const std::string& argument : arguments) {
    look_for(nullptr, "tensor_map", argument);
    for (std::size_t at = 0; at < argument.size(); at += sizeof(CUtexObject)) {
      for (const char* kind : {"texture", "surface"})
        look_for(context, kind, argument.substr(at, sizeof(CUtexObject)));
    }
  }
  lock.unlock();
  std::erase_if(found, [](const View& view) { return is_freed(view.source); });
  return found;
}

}  // namespace varitune::injection
