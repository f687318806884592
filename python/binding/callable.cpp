// The base of varitune.Kernel, whose calls go to C++ without a frame of Python. A `__call__` that
// is written in Python would take a fifth of a launch's time, but it is all that torch.compile can
// trace. So the class has one for those who look, and the interpreter goes by its slot.
#include <array>

#include "binding.hpp"

namespace varitune::python {
namespace {

/// A function of nanobind's, which turns exceptions into Python's. It is never freed.
PyObject* on_call = nullptr;

PyObject* call_slot(PyObject* self, PyObject* positional, PyObject* named) {
  const nb::object keywords = named != nullptr ? nb::borrow(named) : nb::steal(PyDict_New());
  if (!keywords.is_valid()) return nullptr;
  return PyObject_CallFunctionObjArgs(on_call, self, positional, keywords.ptr(), nullptr);
}

/// Deleting the method gives the class its base's slot, and putting it into the dict leaves that.
void bypass_call_method(nb::handle kind) {
  const nb::object method = kind.attr("__call__");
  nb::delattr(kind, "__call__");
  const nb::object members = nb::steal(PyObject_GenericGetDict(kind.ptr(), nullptr));
  if (!members.is_valid()) throw nb::python_error();
  members["__call__"] = method;
  PyType_Modified(reinterpret_cast<PyTypeObject*>(kind.ptr()));
}

}  // namespace

void define_callable(nb::module_& module, nb::object call) {
  on_call = call.release().ptr();
  std::array slots{PyType_Slot{Py_tp_call, reinterpret_cast<void*>(call_slot)}, PyType_Slot{}};
  PyType_Spec spec{.name = "varitune._core.Callable",
                   .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                   .slots = slots.data()};
  const nb::object kind = nb::steal(PyType_FromSpec(&spec));
  if (!kind.is_valid()) throw nb::python_error();
  module.attr("Callable") = kind;
  module.def("bypass_call_method", bypass_call_method);
}

}  // namespace varitune::python
