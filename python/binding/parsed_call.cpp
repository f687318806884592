#include "parsed_call.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"

namespace varitune::python {

Watch watch_of(const nb::tuple& positional, const nb::dict& named) {
  const ArrayLibrary* recorder = nullptr;
  bool has_gradient = false, has_others = false;
  const auto look_at = [&](nb::handle object) {
    const ArrayLibrary* library = ArrayLibrary::of(object);
    if (library == nullptr) return;
    has_others |= !library->can_record();
    if (!library->can_record()) return;
    recorder = library;
    has_gradient = has_gradient || library->records_gradient_of(object);
  };
  for (std::size_t i = 0, count = positional.size(); i < count; ++i) look_at(positional[i]);
  if (named.size() > 0) {
    for (const auto [name, object] : named) look_at(object);
  }
  if (recorder != nullptr && recorder->is_tracing()) return Watch::more;
  return !has_gradient ? Watch::nothing : has_others ? Watch::more : Watch::gradients;
}

ParsedCall::Spare& ParsedCall::spare() {
  static auto& kept = *new Spare;
  return kept;
}

ParsedCall::~ParsedCall() {
  passed_.clear();
  spare() = {std::move(passed_), std::move(call.given)};
}

ParsedCall::ParsedCall(const CallForm& form, const nb::tuple& positional, const nb::dict& named)
    : call{std::move(spare().given)}, form_(form), passed_(std::move(spare().passed)) {
  passed_.resize(form.slots.size());
  const std::size_t count = positional.size();
  if (count > passed_.size()) refuse(fmt::format("was given {}", count));
  for (std::size_t slot = 0; slot < count; ++slot) passed_[slot].object = positional[slot];
  if (named.size() > 0) take_named(named);
  call.given.resize(passed_.size());
  for (std::size_t slot = 0; slot < passed_.size(); ++slot) {
    if (!passed_[slot].object) refuse(fmt::format("was not given '{}'", form.slots[slot].name));
    call.given[slot] = form.slots[slot].is_array ? read_array(slot) : read_numbers(slot);
  }
  if (library != nullptr) call.determinism = library->determinism();
}

nb::dict ParsedCall::by_name() const {
  nb::dict all;
  for (std::size_t slot = 0; slot < passed_.size(); ++slot)
    all[form_.slots[slot].name.c_str()] = passed_[slot].object;
  return all;
}

Stream ParsedCall::find_stream() const {
  if (device == on_host) return nullptr;
  if (!stream) return first_stream_ ? *first_stream_ : library->current_stream(device);
  const nb::object handle =
      nb::module_::import_("varitune._libraries").attr("stream_handle")(stream);
  return reinterpret_cast<Stream>(nb::cast<std::uintptr_t>(handle));
}

std::vector<Stream> ParsedCall::other_streams(Stream own) const {
  std::vector<Stream> others;
  if (device == on_host) return others;
  for (const Passed& each : passed_) {
    std::optional<Stream> used = each.stream;
    // A caller who states a stream has ordered the work of the libraries that let them do so.
    if (!used && each.library && (stream ? each.library->hides_streams() : each.library != library))
      used = each.library->current_stream(device);
    if (used && *used != own && std::ranges::count(others, *used) == 0) others.push_back(*used);
  }
  return others;
}

bool ParsedCall::has_to_wait() const {
  return device != on_host && !stream && std::ranges::any_of(passed_, [](const Passed& each) {
           return each.library && each.library->hides_streams();
         });
}

void ParsedCall::note_writes() const {
  for (std::size_t slot = 0; slot < passed_.size(); ++slot) {
    const Passed& each = passed_[slot];
    if (each.library && form_.slots[slot].is_written && !each.is_new)
      each.library->note_written(each.object);
  }
}

void ParsedCall::take_named(const nb::dict& named) {
  for (const auto [key, object] : named) {
    const std::string_view name = nb::borrow<nb::str>(key).c_str();
    const std::size_t slot =
        std::ranges::find(form_.slots, name, &Slot::name) - form_.slots.begin();
    if (name == "problem") {
      call.problem = read_values(object, "problem");
    } else if (name == "stream") {
      if (!object.is_none()) stream = object;
    } else if (slot == passed_.size()) {
      refuse(fmt::format("has none named '{}'", name));
    } else if (std::exchange(passed_[slot].object, object)) {
      refuse(fmt::format("was given '{}' twice", name));
    }
  }
}

Given ParsedCall::read_array(std::size_t slot) {
  Passed& passed = passed_[slot];
  if (passed.object.is_none()) return {};
  passed.library = ArrayLibrary::of(passed.object);
  if (passed.library == nullptr) refuse_type(slot, "an array");
  try {
    auto* earlier = std::get_if<Array>(&call.given[slot]);
    LentArray lent =
        passed.library->read(passed.object, earlier ? std::move(earlier->shape) : Shape());
    passed.library->refuse_lazy_view(passed.object, lent.array.type);
    passed.owner = std::move(lent.owner);
    passed.stream = lent.stream;
    if (library == nullptr) {
      library = passed.library;
      device = lent.array.device;
      first_stream_ = lent.stream;
    }
    return std::move(lent.array);
  } catch (const InputError& error) {
    form_.refuse(slot, error.what());
  }
}

Given ParsedCall::read_numbers(std::size_t slot) const {
  const nb::handle object = passed_[slot].object;
  if (std::optional<Value> number = read_number(object)) return std::move(*number);
  if (!nb::isinstance<nb::tuple>(object) && !nb::isinstance<nb::list>(object)) {
    const nb::module_ numbers = nb::module_::import_("numbers");
    if (!nb::isinstance(object, numbers.attr("Complex")) ||
        nb::isinstance(object, numbers.attr("Real")))
      refuse_type(slot, "a number");
    const auto part = [&](const char* name) { return Value(nb::cast<double>(object.attr(name))); };
    return std::vector{part("real"), part("imag")};
  }
  std::vector<Value> lanes;
  for (const nb::handle item : object) {
    const std::optional<Value> lane = read_number(item);
    if (!lane) refuse_type(slot, "numbers alone");
    lanes.push_back(*lane);
  }
  return lanes.size() == 1 ? Given(lanes[0]) : Given(lanes);
}

void ParsedCall::refuse_type(std::size_t slot, std::string_view wanted) const {
  form_.refuse(slot, fmt::format("is a {}, and has to be {}",
                                 nb::inst_name(passed_[slot].object).c_str(), wanted));
}

void ParsedCall::refuse(const std::string& cause) const {
  std::vector<std::string> names;
  std::ranges::transform(form_.slots, std::back_inserter(names), &Slot::name);
  throw InputError(fmt::format("{}: the kernel takes {} ({}), and {}", form_.title,
                               plural(names.size(), "argument"), join(names, ", "), cause));
}

}  // namespace varitune::python
