#include "caller_data.hpp"

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <algorithm>

#include "array_reader.hpp"
#include "core/support/text.hpp"
#include "core/variant/evaluate.hpp"
#include "tools/arrays/checks.hpp"
#include "tools/arrays/inference.hpp"
#include "tools/arrays/streams.hpp"

namespace varitune::python {
namespace {

std::shared_ptr<const Bytes> copy_content(nb::handle bytes) {
  const auto content =
      nb::cast<nb::ndarray<const std::uint8_t, nb::c_contig, nb::device::cpu>>(bytes);
  const auto* start = reinterpret_cast<const std::byte*>(content.data());
  const nb::gil_scoped_release unlocked;
  return std::make_shared<const Bytes>(start, start + content.size());
}

void check_shape(const Instance& instance, const std::string& output, const Shape& shape) {
  const arg::Buffer buffer =
      instance.shared_arguments()[instance.space().find_argument(output).value()].buffer();
  const Shape needed = scalar_shape(buffer.type, buffer.shape);
  if (is_regrouping(shape, needed)) return;
  throw InputError(
      fmt::format("{}: '{}' has the size {}, and the reference gives the shape {} for it",
                  instance.space().name, output, to_string(needed), to_string(shape)));
}

/// For a call of the reference that the caller never asked for, and so must not get the error of.
template <typename Call>
auto or_throw_error(const Call& call) {
  try {
    return call();
  } catch (const nb::python_error& error) {
    const nb::gil_scoped_acquire locked;
    if (!error.matches(PyExc_Exception)) throw;
    throw Error("the reference does not take this size");
  }
}

/// The inputs as a call, in which each is one slot.
std::pair<CallForm, Call> as_call(const Space& space, const nb::dict& inputs) {
  CallForm form{space.name};
  Call call;
  const std::vector<std::string> known = input_names(space);
  for (const auto [key, object] : inputs) {
    const std::string name = nb::str(key).c_str();
    if (std::ranges::count(known, name) == 0) {
      throw InputError(fmt::format("{}: `inputs` has '{}', and the space's input buffers are: {}",
                                   space.name, name, known.empty() ? "none" : join(known, ", ")));
    }
    form.slots.push_back({name, true, space.find_argument(name).value()});
    try {
      const ArrayLibrary* library = ArrayLibrary::of(object);
      if (library == nullptr) throw InputError("has to be an array");
      call.given.emplace_back(library->read(object).array);
    } catch (const InputError& error) {
      form.refuse(form.slots.size() - 1, error.what());
    }
  }
  return {std::move(form), std::move(call)};
}

}  // namespace

std::vector<std::string> input_names(const Space& space) {
  std::vector<std::string> names;
  for (const spec::Argument& argument : space.arguments) {
    if (argument.has_role(Role::in) || argument.has_role(Role::inout))
      names.push_back(argument.name);
  }
  return names;
}

CallerData::CallerData(const SpaceHandle& space, nb::object data, TuneOptions& options)
    : data_(std::move(data)), host_{.origin = nb::cast<std::string>(data_.attr("origin"))} {
  take_inputs(space, options);
  device_ = options.device;
  for (const auto [name, bytes] : nb::cast<nb::dict>(data_.attr("symbols")))
    host_.inputs[nb::cast<std::string>(name)] = copy_content(bytes);
  if (!data_.attr("reference").is_none()) {
    host_.reference = [this](const auto& instance, const auto& inputs) {
      return expected(instance, inputs, std::nullopt);
    };
    host_.reference_nearby = [this](const auto& instance, const auto& inputs, bool on_cpu) {
      return or_throw_error([&] { return expected(instance, inputs, on_cpu); });
    };
    host_.reference_in_place = [this](const auto& instance, const auto& inputs,
                                      const auto& firsts) {
      return or_throw_error([&] { return expected_in_place(instance, inputs, firsts); });
    };
  }
  if (nb::len(nb::object(data_.attr("rivals"))) > 0) {
    host_.rivals = [this](const auto& instance, const auto& inputs) {
      return rivals(instance, inputs);
    };
  }
}

void CallerData::take_inputs(const SpaceHandle& space, TuneOptions& options) {
  auto [form, call] = as_call(space.bundle->space, nb::cast<nb::dict>(data_.attr("inputs")));
  if (form.slots.empty()) return;
  std::vector<Problem> problems;
  for (const Problem& stated :
       options.problems.empty() ? std::vector<Problem>(1) : options.problems) {
    call.problem = stated;
    const Problem inferred = infer_problem(space.bundle->space, form, call);
    // What the inputs leave open takes each of the space's own values.
    for (Problem problem :
         options.problems.empty() ? space.bundle->space.problems : std::vector{stated}) {
      for (const auto& [name, value] : inferred) problem.set(name, value);
      if (std::ranges::count(problems, problem) > 0) continue;
      check_call({space.bundle, space.bundle->space.complete(problem), {}}, form, call);
      problems.push_back(std::move(problem));
    }
  }
  options.problems = std::move(problems);
  for (std::size_t slot = 0; slot < form.slots.size(); ++slot) {
    const std::string& name = form.slots[slot].name;
    lent_[name] = call.array(slot)->address;
    shapes_[name] = scalar_shape(call.array(slot)->type, call.array(slot)->shape);
    const int device = call.array(slot)->device;
    if (options.device.empty() && device != on_host) options.device = std::to_string(device);
  }
}

void CallerData::copy_inputs() {
  for (const auto& [name, address] : lent_)
    host_.inputs[name] = copy_content(data_.attr("input_bytes")(name));
}

/// The arguments of Data's methods: the problem, its numbers, and a tuple for each buffer.
nb::tuple CallerData::describe(const Instance& instance, const HostData::Inputs& inputs,
                               const Firsts& firsts) const {
  const Space& space = instance.space();
  const Scope scope = space.scope(instance.problem(), instance.device(), instance.baseline());
  const std::vector<Argument> arguments = instance.shared_arguments();
  nb::dict numbers;
  nb::list buffers;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = arguments[i].name;
    if (const auto* scalar = space.arguments[i].as<spec::Scalar>()) {
      nb::list lanes;
      for (const Expression& each : scalar->value) {
        for (const Value& lane : each.evaluate_list(scope)) lanes.append(to_python(lane));
      }
      numbers[name.c_str()] =
          lanes.size() == 1 ? nb::object(lanes[0]) : nb::object(nb::tuple(lanes));
    }
    if (!arguments[i].present) continue;
    const arg::Buffer& buffer = arguments[i].buffer();
    nb::object content = nb::none();
    const auto first = firsts.contains(name) ? std::optional(firsts.at(name)) : std::nullopt;
    if (buffer.role != Role::out && !first) {
      // It is lent for the call, which copies what it keeps.
      const Bytes& bytes = *inputs.at(name);
      static char nothing = 0;
      char* start =
          bytes.empty() ? &nothing : const_cast<char*>(reinterpret_cast<const char*>(bytes.data()));
      content = nb::steal(PyMemoryView_FromMemory(start, std::ssize(bytes), PyBUF_READ));
    }
    const Shape shape = scalar_shape(buffer.type, buffer.shape);
    const bool has_own_shape = shapes_.contains(name) && is_regrouping(shapes_.at(name), shape);
    const bool is_own =
        first || (host_.inputs.contains(name) && host_.inputs.at(name) == inputs.at(name));
    buffers.append(nb::make_tuple(name, buffer.type.scalar().name(), shape, content,
                                  buffer.role != Role::in && space.arguments[i].buffer().compared,
                                  has_own_shape, has_own_shape && is_own, first));
  }
  return nb::make_tuple(to_python(instance.problem()), numbers, buffers);
}

GivenData::Contents CallerData::expected(const Instance& instance, const HostData::Inputs& inputs,
                                         std::optional<bool> nearby_on_cpu) const {
  const nb::gil_scoped_acquire locked;
  GivenData::Contents contents;
  const nb::tuple described = describe(instance, inputs);
  const nb::object outputs = nearby_on_cpu
                                 ? data_.attr("expected_nearby")(*nearby_on_cpu, *described)
                                 : data_.attr("expected")(false, *described);
  for (const auto [key, output] : nb::borrow<nb::dict>(outputs)) {
    const auto name = nb::cast<std::string>(key);
    check_shape(instance, name, nb::cast<Shape>(output[0]));
    contents[name] = copy_content(output[1]);
  }
  return contents;
}

std::map<std::string, HostData::Returned> CallerData::expected_in_place(
    const Instance& instance, const HostData::Inputs& inputs, const Firsts& firsts) const {
  const nb::gil_scoped_acquire locked;
  const nb::object outputs = data_.attr("expected_in_place")(*describe(instance, inputs, firsts));
  const std::shared_ptr<void> owner(outputs.inc_ref().ptr(), [](PyObject* held) {
    const nb::gil_scoped_acquire again;
    Py_DecRef(held);
  });
  std::map<std::string, HostData::Returned> returned;
  for (const auto [key, output] : nb::borrow<nb::dict>(outputs)) {
    const auto name = nb::cast<std::string>(key);
    check_shape(instance, name, nb::cast<Shape>(output[0]));
    const nb::object bytes = output[1];
    const ArrayLibrary& library = *ArrayLibrary::of(bytes);
    const Array array = library.read(bytes).array;
    if (array.device != on_host) {
      if (std::to_string(array.device) != device_)
        throw Error("the reference's output is on another GPU");
      wait_for_stream(array.device, library.current_stream(array.device));
    }
    returned[name] = {array.address, array.device == on_host, owner};
  }
  return returned;
}

std::vector<RivalCall> CallerData::rivals(const Instance& instance,
                                          const HostData::Inputs& inputs) {
  const nb::gil_scoped_acquire locked;
  rivals_ = nb::cast<nb::dict>(data_.attr("rival_calls")(*describe(instance, inputs)));
  std::vector<RivalCall> calls;
  for (const auto [name, function] : rivals_) {
    const auto call = [this, function = function](void* stream) {
      const nb::gil_scoped_acquire again;
      // A failure in a graph's capture only leads to another way of timing, but Ctrl-C has to end
      // it.
      if (interrupt_) std::rethrow_exception(std::exchange(interrupt_, nullptr));
      try {
        function(reinterpret_cast<std::uintptr_t>(stream));
      } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_Exception)) interrupt_ = std::current_exception();
        throw;
      }
    };
    calls.push_back({nb::str(name).c_str(), call});
  }
  return calls;
}

}  // namespace varitune::python
