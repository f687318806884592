#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include <varitune/lookup.hpp>

#include "binding.hpp"
#include "core/support/locations.hpp"
#include "measure/trial/input_set.hpp"

namespace varitune::python {
namespace {

// The library warns while it holds locks, and so must not wait there for the interpreter's.
thread_local std::vector<std::string> pending_warnings;
std::mutex leaving;
std::vector<std::string> left_warnings;
std::atomic<bool> has_left_warnings = false;

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* type, const Error& error, const auto&... details) {
    const std::string_view text = error.what();  // a compiler's log need not be UTF-8
    const nb::object message =
        nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
    const nb::object kind = nb::module_::import_("varitune._errors").attr(type);
    PyErr_SetObject(kind.ptr(), kind(message, details...).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const NoDeviceError& error) {
    raise("NoDeviceError", error);
  } catch (const PartlyWritten& error) {
    raise("PartlyWrittenError", error, error.output);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

std::optional<Value> read_whole(nb::handle object) {
  std::int64_t whole = 0;
  if (nb::try_cast(object, whole)) return whole;
  std::uint64_t large = 0;
  return nb::try_cast(object, large) ? Value(large) : Value(nb::cast<double>(nb::float_(object)));
}

}  // namespace

std::optional<Value> read_number(nb::handle object) {
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  if (PyLong_Check(object.ptr())) return read_whole(object);
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  if (!nb::isinstance(object, nb::module_::import_("numpy").attr("generic"))) return std::nullopt;
  const nb::object plain = object.attr("item")();
  return plain.type().is(object.type()) ? std::nullopt : read_number(plain);
}

Values read_values(nb::handle object, std::string_view what) {
  Values values;
  if (object.is_none()) return values;
  if (nb::isinstance<nb::str>(object)) return Values::parse(nb::cast<std::string>(object));
  if (!nb::isinstance<nb::dict>(object))
    throw InputError(fmt::format("`{}` has to be a dict", what));
  for (const auto [key, item] : nb::borrow<nb::dict>(object)) {
    const std::string name = nb::str(key).c_str();
    const std::optional<Value> value =
        nb::isinstance<nb::str>(item) ? Value(nb::cast<std::string>(item)) : read_number(item);
    if (!value)
      throw InputError(fmt::format("{}: '{}' has to be a number or a string", what, name));
    values.set(name, *value);
  }
  return values;
}

nb::object to_python(const Value& value) {
  return std::visit([](const auto& held) { return nb::cast(held); }, value.storage());
}

nb::dict to_python(const Values& values) {
  nb::dict all;
  for (const auto& [name, value] : values) all[name.c_str()] = to_python(value);
  return all;
}

void leave_warnings() {
  constexpr std::size_t most = 64;
  if (pending_warnings.empty()) return;
  const std::lock_guard lock(leaving);
  for (std::string& text : std::exchange(pending_warnings, {})) {
    if (left_warnings.size() < most) left_warnings.push_back(std::move(text));
  }
  has_left_warnings = true;
}

void raise_warnings() {
  if (has_left_warnings.load(std::memory_order_relaxed)) {
    const std::lock_guard lock(leaving);
    for (std::string& text : std::exchange(left_warnings, {}))
      pending_warnings.push_back(std::move(text));
    has_left_warnings = false;
  }
  if (pending_warnings.empty()) return;
  for (const std::string& text : std::exchange(pending_warnings, {})) {
    nb::module_::import_("varitune._errors").attr("warn")(text);
  }
}

}  // namespace varitune::python

NB_MODULE(_core, module) {
  using namespace varitune;
  nanobind::set_leak_warnings(false);  // kernels are mostly globals
  nanobind::register_exception_translator(python::translate_error);
  set_warning_handler([](const std::string& text) { python::pending_warnings.push_back(text); });
  module.attr("version") = std::string(version());
  module.def("set_executable_dir", set_executable_dir);
  python::define_tuning(module);
  python::define_kernel(module);
}
