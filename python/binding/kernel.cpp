#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <algorithm>

#include "array_reader.hpp"
#include "core/support/text.hpp"
#include "launch/runtime/context.hpp"
#include "tools/arrays/array_kernel.hpp"
#include "tools/library/asked_device.hpp"

namespace varitune::python {
namespace {

/// A call's Python objects, and what the library makes of them.
class ParsedCall {
 public:
  ParsedCall(const CallForm& form, const nb::tuple& positional, const nb::dict& named)
      : form_(form), objects_(form.slots.size()) {
    if (positional.size() > objects_.size()) refuse(fmt::format("was given {}", positional.size()));
    for (std::size_t slot = 0; slot < positional.size(); ++slot) objects_[slot] = positional[slot];
    if (named.size() > 0) take_named(named);
    call.given.reserve(objects_.size());
    for (std::size_t slot = 0; slot < objects_.size(); ++slot) {
      if (!objects_[slot]) refuse(fmt::format("was not given '{}'", form.slots[slot].name));
      call.given.push_back(form.slots[slot].is_array ? read_array(slot) : read_numbers(slot));
    }
  }

  nb::dict by_name() const {
    nb::dict all;
    for (std::size_t i = 0; i < objects_.size(); ++i)
      all[form_.slots[i].name.c_str()] = objects_[i];
    return all;
  }

  /// The stated one, or else the current one of the first array's library.
  Stream find_stream() const {
    if (device == on_host) return nullptr;
    if (!stream) return library->current_stream(device);
    const nb::object handle =
        nb::module_::import_("varitune._libraries").attr("stream_handle")(stream);
    return reinterpret_cast<Stream>(nb::cast<std::uintptr_t>(handle));
  }

  Call call;
  const ArrayLibrary* library = nullptr;  // of the first array
  int device = on_host;
  nb::handle stream;

 private:
  void take_named(const nb::dict& named) {
    for (const auto [key, object] : named) {
      const std::string name = nb::str(key).c_str();
      const std::size_t slot =
          std::ranges::find(form_.slots, name, &Slot::name) - form_.slots.begin();
      if (name == "problem") {
        call.problem = read_values(object, "problem");
      } else if (name == "stream") {
        if (!object.is_none()) stream = object;
      } else if (slot == objects_.size()) {
        refuse(fmt::format("has none named '{}'", name));
      } else if (std::exchange(objects_[slot], object)) {
        refuse(fmt::format("was given '{}' twice", name));
      }
    }
  }

  Given read_array(std::size_t slot) {
    if (objects_[slot].is_none()) return {};
    const ArrayLibrary* own = ArrayLibrary::of(objects_[slot]);
    if (own == nullptr) refuse_type(slot, "an array");
    try {
      Array array = own->read(objects_[slot]);
      if (library == nullptr) std::tie(library, device) = std::pair(own, array.device);
      return array;
    } catch (const InputError& error) {
      form_.refuse(slot, error.what());
    }
  }

  Given read_numbers(std::size_t slot) const {
    const nb::handle object = objects_[slot];
    if (std::optional<Value> number = read_number(object)) return std::move(*number);
    if (!nb::isinstance<nb::tuple>(object) && !nb::isinstance<nb::list>(object)) {
      refuse_type(slot, "a number");
    }
    std::vector<Value> lanes;
    for (const nb::handle item : object) {
      const std::optional<Value> lane = read_number(item);
      if (!lane) refuse_type(slot, "numbers alone");
      lanes.push_back(*lane);
    }
    return lanes.size() == 1 ? Given(lanes[0]) : Given(lanes);
  }

  [[noreturn]] void refuse_type(std::size_t slot, std::string_view wanted) const {
    form_.refuse(slot, fmt::format("is a {}, and has to be {}",
                                   nb::inst_name(objects_[slot]).c_str(), wanted));
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    std::vector<std::string> names;
    std::ranges::transform(form_.slots, std::back_inserter(names), &Slot::name);
    throw InputError(fmt::format("{}: the kernel takes {} ({}), and {}", form_.title,
                                 plural(names.size(), "argument"), join(names, ", "), cause));
  }

  const CallForm& form_;
  std::vector<nb::handle> objects_;
};

void refuse_tuning_in_graph(const ArrayKernel& kernel, int device, Stream stream) {
  if (device == on_host) return;
  const UseContext use(ContextRef::primary(device));
  if (!is_capturing(stream)) return;
  throw InputError(kernel.form().title +
                   ": it cannot be tuned while a CUDA graph is captured. Call it once before that");
}

/// `tune` is None, or takes an Untuned and the arguments by name.
std::shared_ptr<const BoundLaunch> bind(ArrayKernel& kernel, const ParsedCall& parsed,
                                        nb::handle tune) {
  if (auto known = kernel.find(parsed.call)) return known;
  const Autotuning autotuning{
      .tune =
          [&](const Untuned& untuned) {
            const nb::gil_scoped_acquire locked;
            refuse_tuning_in_graph(kernel, untuned.device, parsed.find_stream());
            if (parsed.stream) {  // the inputs are about to be read on the library's own stream
              const UseContext use(ContextRef::primary(untuned.device));
              cuda::check(cuda::driver().cuStreamSynchronize(parsed.find_stream()),
                          "waiting for the stream");
            }
            tune(nb::cast(untuned, nb::rv_policy::copy), parsed.by_name());
          },
      .meanwhile =
          [] {
            const nb::gil_scoped_acquire locked;
            if (PyErr_CheckSignals() != 0) throw nb::python_error();
          }};
  const bool may_tune = !tune.is_none();
  std::shared_ptr<const BoundLaunch> bound;
  {
    const nb::gil_scoped_release unlocked;
    bound = kernel.bind(parsed.call, may_tune ? &autotuning : nullptr);
  }
  raise_warnings();
  return bound;
}

void launch(ArrayKernel& kernel, const nb::tuple& positional, const nb::dict& named,
            nb::handle tune) {
  const ParsedCall parsed(kernel.form(), positional, named);
  const std::shared_ptr<const BoundLaunch> bound = bind(kernel, parsed, tune);
  const Stream stream = parsed.find_stream();
  // Its allocator may have the memory back at once, since it too works in the stream's order.
  nb::object scratch;
  Workspace workspace{.size = bound->workspace_bytes()};
  if (workspace.size > 0) {
    scratch = parsed.library->described().attr("scratch")(
        workspace.size, parsed.device,
        parsed.stream ? nb::cast(reinterpret_cast<std::uintptr_t>(stream)) : nb::none());
    if (!scratch.is_none()) {
      workspace.address = reinterpret_cast<void*>(ArrayLibrary::of(scratch)->read(scratch).address);
    }
  }
  const nb::gil_scoped_release unlocked;
  bound->launch(parsed.call, stream, workspace.address ? &workspace : nullptr);
}

std::string choice(ArrayKernel& kernel, const nb::tuple& positional, const nb::dict& named,
                   nb::handle tune) {
  return dump(bind(kernel, ParsedCall(kernel.form(), positional, named), tune)->choice());
}

std::vector<std::string> names_where(const ArrayKernel& kernel, bool only_written) {
  std::vector<std::string> names;
  for (const Slot& slot : kernel.form().slots) {
    if (slot.is_written || !only_written) names.push_back(slot.name);
  }
  return names;
}

}  // namespace

void define_kernel(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Untuned>(module, "Untuned")
      .def("space", [](const Untuned& self,
                       const DraftedSpace::Names& read) { return SpaceHandle{self.bundle(read)}; })
      .def_prop_ro("problem", [](const Untuned& self) { return to_python(self.problem); })
      .def_ro("device", &Untuned::device)
      .def_ro("origin", &Untuned::origin);

  using Content = nb::ndarray<const std::uint8_t, nb::c_contig, nb::device::cpu>;
  nb::class_<ArrayKernel>(module, "Kernel")
      .def("__init__",
           [](ArrayKernel* self, const SpaceHandle& space, const Path& cache_dir,
              const std::string& reference) {
             new (self) ArrayKernel(space.bundle, cache_dir, reference);
           })
      .def("__init__",
           [](ArrayKernel* self, const std::string& keys, const Path& cache_dir,
              const std::string& reference) {
             new (self) ArrayKernel(DraftedSpace(Json::parse(keys)), cache_dir, reference);
           })
      .def("launch", launch, "args"_a, "kwargs"_a, "tune"_a.none())
      .def("choice", choice, "args"_a, "kwargs"_a, "tune"_a.none())
      .def(
          "set_symbol",
          [](ArrayKernel& self, const std::string& name, const Content& content) {
            const auto* start = reinterpret_cast<const std::byte*>(content.data());
            self.set_symbol(name, {start, start + content.size()});
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("name", [](const ArrayKernel& self) { return self.form().title; })
      .def_prop_ro("is_drafted", &ArrayKernel::is_drafted)
      .def_prop_ro("arguments", [](const ArrayKernel& self) { return names_where(self, false); })
      .def_prop_ro("outputs", [](const ArrayKernel& self) { return names_where(self, true); });
}

}  // namespace varitune::python
