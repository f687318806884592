#include "array_reader.hpp"

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <map>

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

constexpr std::uint64_t read_only_flag = 1, copied_flag = 2;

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

Array from_tensor(const Tensor& tensor, bool read_only, Shape shape) {
  const std::int32_t place = tensor.device.device_type;
  if (place != cpu && place != gpu && place != pinned && place != managed) {
    throw InputError("is on a device that is neither the CPU nor an NVIDIA GPU");
  }
  shape.assign(tensor.shape, tensor.shape + tensor.ndim);
  Array array{.address = reinterpret_cast<Address>(tensor.data) + tensor.byte_offset,
              .type = element_type(tensor.dtype),
              .shape = std::move(shape),
              .device = place == gpu || place == managed ? tensor.device.device_id : on_host,
              .read_only = read_only};
  if (tensor.strides != nullptr) array.set_strides({tensor.strides, array.shape.size()});
  return array;
}

/// The capsule is left unconsumed, so it frees its tensor itself.
Array from_capsule(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* held = static_cast<const VersionedTensor*>(
        PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    if ((held->flags & copied_flag) != 0) throw InputError("hands over a copy of its memory");
    return from_tensor(held->tensor, (held->flags & read_only_flag) != 0, {});
  }
  const void* held = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
  if (held == nullptr) throw nb::python_error();
  return from_tensor(*static_cast<const Tensor*>(held), false, {});
}

ElementType element_type(nb::handle dtype) {
  // NumPy has one object for each of its plain types. They are kept, so that no address is reused.
  static auto& known = *new std::map<PyObject*, ElementType>;
  if (const auto found = known.find(dtype.ptr()); found != known.end()) return found->second;
  if (!nb::cast<bool>(dtype.attr("isnative"))) throw InputError("has its bytes in the other order");
  const auto name = nb::cast<std::string>(dtype.attr("name"));
  const std::string_view ours = name == "complex64"       ? "float2"
                                : name == "complex128"    ? "double2"
                                : name == "float8_e4m3fn" ? "float8_e4m3"
                                                          : std::string_view(name);
  try {
    const ElementType type = ElementType::parse(ours);
    constexpr std::size_t most_known = 64;  // each array that is unpickled brings its own
    if (known.size() < most_known) known[dtype.inc_ref().ptr()] = type;
    return type;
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

/// By index, since a loop over a tuple would make an iterator.
template <typename Number>
void read_tuple(nb::handle given, std::vector<Number>& numbers) {
  const auto all = nb::cast<nb::tuple>(given);
  numbers.resize(all.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = nb::cast<Number>(all[i]);
}

/// See Library.export. `__cuda_array_interface__` names no device, so its arrays are taken to be on
/// the current one.
LentArray from_fields(nb::handle object, const nb::tuple& fields, Shape shape) {
  read_tuple(fields[2], shape);
  LentArray lent{{.address = nb::cast<Address>(fields[0]),
                  .type = element_type(fields[1]),
                  .shape = std::move(shape),
                  .device = fields[4].is_none() ? current_device() : nb::cast<int>(fields[4])}};
  Array& array = lent.array;
  if (const nb::handle given = fields[3]; !given.is_none() && !given.is(Py_True)) {
    thread_local std::vector<std::int64_t> strides;
    read_tuple(given.is(Py_False) ? object.attr("strides") : nb::borrow(given), strides);
    if (strides.size() != array.shape.size())
      throw InputError("has not one stride for each extent");
    const auto size = static_cast<std::int64_t>(array.type.size());
    for (std::size_t i = 0; i < strides.size(); ++i) {
      if (strides[i] % size != 0 && array.shape[i] > 1)
        throw InputError("is not contiguous, and its strides are no whole elements");
      strides[i] /= size;
    }
    array.set_strides(strides);
  }
  if (fields.size() > 5) {
    array.read_only = nb::cast<bool>(fields[5]);
    if (!fields[6].is_none())
      lent.stream = reinterpret_cast<Stream>(nb::cast<std::uintptr_t>(fields[6]));
  }
  return lent;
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
  static auto& by_type = *new std::map<PyObject*, std::optional<ArrayLibrary>>;
  static std::pair<PyObject*, const ArrayLibrary*> latest;  // most calls have one type of array
  const nb::handle type = object.type();
  if (type.ptr() == latest.first) return latest.second;
  if (PyLong_CheckExact(object.ptr()) || PyFloat_CheckExact(object.ptr())) return nullptr;
  auto found = by_type.find(type.ptr());
  if (found == by_type.end()) {
    const nb::object described =
        nb::module_::import_("varitune._libraries").attr("library_of")(object);
    found = by_type.try_emplace(type.inc_ref().ptr()).first;
    if (!described.is_none() && !found->second) found->second.emplace(described, type);
  }
  latest = {type.ptr(), found->second ? &*found->second : nullptr};
  return latest.second;
}

ArrayLibrary::ArrayLibrary(nb::object described, nb::handle type)
    : described_(std::move(described)),
      export_(described_.attr("export")),
      current_stream_(described_.attr("current_stream")),
      is_negated_(described_.attr("is_negated")),
      is_conjugated_(described_.attr("is_conjugated")),
      note_written_(described_.attr("note_written")),
      is_deterministic_(described_.attr("is_deterministic")),
      is_tracing_(described_.attr("is_tracing")),
      gradient_flag_(described_.attr("gradient_flag")),
      has_gradients_on_(described_.attr("has_gradients_on")),
      empty_like_(described_.attr("empty_like")),
      refusal_(nb::cast<std::string>(described_.attr("refusal")(type))),
      is_immutable_(nb::cast<bool>(described_.attr("is_immutable"))),
      hides_streams_(nb::cast<bool>(described_.attr("hides_streams"))),
      has_graph_memory_(nb::cast<bool>(described_.attr("has_graph_memory"))),
      can_allocate_(nb::cast<bool>(described_.attr("can_allocate"))) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return;
  const auto* api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (api->major == 1 && api->view != nullptr) exchange_ = api;
}

LentArray ArrayLibrary::read(nb::handle array, Shape room) const {
  if (!refusal_.empty()) throw InputError(refusal_);
  try {
    if (exchange_ != nullptr) {
      Tensor tensor;
      if (exchange_->view(array.ptr(), &tensor) != 0) throw nb::python_error();
      return {from_tensor(tensor, is_immutable_, std::move(room))};
    }
    const nb::object exported = export_(array);
    if (nb::isinstance<nb::tuple>(exported))
      return from_fields(array, nb::borrow<nb::tuple>(exported), std::move(room));
    LentArray lent{from_capsule(exported), exported};
    lent.array.read_only |= is_immutable_;
    return lent;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw InputError(fmt::format("cannot be passed: {}", nb::str(error.value()).c_str()));
  }
}

void ArrayLibrary::refuse_lazy_view(nb::handle array, ElementType type) const {
  if (is_negated_.is_none()) return;
  if (type.lanes > 1 && is_conjugated_(array).is(Py_True))
    throw InputError("is a conjugate view, whose memory holds other values: use resolve_conj()");
  if (is_negated_(array).is(Py_True))
    throw InputError("is a negative view, whose memory holds other values: use resolve_neg()");
}

bool ArrayLibrary::is_tracing() const { return is_tracing_().is(Py_True); }

bool ArrayLibrary::records_gradient_of(nb::handle array) const {
  return nb::getattr(array, gradient_flag_).is(Py_True) && has_gradients_on_().is(Py_True);
}

void ArrayLibrary::note_written(nb::handle array) const {
  if (!note_written_.is_none()) note_written_(nb::make_tuple(array));
}

Determinism ArrayLibrary::determinism() const {
  if (is_deterministic_.is_none() || !is_deterministic_().is(Py_True)) return Determinism::any;
  return nb::cast<bool>(described_.attr("only_warns")()) ? Determinism::preferred
                                                         : Determinism::required;
}

Stream ArrayLibrary::current_stream(int device) const {
  if (exchange_ == nullptr)
    return reinterpret_cast<Stream>(nb::cast<std::uintptr_t>(current_stream_(device)));
  void* stream = nullptr;
  if (exchange_->current_stream(gpu, device, &stream) != 0) throw nb::python_error();
  return static_cast<Stream>(stream);
}

}  // namespace varitune::python
