// The part of Instance that says what buffers hold, and how they are compared.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/support/hash.hpp"
#include "core/support/random.hpp"
#include "core/support/text.hpp"
#include "core/variant/evaluate.hpp"
#include "core/variant/instance.hpp"

namespace varitune {
namespace {

using Kind = spec::Fill::Kind;

std::uint64_t stream_seed(const std::string& argument, std::optional<std::uint64_t> given,
                          std::uint64_t input_seed) {
  const std::uint64_t by_name = std::stoull(Hash().add(argument).hex().substr(0, 16), nullptr, 16);
  return scramble(scramble(given.value_or(by_name) + 1) + input_seed);
}

/// Away from zero and of one sign, so that a dropped term shows and most functions are defined.
/// Signed values then reach clamps, and keep long sums from all being alike. Integers are often
/// indices, so they stay positive.
fill::Uniform default_fill(ElementType type, std::uint64_t seed, bool is_signed) {
  if (type.is_floating()) return {is_signed ? -1.0 : 0.1, 1.0, seed};
  if (type.kind == NumberKind::boolean) return {0, 1, seed};
  return {1, 100, seed};
}

/// Makes the fills of one buffer, having checked that their values fit it.
class FillMaker {
 public:
  FillMaker(const spec::Fill& fill, const Argument& argument, const Scope& scope)
      : fill_(fill), name_(argument.name), buffer_(argument.buffer()), scope_(scope) {}

  Fill constant() const {
    const std::vector<Value> lanes = operands();
    if (lanes.size() == 1) return fill::Constant{checked(lanes[0])};
    if (lanes.size() != buffer_.type.lanes) refuse(plural(lanes.size(), "constant") + " are given");
    return repeated(lanes);
  }

  Fill uniform(std::uint64_t seed) const {
    const Value low = checked(fill_.operands.at(0).evaluate(scope_));
    const Value high = checked(fill_.operands.at(1).evaluate(scope_));
    if (high < low) refuse(fmt::format("the range [{}, {}] is empty", low.text(), high.text()));
    return fill::Uniform{low, high, seed};
  }

  Fill normal(std::uint64_t seed) const {
    const auto number = [&](std::size_t i) {
      const Value value = fill_.operands.at(i).evaluate(scope_);
      return at_place(fill_.place, [&] { return value.as_double(); });
    };
    if (number(1) < 0) refuse("the deviation is negative");
    return fill::Normal{number(0), number(1), seed};
  }

  Fill listed() const {
    const std::vector<Value> values = operands();
    if (values.size() != scalars()) {
      refuse(fmt::format("it takes {}, not {}", plural(scalars(), "value"), values.size()));
    }
    return repeated(values);
  }

  Fill tabulated() const {
    Bytes bytes(buffer_.bytes());
    fill_.operands.at(0).tabulate(scope_, "i", scalars(), [&](std::uint64_t i, const Value& value) {
      encode(value, &bytes[i * buffer_.type.scalar_bytes], i);
    });
    return fill::Literal{std::make_shared<const Bytes>(std::move(bytes))};
  }

  Fill given() const {
    if (fill_.given->size() == buffer_.bytes()) return fill::Literal{fill_.given};
    throw InputError(fmt::format("{}: '{}' was given {} bytes, and has {} as {}", fill_.place,
                                 name_, fill_.given->size(), buffer_.bytes(),
                                 to_string(buffer_.shape)));
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(fmt::format("{}: cannot fill '{}' ({} {}): {}", fill_.place, name_,
                                 buffer_.type.name(), to_string(buffer_.shape), cause));
  }

  std::uint64_t scalars() const { return element_count(buffer_.shape) * buffer_.type.lanes; }

  std::vector<Value> operands() const {
    std::vector<Value> values;
    for (const Expression& operand : fill_.operands) {
      for (Value& value : operand.evaluate_list(scope_)) values.push_back(std::move(value));
    }
    return values;
  }

  void encode(const Value& value, std::byte* to, std::optional<std::uint64_t> index) const {
    try {
      buffer_.type.encode(value, to);
    } catch (const InputError& error) {
      refuse(index ? fmt::format("at index {}, {}", *index, error.what()) : error.what());
    }
  }

  Value checked(const Value& value) const {
    std::array<std::byte, sizeof(std::uint64_t)> unused{};
    encode(value, unused.data(), std::nullopt);
    return value;
  }

  Fill repeated(const std::vector<Value>& values) const {
    Bytes bytes(buffer_.bytes());
    for (std::uint64_t i = 0, count = scalars(); i < count; ++i) {
      encode(values[i % values.size()], &bytes[i * buffer_.type.scalar_bytes], i);
    }
    return fill::Literal{std::make_shared<const Bytes>(std::move(bytes))};
  }

  const spec::Fill& fill_;
  const std::string& name_;
  const arg::Buffer& buffer_;
  const Scope& scope_;
};

/// The fills of the buffers that a problem has, and the formulas for its outputs.
std::vector<const spec::Fill*> used_fills(const Instance& instance) {
  const Space& space = instance.space();
  const std::vector<Argument> arguments = instance.shared_arguments();
  std::vector<const spec::Fill*> fills;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].present) continue;
    if (const auto& fill = space.arguments[i].buffer().fill) fills.push_back(&*fill);
    const auto formula = space.reference.fills.find(arguments[i].name);
    if (formula != space.reference.fills.end()) fills.push_back(&formula->second);
  }
  return fills;
}

}  // namespace

Tolerance default_tolerance(ElementType type) {
  if (type.kind == NumberKind::bfloat) return {1e-3, 4e-2};
  if (type.kind == NumberKind::e4m3) return {0x1p-9, 0x1p-3};  // one unit in the last place
  if (type.kind == NumberKind::e5m2) return {0x1p-16, 0x1p-2};
  if (type.kind != NumberKind::ieee) return {};
  if (type.scalar_bytes == 2) return {1e-3, 1e-2};
  return type.scalar_bytes == 4 ? Tolerance{1e-6, 1e-4} : Tolerance{1e-12, 1e-9};
}

Fill Instance::evaluate(const spec::Fill& fill, std::size_t argument, std::uint64_t seed) const {
  const Scope scope = space().scope(problem_, device_);
  const Argument buffer = evaluate_argument(space(), argument, scope, true);
  const FillMaker make(fill, buffer, scope);
  const std::uint64_t stream = stream_seed(buffer.name, fill.seed, seed);
  switch (fill.kind) {
    case Kind::constant: return make.constant();
    case Kind::uniform: return make.uniform(stream);
    case Kind::normal: return make.normal(stream);
    case Kind::values: return make.listed();
    case Kind::expression: return make.tabulated();
    case Kind::file:
      return fill::File{bundle_->data_file(substitute(fill.file, scope, fill.place))};
    case Kind::given: return make.given();
    case Kind::kernel: break;
  }
  return fill::Kernel{build(fill.kernel, baseline(), stream)};
}

Fill Instance::fill(std::size_t argument, Draw draw) const {
  const spec::Argument& buffer = space().arguments.at(argument);
  if (const auto& given = buffer.buffer().fill) return evaluate(*given, argument, draw.seed);
  return default_fill(shared_arguments()[argument].buffer().type,
                      stream_seed(buffer.name, {}, draw.seed), draw.is_signed);
}

bool Instance::has_second_inputs() const {
  const spec::Reference::Kind reference = space().reference.kind;
  if (reference == spec::Reference::Kind::none || reference == spec::Reference::Kind::files)
    return false;
  const std::vector<Argument> arguments = shared_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].present || arguments[i].has_role(Role::out)) continue;
    const auto& fill = space().arguments[i].buffer().fill;
    if (!fill || fill->kind == Kind::uniform || fill->kind == Kind::normal ||
        fill->kind == Kind::kernel)
      return true;
  }
  return false;
}

std::vector<std::string> Instance::signed_buffers() const {
  std::vector<std::string> names;
  const std::vector<Argument> arguments =
      has_second_inputs() ? shared_arguments() : std::vector<Argument>{};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].present && !arguments[i].has_role(Role::out) &&
        arguments[i].buffer().type.is_floating() && !space().arguments[i].buffer().fill) {
      names.push_back(arguments[i].name);
    }
  }
  return names;
}

bool Instance::has_scaled_tolerance(std::size_t argument) const {
  const spec::Argument& given = space().arguments.at(argument);
  if (space().reference.kind == spec::Reference::Kind::none || !given.is_output() ||
      !given.buffer().compared || given.buffer().tolerance) {
    return false;
  }
  const Argument output = shared_arguments()[argument];
  return output.present && output.buffer().type.is_floating();
}

std::optional<Fill> Instance::expected(std::size_t argument) const {
  const spec::Reference& reference = space().reference;
  const std::string& name = space().arguments.at(argument).name;
  if (const auto file = reference.files.find(name); file != reference.files.end()) {
    const Scope scope = space().scope(problem_, device_);
    return fill::File{bundle_->data_file(substitute(file->second, scope, reference.place))};
  }
  const auto formula = reference.fills.find(name);
  if (formula == reference.fills.end()) return std::nullopt;
  return evaluate(formula->second, argument, 0);
}

Tolerance Instance::tolerance(std::size_t argument) const {
  const auto& given = space().arguments.at(argument).buffer().tolerance;
  if (!given) return default_tolerance(shared_arguments()[argument].buffer().type);
  const Scope scope = space().scope(problem_, device_);
  const auto bound = [&](const Expression& expression) {
    const Value value = expression.evaluate(scope);
    if (!value.is_string() && value.as_double() >= 0 && std::isfinite(value.as_double())) {
      return value.as_double();
    }
    throw InputError(fmt::format("{}: a tolerance is a number of 0 or more, not {}",
                                 expression.place(), value.text()));
  };
  return {bound(given->abs), bound(given->rel)};
}

Shape Instance::compared_shape(
    std::size_t argument, const std::function<std::vector<Value>(std::size_t)>& outputs) const {
  const spec::Argument& buffer = space().arguments.at(argument);
  Scope scope = space().scope(problem_, device_);
  const Shape whole = evaluate_argument(space(), argument, scope, true).buffer().shape;
  scope.lists = [&](std::string_view name) -> std::optional<std::vector<Value>> {
    const auto position = space().find_argument(name);
    if (!position || !space().arguments[*position].as<spec::Buffer>()) return std::nullopt;
    return outputs(*position);
  };
  Shape box = evaluate_shape(buffer.buffer().compare_shape, scope);
  for (std::size_t i = box.size(); i < whole.size(); ++i) box.push_back(whole[i]);
  if (!std::ranges::equal(box, whole, std::less_equal{})) {
    throw InputError(fmt::format("{}: the compared shape {} does not lie within '{}', which is {}",
                                 buffer.place, to_string(box), buffer.name, to_string(whole)));
  }
  return box;
}

std::vector<Program> Instance::setup_programs() const {
  std::vector<Program> programs;
  const auto add = [&](Program program) {
    if (std::ranges::count(programs, program.hash(), &Program::hash) > 0) return;
    programs.push_back(std::move(program));
  };
  for (const spec::Fill* fill : used_fills(*this)) {
    if (fill->kind == Kind::kernel) add(build(fill->kernel, baseline(), 0).program);
  }
  if (auto variant = reference()) add(std::move(variant->program));
  return programs;
}

std::vector<std::string> Instance::data_files() const {
  const Scope scope = space().scope(problem_, device_);
  std::vector<std::string> paths;
  const auto add = [&](const std::string& pattern, const std::string& place) {
    std::string path = substitute(pattern, scope, place);
    if (std::ranges::count(paths, path) == 0) paths.push_back(std::move(path));
  };
  for (const spec::Fill* fill : used_fills(*this)) {
    if (fill->kind == Kind::file) add(fill->file, fill->place);
  }
  for (const Argument& argument : shared_arguments()) {
    const auto file = space().reference.files.find(argument.name);
    if (argument.present && file != space().reference.files.end()) {
      add(file->second, space().reference.place);
    }
  }
  return paths;
}

}  // namespace varitune
