#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include "parsed_call.hpp"
#include "tools/arrays/array_kernel.hpp"
#include "tools/arrays/streams.hpp"
#include "tools/library/asked_device.hpp"
#include "xla_handler.hpp"

namespace varitune::python {
namespace {

nb::tuple new_tuple(std::size_t size) {
  PyObject* made = PyTuple_New(static_cast<Py_ssize_t>(size));
  if (made == nullptr) throw nb::python_error();
  return nb::steal<nb::tuple>(made);
}

void fill_tuple(nb::handle tuple, std::size_t place, nb::handle item) {
  if (PyTuple_SetItem(tuple.ptr(), static_cast<Py_ssize_t>(place), item.inc_ref().ptr()) != 0)
    throw nb::python_error();
}

/// `tune` is None or a Tuner. `parsed` is the call whose values a search may read, if any.
std::optional<Autotuning> autotuning_by(nb::handle tune, const ParsedCall* parsed) {
  if (tune.is_none()) return std::nullopt;
  return Autotuning{.tune =
                        [=](const Untuned& untuned) {
                          const nb::gil_scoped_acquire locked;
                          if (untuned.has_values && untuned.device != on_host) {
                            // Each library reads its inputs on its own stream.
                            const Stream stream = parsed->find_stream();
                            wait_for_stream(untuned.device, stream);
                            for (const Stream other : parsed->other_streams(stream))
                              wait_for_stream(untuned.device, other);
                          }
                          tune(nb::cast(untuned, nb::rv_policy::copy),
                               untuned.has_values ? parsed->by_name() : nb::dict());
                        },
                    .meanwhile =
                        [] {
                          const nb::gil_scoped_acquire locked;
                          if (PyErr_CheckSignals() != 0) throw nb::python_error();
                        },
                    .may_search = nb::cast<bool>(tune.attr("may_search")),
                    .searches_again = nb::cast<bool>(tune.attr("searches_again"))};
}

std::shared_ptr<const BoundLaunch> bind(ArrayKernel& kernel, ParsedCall& parsed, nb::handle tune) {
  if (auto known = kernel.find(parsed.call)) return known;
  parsed.call.in_graph = is_in_graph(parsed.device, parsed.find_stream());
  if (!tune.is_none()) tune.attr("note_libraries")(parsed.device, parsed.by_name());
  const std::optional<Autotuning> autotuning = autotuning_by(tune, &parsed);
  std::shared_ptr<const BoundLaunch> bound;
  {
    const nb::gil_scoped_release unlocked;
    bound = kernel.bind(parsed.call, autotuning ? &*autotuning : nullptr);
  }
  raise_warnings();
  return bound;
}

/// `example` is None, or a call's arguments by name.
void warm_up(ArrayKernel& kernel, const decltype(WarmUp::ranges)& ranges, nb::handle example,
             std::optional<int> device, bool is_deterministic, nb::handle tune) {
  std::optional<ParsedCall> parsed;
  if (!example.is_none())
    bind(kernel, parsed.emplace(kernel.form(), nb::tuple(), nb::cast<nb::dict>(example)), tune);
  const std::optional<Autotuning> autotuning = autotuning_by(tune, parsed ? &*parsed : nullptr);
  {
    const nb::gil_scoped_release unlocked;
    kernel.warm_up({ranges, device, is_deterministic ? Determinism::required : Determinism::any},
                   parsed ? &parsed->call : nullptr, autotuning ? &*autotuning : nullptr);
  }
  raise_warnings();
}

/// An array of the caller's library, or None where the launch is to use memory of its own. The
/// allocator may have it back at once, since it too works in the stream's order.
nb::object borrow_scratch(const ParsedCall& parsed, Stream stream, std::size_t size) {
  if (!parsed.library->has_graph_memory() && is_in_graph(parsed.device, stream)) return nb::none();
  return parsed.library->described().attr("scratch")(
      size, parsed.device,
      parsed.stream ? nb::cast(reinterpret_cast<std::uintptr_t>(stream)) : nb::none());
}

void launch_parsed(ArrayKernel& kernel, ParsedCall& parsed, nb::handle tune) {
  const std::shared_ptr<const BoundLaunch> bound = bind(kernel, parsed, tune);
  const Stream stream = parsed.find_stream();
  nb::object scratch;
  Workspace workspace{.size = bound->workspace_bytes()};
  if (workspace.size > 0 && !(scratch = borrow_scratch(parsed, stream, workspace.size)).is_none()) {
    workspace.address =
        reinterpret_cast<void*>(ArrayLibrary::of(scratch)->read(scratch).array.address);
  }
  std::vector<Stream> others = parsed.other_streams(stream);
  bool waits = parsed.has_to_wait();
  if ((waits || !others.empty()) && is_in_graph(parsed.device, stream)) {
    others.clear();  // a graph cannot depend on work outside it
    waits = false;
  }
  {
    const nb::gil_scoped_release unlocked;
    for (const Stream other : others) order_streams(parsed.device, other, stream);
    bound->launch(parsed.call, stream, workspace.address ? &workspace : nullptr);
    for (const Stream other : others) order_streams(parsed.device, stream, other);
    if (waits) wait_for_stream(parsed.device, stream);
  }
  parsed.note_writes();
  raise_warnings();  // of a live check, or of arguments that took another route
}

void launch(ArrayKernel& kernel, const nb::tuple& positional, const nb::dict& named,
            nb::handle tune) {
  ParsedCall parsed(kernel.form(), positional, named);
  launch_parsed(kernel, parsed, tune);
}

/// The usual call of a kernel with `returns`. `passed` has every other argument, and `likes` is
/// from `positions_of_likes`. It returns the new outputs, or none where it has launched nothing.
nb::tuple launch_returning(ArrayKernel& kernel, const nb::tuple& passed, const nb::tuple& likes,
                           nb::handle tune) {
  const std::size_t count = kernel.form().slots.size(), returned = likes.size();
  const auto place = [&](std::size_t output, std::size_t which) {
    return nb::cast<std::size_t>(nb::cast<nb::tuple>(likes[output])[which]);
  };
  const nb::tuple all = new_tuple(count), made = new_tuple(returned);
  for (std::size_t slot = 0, output = 0; slot < count; ++slot) {
    if (output == returned || slot != place(output, 0)) {
      fill_tuple(all, slot, passed[slot - output]);
      continue;
    }
    const nb::handle model = passed[place(output, 1)];
    const ArrayLibrary* library = ArrayLibrary::of(model);
    if (library == nullptr || !library->can_allocate()) return nb::tuple();
    const nb::object array = library->empty_like(model);
    fill_tuple(all, slot, array);
    fill_tuple(made, output++, array);
  }
  ParsedCall parsed(kernel.form(), all, nb::dict());
  for (std::size_t output = 0; output < returned; ++output) parsed.mark_as_new(place(output, 0));
  launch_parsed(kernel, parsed, tune);
  return made;
}

/// A call of a varitune.Kernel outside torch.compile. All but the usual ones go back to Python.
nb::object call(nb::handle self, const nb::tuple& positional, const nb::dict& named) {
  const auto intern = [](const char* name) { return nb::handle(PyUnicode_InternFromString(name)); };
  static const nb::handle core = intern("_core"), tuner = intern("_tuner"),
                          likes = intern("_likes"), apply = intern("_apply"),
                          is_transforming = intern("_is_transforming");
  const Watch watch = watch_of(positional, named);
  if (watch == Watch::more) return self.attr("_call_watched")(positional, named);
  const nb::object held = nb::getattr(self, core), models = nb::getattr(self, likes);
  auto& kernel = nb::cast<ArrayKernel&>(held);
  if (watch == Watch::nothing && models.is_none()) {
    launch(kernel, positional, named, nb::getattr(self, tuner));
    return nb::none();
  }
  const std::size_t returned = models.is_none() ? 0 : nb::cast<nb::tuple>(models).size();
  const bool is_usual = returned > 0 && named.size() == 0 &&
                        positional.size() + returned == kernel.form().slots.size();
  if (watch == Watch::gradients) {
    const nb::object function = is_usual ? nb::getattr(self, apply) : nb::none();
    if (function.is_none() || nb::getattr(self, is_transforming)().is(Py_True))
      return self.attr("_call_watched")(positional, named);
    return function(self, *positional);
  }
  const nb::tuple made = is_usual
                             ? launch_returning(kernel, positional, nb::borrow<nb::tuple>(models),
                                                nb::getattr(self, tuner))
                             : nb::tuple();
  if (made.size() == 0) return self.attr("_run")(self.attr("_name_arguments")(positional, named));
  return made.size() > 1 ? nb::object(made) : nb::borrow(made[0]);
}

std::string choice(ArrayKernel& kernel, const nb::dict& named, bool has_values, nb::handle tune) {
  ParsedCall parsed(kernel.form(), nb::tuple(), named);
  parsed.call.has_values = has_values;
  return dump(bind(kernel, parsed, tune)->choice());
}

bool is_prepared(const ArrayKernel& kernel, const nb::dict& named, bool has_values) {
  ParsedCall parsed(kernel.form(), nb::tuple(), named);
  parsed.call.has_values = has_values;
  raise_warnings();  // of the launches in earlier programs
  return kernel.find(parsed.call) != nullptr;
}

std::vector<std::string> names_where(const ArrayKernel& kernel, bool Slot::*trait) {
  std::vector<std::string> names;
  for (const Slot& slot : kernel.form().slots) {
    if (trait == nullptr || slot.*trait) names.push_back(slot.name);
  }
  return names;
}

nb::dict views_of(const Untuned& untuned) {
  nb::dict all;
  for (const auto& [name, view] : untuned.views)
    all[name.c_str()] = nb::make_tuple(view.extents, view.strides);
  return all;
}

std::uint64_t evaluate_size(const std::string& text, nb::handle values, const std::string& place) {
  return Expression(text, place).evaluate_size({read_values(values, "problem")});
}

}  // namespace

void define_kernel(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Untuned>(module, "Untuned")
      .def("space", [](const Untuned& self,
                       const DraftedSpace::Names& read) { return SpaceHandle{self.bundle(read)}; })
      .def_prop_ro("problem", [](const Untuned& self) { return to_python(self.problem); })
      .def_prop_ro("views", views_of)
      .def_ro("device", &Untuned::device)
      .def_ro("origin", &Untuned::origin)
      .def_prop_ro("free_integers",
                   [](const Untuned& self) { return to_python(self.free_integers); })
      .def_ro("absent", &Untuned::absent)
      .def_ro("has_values", &Untuned::has_values)
      .def_ro("doubt", &Untuned::doubt)
      .def_ro("cache", &Untuned::cache);

  using Content = nb::ndarray<const std::uint8_t, nb::c_contig, nb::device::cpu>;
  nb::class_<ArrayKernel>(module, "Kernel")
      .def("__init__",
           [](ArrayKernel* self, const SpaceHandle& space, const std::vector<Path>& caches,
              const std::string& reference) {
             new (self) ArrayKernel(space.bundle, caches, reference);
           })
      .def("__init__",
           [](ArrayKernel* self, const std::string& keys, const Path& folder,
              const std::vector<Path>& caches, const std::string& reference) {
             new (self) ArrayKernel(DraftedSpace(Json::parse(keys), folder), caches, reference);
           })
      .def("launch", launch, "args"_a, "kwargs"_a, "tune"_a.none())
      .def("launch_returning", launch_returning, "args"_a, "likes"_a, "tune"_a.none())
      .def("choice", choice, "named"_a, "has_values"_a, "tune"_a.none())
      .def("warm_up", warm_up, "ranges"_a, "example"_a.none(), "device"_a.none(),
           "is_deterministic"_a, "tune"_a.none())
      .def("is_prepared", is_prepared)
      .def("offer_to_xla", offer_to_xla)
      .def(
          "set_symbol",
          [](ArrayKernel& self, const std::string& name, const Content& content,
             const std::string& type, const Shape& shape) {
            const auto* start = reinterpret_cast<const std::byte*>(content.data());
            self.set_symbol(name, {start, start + content.size()}, {type, shape});
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("name", [](const ArrayKernel& self) { return self.form().title; })
      .def_prop_ro("is_drafted", &ArrayKernel::is_drafted)
      .def_prop_ro("has_symbols", &ArrayKernel::has_symbols)
      .def_prop_ro("arguments", [](const ArrayKernel& self) { return names_where(self, nullptr); })
      .def_prop_ro("arrays",
                   [](const ArrayKernel& self) { return names_where(self, &Slot::is_array); })
      .def_prop_ro("outputs",
                   [](const ArrayKernel& self) { return names_where(self, &Slot::is_written); })
      .def_prop_ro("inouts",
                   [](const ArrayKernel& self) { return names_where(self, &Slot::is_updated); });
  define_callable(module, nb::cpp_function(call));
  module.def("evaluate_size", evaluate_size);
  module.def("is_name_of_seed", is_name_of_seed);
  module.def(
      "problem_text",
      [](nb::handle problem) { return read_values(problem, "problem").quoted_text(); },
      "problem"_a.none());
  module.def("xla_handler", xla_handler);
}

}  // namespace varitune::python
