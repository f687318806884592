#include "array_reader.hpp"

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <unordered_map>

#include "launch/runtime/context.hpp"

namespace varitune::python {
namespace {

// nanobind declares DLPack's tensor. The structs around it follow DLPack 1.2.
using Tensor = nb::dlpack::dltensor;

struct VersionedTensor {
  std::uint32_t major, minor;
  void* manager;
  void* deleter;
  std::uint64_t flags;
  Tensor tensor;
};

constexpr std::uint64_t read_only_flag = 1;

enum DeviceType : std::int32_t { cpu = 1, gpu = 2, pinned = 3, managed = 13 };

ElementType element_type(nb::dlpack::dtype dtype) {
  using enum nb::dlpack::dtype_code;
  const std::uint32_t bytes = dtype.bits / 8;
  if (dtype.lanes == 1 && dtype.bits % 8 == 0) {
    constexpr std::uint8_t float8_e4m3fn = 10, float8_e5m2 = 12;
    if (dtype.code == float8_e4m3fn) return {NumberKind::e4m3, 1};
    if (dtype.code == float8_e5m2) return {NumberKind::e5m2, 1};
    switch (static_cast<nb::dlpack::dtype_code>(dtype.code)) {
      case Int: return {NumberKind::signed_integer, bytes};
      case UInt: return {NumberKind::unsigned_integer, bytes};
      case Float: return {NumberKind::ieee, bytes};
      case Bfloat: return {NumberKind::bfloat, bytes};
      case Bool: return {NumberKind::boolean, bytes};
      case Complex: return {NumberKind::ieee, bytes / 2, 2};
      default: break;
    }
  }
  throw InputError("has a dtype that Varitune does not know");
}

/// Strides are in elements, and null for a contiguous array.
bool is_contiguous(const Shape& shape, const std::int64_t* strides) {
  if (strides == nullptr) return true;
  bool contiguous = true;
  std::uint64_t step = 1;
  for (std::size_t i = shape.size(); i-- > 0; step *= shape[i]) {
    contiguous &= shape[i] == 1 || static_cast<std::uint64_t>(strides[i]) == step;
  }
  return contiguous || step == 0;
}

Array from_tensor(const Tensor& tensor, bool read_only) {
  const std::int32_t place = tensor.device.device_type;
  if (place != cpu && place != gpu && place != pinned && place != managed) {
    throw InputError("is on a device that is neither the CPU nor an NVIDIA GPU");
  }
  Array array{.address = reinterpret_cast<Address>(tensor.data) + tensor.byte_offset,
              .type = element_type(tensor.dtype),
              .shape = {tensor.shape, tensor.shape + tensor.ndim},
              .device = place == gpu || place == managed ? tensor.device.device_id : on_host,
              .read_only = read_only};
  array.contiguous = is_contiguous(array.shape, tensor.strides);
  return array;
}

/// The capsule is left unconsumed, so it frees its tensor itself. The caller's array keeps the
/// memory.
Array from_capsule(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* held = static_cast<const VersionedTensor*>(
        PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    return from_tensor(held->tensor, (held->flags & read_only_flag) != 0);
  }
  const void* held = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
  if (held == nullptr) throw nb::python_error();
  return from_tensor(*static_cast<const Tensor*>(held), false);
}

ElementType element_type(nb::handle dtype) {
  // NumPy has one object for each of its plain types. They are kept, so that no address is reused.
  static auto& known = *new std::unordered_map<PyObject*, ElementType>;
  if (const auto found = known.find(dtype.ptr()); found != known.end()) return found->second;
  const auto name = nb::cast<std::string>(dtype.attr("name"));
  const std::string_view ours = name == "complex64"    ? "float2"
                                : name == "complex128" ? "double2"
                                                       : std::string_view(name);
  try {
    const ElementType type = ElementType::parse(ours);
    return known[dtype.inc_ref().ptr()] = type;
  } catch (const InputError&) {
    throw InputError("has the dtype " + name + ", which Varitune does not know");
  }
}

int current_device() {
  ContextRef::current(nullptr);
  CUdevice device = 0;
  cuda::check(cuda::driver().cuCtxGetDevice(&device), "finding the current device");
  return device;
}

/// `__cuda_array_interface__` names no device, so its arrays are taken to be on the current one.
Array from_fields(const nb::tuple& fields) {
  return {.address = nb::cast<Address>(fields[0]),
          .type = element_type(fields[1]),
          .shape = nb::cast<Shape>(fields[2]),
          .device = fields[4].is_none() ? current_device() : nb::cast<int>(fields[4]),
          .contiguous = nb::cast<bool>(fields[3]),
          .read_only = fields.size() > 5 && nb::cast<bool>(fields[5])};
}

}  // namespace

struct ArrayLibrary::ExchangeApi {
  std::uint32_t major, minor;
  const void* earlier;
  const void* allocate;
  const void* export_owning;
  const void* import_owning;
  int (*view)(void* object, Tensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device, void** stream);
};

const ArrayLibrary* ArrayLibrary::of(nb::handle object) {
  // It is never freed, since the interpreter has gone by then.
  static auto& by_type = *new std::unordered_map<PyObject*, std::optional<ArrayLibrary>>;
  const nb::handle type = object.type();
  auto found = by_type.find(type.ptr());
  if (found == by_type.end()) {
    const nb::object described =
        nb::module_::import_("varitune._libraries").attr("library_of")(object);
    found = by_type.try_emplace(type.inc_ref().ptr()).first;
    if (!described.is_none() && !found->second) found->second.emplace(described, type);
  }
  return found->second ? &*found->second : nullptr;
}

ArrayLibrary::ArrayLibrary(nb::object described, nb::handle type)
    : described_(std::move(described)),
      export_(described_.attr("export")),
      current_stream_(described_.attr("current_stream")) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return;
  const auto* api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (api->major == 1 && api->view != nullptr) exchange_ = api;
}

Array ArrayLibrary::read(nb::handle array) const {
  try {
    if (exchange_ != nullptr) {
      Tensor tensor;
      if (exchange_->view(array.ptr(), &tensor) != 0) throw nb::python_error();
      return from_tensor(tensor, false);
    }
    const nb::object exported = export_(array);
    return nb::isinstance<nb::tuple>(exported) ? from_fields(nb::borrow<nb::tuple>(exported))
                                               : from_capsule(exported);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw InputError(fmt::format("cannot be passed: {}", nb::str(error.value()).c_str()));
  }
}

Stream ArrayLibrary::current_stream(int device) const {
  if (exchange_ == nullptr)
    return reinterpret_cast<Stream>(nb::cast<std::uintptr_t>(current_stream_(device)));
  void* stream = nullptr;
  if (exchange_->current_stream(gpu, device, &stream) != 0) throw nb::python_error();
  return static_cast<Stream>(stream);
}

}  // namespace varitune::python
