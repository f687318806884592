// varitune._core: what passes between Python's objects and the library's. The interpreter's lock is
// released for all that takes time, and taken again to call back.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "tools/arrays/call.hpp"

namespace varitune::python {

namespace nb = nanobind;

struct SpaceHandle {
  std::shared_ptr<const Bundle> bundle;
};

/// Nothing where it is no number.
std::optional<Value> read_number(nb::handle object);
/// A dict of numbers and strings, or None. Throws InputError, which starts with `what`.
Values read_values(nb::handle object, std::string_view what);
nb::object to_python(const Value& value);
nb::dict to_python(const Values& values);

/// Passes what the library has warned this thread of to Python's `warnings`.
void raise_warnings();
/// For a thread that is not Python's: leaves its warnings to the next `raise_warnings` of any.
void leave_warnings();

/// `call` gets the object, a tuple and a dict.
void define_callable(nb::module_& module, nb::object call);
void define_kernel(nb::module_& module);
void define_tuning(nb::module_& module);

}  // namespace varitune::python
