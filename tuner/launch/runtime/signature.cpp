#include "launch/runtime/signature.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/support/match.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

using Kind = KernelArgument::Kind;

/// The arguments that some step passes or clears, whether or not its `when` holds.
std::set<std::size_t> launch_arguments(const Space& space, const Variant& variant) {
  std::set<std::size_t> reached;
  const auto reach = [&](const std::string& name) {
    if (const auto index = space.find_argument(name)) reached.insert(*index);
  };
  for (const spec::Step& step : space.launch.steps) {
    std::ranges::for_each(step.clear, reach);
    if (step.arguments) {
      for (const spec::Operand& operand : *step.arguments) {
        if (operand.type.empty()) reach(operand.name);
      }
    } else if (step.clear.empty()) {
      for (const spec::Argument& argument : space.arguments) {
        if (argument.is_passed_by_default()) reach(argument.name);
      }
    }
  }
  // Where the library builds a struct, it needs the pointers that go into it.
  for (const std::size_t index : std::set(reached)) {
    if (!variant.arguments[index].tuned) continue;
    for (const spec::Operand& field : space.arguments[index].fields()) {
      if (field.type.empty()) reach(field.name);
    }
  }
  // The library makes every tensor map and pointer list, wherever that is passed.
  for (std::size_t index = 0; index < space.arguments.size(); ++index) {
    if (!reached.contains(index) && !space.arguments[index].symbol) continue;
    std::vector<std::size_t> parts{index};
    for (const spec::Operand& field : space.arguments[index].fields()) {
      if (field.type.empty()) parts.push_back(space.find_argument(field.name).value());
    }
    for (const std::size_t part : parts) {
      if (!variant.arguments[part].tuned) continue;
      for (const std::size_t buffer : variant.arguments[part].sources()) reached.insert(buffer);
    }
  }
  return reached;
}

bool comes_from_caller(const Argument& argument) {
  return !argument.symbol && !argument.tuned && !argument.has_role(Role::scratch);
}

/// Addresses and handles also travel as integers.
bool conflicts(Kind expected, Kind given) {
  if (expected == Kind::other || given == Kind::other || expected == given) return false;
  return expected != Kind::pointer || given != Kind::integer;
}

std::string_view describe(Kind kind) {
  constexpr std::array<std::string_view, 4> words{"a value", "an integer", "a floating-point value",
                                                  "a pointer"};
  return words.at(static_cast<std::size_t>(kind));
}

/// The names that expressions read, directly or through defines.
class NamesRead {
 public:
  explicit NamesRead(const Space& space) : space_(space) {}

  bool contains(const std::string& name) const { return names_.contains(name); }

  void add_name(const std::string& name) {
    const auto define = std::ranges::find(space_.defines, name, &spec::Define::name);
    // A define that shares a problem value's name reads that value when it names itself.
    if (define != space_.defines.end() && defines_.insert(name).second) return add(define->value);
    names_.insert(name);
  }
  void add(const Expression& expression) {
    for (const std::string& name : expression.names()) add_name(name);
  }
  void add(const std::optional<Expression>& expression) {
    if (expression) add(*expression);
  }
  void add(const std::string& text) {
    for (const std::string& name : placeholders(text)) add_name(name);
  }
  void add(const spec::Operand& operand) { add(operand.type, operand.value, operand.count); }
  void add(const spec::Step& step) {
    add(step.entry, step.block, step.grid, step.cluster, step.shared_bytes, step.cooperative,
        step.overlap, step.when);
    if (step.arguments) add(*step.arguments);
  }
  template <typename T>
  void add(const std::vector<T>& items) {
    for (const T& item : items) add(item);
  }
  template <typename... Parts>
    requires(sizeof...(Parts) > 1)
  void add(const Parts&... parts) {
    (add(parts), ...);
  }

 private:
  const Space& space_;
  std::set<std::string> names_, defines_;
};

NamesRead names_read_by_launch(const Space& space, const Variant& variant) {
  NamesRead names(space);
  names.add(space.options, space.include_dirs, space.launch.source, space.launch.steps);
  for (const Program::Macro& macro : variant.program.macros) names.add_name(macro.name);
  for (std::size_t i = 0; i < space.arguments.size(); ++i) {
    const spec::Argument& argument = space.arguments[i];
    const bool own = variant.arguments[i].tuned || argument.symbol;  // the library computes it
    names.add(argument.when);
    match(
        argument.kind,
        [&](const spec::Scalar& scalar) {
          own ? names.add(scalar.type, scalar.value) : names.add(scalar.type);
        },
        [&](const spec::Struct& given) {
          if (own) names.add(given.fields);
        },
        [&](const spec::Buffer& buffer) {
          buffer.role == Role::scratch ? names.add(buffer.type, buffer.shape)
                                       : names.add(buffer.type);
        },
        [](const spec::Texture&) {},
        [&](const spec::TensorMap& map) {
          if (!variant.arguments[i].present) return;
          names.add(map.box, map.swizzle,
                    space.arguments[space.find_argument(map.buffer).value()].buffer().shape);
        },
        [](const spec::PointerList&) {});
  }
  for (const spec::Step& step : space.launch.steps) {
    for (const std::string& cleared : step.clear) {
      names.add(space.arguments[space.find_argument(cleared).value()].buffer().shape);
    }
  }
  return names;
}

}  // namespace

Signature::Signature(const Space& space, const Variant& variant) : file_(space.file) {
  for (const std::size_t index : launch_arguments(space, variant)) {
    const Argument& argument = variant.arguments[index];
    if (!comes_from_caller(argument)) continue;
    std::vector<Argument::Pointer> pointers = argument.pointers;
    if (argument.as<arg::Buffer>()) pointers = {{0, index}};
    for (const auto [offset, target] : pointers) {
      const spec::Argument& buffer = space.arguments[target];
      if (!buffer.as<spec::Buffer>() || buffer.has_role(Role::scratch)) continue;
      buffers_.push_back({expected_.size(), offset, target, buffer.name, buffer.is_output(),
                          may_need_alignment(buffer)});
      for (const Expression& extent : buffer.buffer().shape) {
        for (const std::string& name : space.problem_values_read(extent)) {
          if (std::ranges::count(shape_values_, name) == 0) shape_values_.push_back(name);
        }
      }
    }
    expected_.push_back(expect(index, argument));
  }
  for (const FreeScalar& scalar : callers_scalars(space, variant)) {
    if (const auto place = position(scalar.argument)) scalars_.push_back({*place, scalar});
  }
}

std::uint64_t Signature::BufferPlace::address_in(std::span<const KernelArgument> given) const {
  std::uint64_t address = 0;
  std::memcpy(&address, static_cast<const std::byte*>(given[position].data) + offset,
              sizeof address);
  return address;
}

Value Signature::ScalarPlace::value_in(std::span<const KernelArgument> given) const {
  return scalar.type.decode(static_cast<const std::byte*>(given[position].data) + scalar.offset);
}

bool Signature::knows_sizes(const Problem& problem) const {
  return std::ranges::all_of(
      shape_values_, [&](const std::string& name) { return problem.find(name) != nullptr; });
}

LaunchFacts Signature::overlaps(std::span<const KernelArgument> given, Sizes sizes) const {
  const auto span_of = [&](const BufferPlace& buffer) {
    const std::uint64_t address = buffer.address_in(given), bytes = sizes.bytes[buffer.argument];
    return LaunchFacts::Span{buffer.name, address,
                             address == 0  ? 0
                             : sizes.known ? bytes
                                           : std::min<std::uint64_t>(bytes, 1),
                             buffer.is_written};
  };
  LaunchFacts facts;
  for (const BufferPlace& buffer : buffers_) {
    if (!buffer.is_written) continue;
    const LaunchFacts::Span written = span_of(buffer);
    for (const BufferPlace& other : buffers_) {
      if (other.argument != buffer.argument) facts.note_overlap(written, span_of(other));
    }
  }
  return facts;
}

LaunchFacts Signature::facts(std::span<const KernelArgument> given, Sizes sizes) const {
  LaunchFacts facts = overlaps(given, sizes);
  facts.aligned = !misaligned(given);
  for (const ScalarPlace& place : scalars_)
    facts.scalars.set(place.scalar.name, place.value_in(given));
  return facts;
}

bool Signature::meets(const Needs& needs, std::span<const KernelArgument> given,
                      Sizes sizes) const {
  for (const auto& [name, value] : needs.scalars) {
    for (const ScalarPlace& place : scalars_) {
      if (place.scalar.name == name && place.value_in(given) != value) return false;
    }
  }
  const LaunchFacts found = overlaps(given, sizes);
  return !found.overlaps_otherwise && needs.allows_in_place(found.in_place);
}

Signature::Expected Signature::expect(std::size_t index, const Argument& argument) {
  const auto as = [&](std::string type, Kind kind) {
    return Expected{index, argument.name, std::move(type), argument.value.size(), kind};
  };
  return match(
      argument.kind,
      [&](const arg::Scalar& scalar) {
        const ElementType type = scalar.type;
        const bool narrow = type.is_floating() && type.scalar_bytes < sizeof(float);
        const Kind number = type.is_floating() ? Kind::floating : Kind::integer;
        return as(type.name(), type.lanes == 1 && !narrow ? number : Kind::other);
      },
      [&](const arg::Struct&) { return as("a struct", Kind::other); },
      [&](const arg::Buffer&) { return as("a device pointer", Kind::pointer); },
      [&](const arg::Texture& view) {
        return as(view.style.is_surface() ? "a surface object" : "a texture object", Kind::pointer);
      },
      [&](const arg::TensorMap&) { return as("a tensor map", Kind::other); },
      [&](const arg::PointerList&) { return as("a device pointer", Kind::pointer); });
}

std::optional<std::size_t> Signature::position(std::size_t argument) const {
  const auto found = std::ranges::find(expected_, argument, &Expected::argument);
  if (found == expected_.end()) return std::nullopt;
  return found - expected_.begin();
}

std::vector<std::size_t> Signature::arguments() const {
  std::vector<std::size_t> all;
  std::ranges::transform(expected_, std::back_inserter(all), &Expected::argument);
  return all;
}

void Signature::check(std::span<const KernelArgument> given) const {
  if (given.size() != expected_.size()) throw_wrong_count(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].size != expected_[i].size || conflicts(expected_[i].kind, given[i].kind)) {
      throw_wrong_type(i, given[i]);
    }
  }
}

std::optional<std::string_view> Signature::misaligned(std::span<const KernelArgument> given) const {
  check(given);
  for (const BufferPlace& buffer : buffers_) {
    if (buffer.may_need_alignment && buffer.address_in(given) % wide_alignment != 0)
      return buffer.name;
  }
  return std::nullopt;
}

void Signature::throw_wrong_count(std::size_t count) const {
  std::vector<std::string> names;
  names.reserve(expected_.size());
  for (const Expected& expected : expected_) names.push_back(expected.name);
  throw InputError(fmt::format("{}: the launch takes {} ({}), but was given {}", file_,
                               plural(names.size(), "argument"), join(names, ", "), count));
}

void Signature::throw_wrong_type(std::size_t position, const KernelArgument& given) const {
  const Expected& expected = expected_[position];
  throw InputError(
      fmt::format("{}: argument {} of the launch, '{}', is {} of {}, but was given {} of {}", file_,
                  position + 1, expected.name, expected.type, plural(expected.size, "byte"),
                  describe(given.kind), plural(given.size, "byte")));
}

std::vector<std::string> launch_values(const Space& space, const Variant& variant) {
  const NamesRead names = names_read_by_launch(space, variant);
  std::vector<std::string> read;
  for (const auto& [name, value] : space.problems.front()) {
    if (names.contains(name)) read.push_back(name);
  }
  return read;
}

void require_launch_values(const Space& space, const Variant& variant, const Problem& given) {
  std::vector<std::string> missing = launch_values(space, variant);
  std::erase_if(missing, [&](const std::string& name) { return given.find(name) != nullptr; });
  if (missing.empty()) return;
  throw InputError(fmt::format("{}: the launch needs {}, which the problem {{{}}} leaves out",
                               space.file, join(missing, " and "), given.text()));
}

}  // namespace varitune
