// All that may hold a launch: the kernel's own, the reference, and fills.
#include <fmt/format.h>

#include <algorithm>

#include "core/space/limits.hpp"
#include "core/space/reading/parts.hpp"

namespace varitune::reading {
namespace {

std::vector<std::string> read_cleared(const Field& list, Purpose purpose, const Space& space) {
  std::vector<std::string> cleared;
  for (const Field& field : list.one_or_more(limits::entries)) {
    const spec::Argument& buffer = space.arguments[find_argument(field, field.string(), space)];
    if (!buffer.as<spec::Buffer>() || buffer.symbol) {
      field.fail(fmt::format("only buffers can be cleared, and '{}' is not one", buffer.name));
    }
    if (buffer.has_role(Role::in) && purpose != Purpose::generator) {
      field.fail(fmt::format("'{}' has the role 'in', so it cannot be cleared", buffer.name));
    }
    cleared.push_back(buffer.name);
  }
  return cleared;
}

spec::Step read_step(const Field& field, Purpose purpose, const Names& names, const Space& space) {
  field.allow(keys_of_any({"step", "clear"}));
  spec::Step step{.place = field.place(), .when = names.optional(field, "when")};
  if (const auto clear = field.find("clear")) {
    for (const Field& member : field.members()) {
      if (member.key() == "clear" || member.key() == "when") continue;
      member.fail("a step with 'clear' launches nothing: make it a step of its own");
    }
    step.clear = read_cleared(*clear, purpose, space);
    return step;
  }
  const std::optional<Field> entry = field.find("entry");
  if (!entry && space.entry.empty()) field.fail("'entry' is missing, both here and in 'kernel'");
  step.entry = entry ? names.word(*entry) : space.entry;
  step.block = names.expressions(field.at("block"), 3);
  step.grid = names.with({"kernel.blocks_per_sm"}).expressions(field.at("grid"), 3);
  if (const auto cluster = field.find("cluster")) step.cluster = names.expressions(*cluster, 3);
  step.shared_bytes = names.optional(field, "shared_bytes");
  step.cooperative = names.optional(field, "cooperative");
  step.overlap = names.optional(field, "overlap");
  if (const auto arguments = field.find("arguments")) {
    const bool generator = purpose == Purpose::generator;
    step.arguments =
        read_operands(*arguments, generator ? names.with({"seed"}) : names, space, generator);
  }
  return step;
}

const spec::Argument& find_output(const Field& member, const Space& space) {
  const spec::Argument& buffer = space.arguments[find_argument(member, member.key(), space)];
  if (!buffer.is_output()) {
    member.fail(fmt::format("'{}' is not an 'out' or 'inout' buffer", buffer.name));
  }
  return buffer;
}

Values read_trusted(const Field& field, const Space& space) {
  std::vector<std::string> known;
  known.reserve(space.parameters.size());
  for (const spec::Parameter& parameter : space.parameters) known.push_back(parameter.name);
  Values values;
  for (const Field& member : field.members()) {
    const auto found = std::find(known.begin(), known.end(), member.key());
    if (found == known.end()) member.fail(unknown("parameter", member.key(), known));
    const spec::Parameter& parameter = space.parameters[found - known.begin()];
    values.set(member.key(), read_parameter_value(member, parameter, space));
  }
  return values;
}

void read_expected(const Field& field, const Names& names, const Space& space,
                   spec::Reference& reference) {
  field.allow(keys_of("expected"));
  if (const auto files = field.find("files")) {
    const Names allowed = names.untuned("all variants are checked alike");
    for (const Field& member : files->members()) {
      reference.files[find_output(member, space).name] = allowed.word(member);
    }
  }
  if (const auto fills = field.find("fills")) {
    for (const Field& member : fills->members()) {
      const std::string& name = find_output(member, space).name;
      if (reference.files.contains(name)) member.fail(fmt::format("'{}' has a file too", name));
      if (member.find("kernel")) member.fail("to compute outputs, make the reference a launch");
      reference.fills[name] = read_fill(member, names, space);
    }
  }
  for (const spec::Argument& buffer : space.arguments) {
    if (!buffer.is_output() || !buffer.buffer().compared) continue;
    if (reference.files.contains(buffer.name) || reference.fills.contains(buffer.name)) continue;
    field.fail(fmt::format(R"(nothing is given for '{}'; "compare": "none" leaves it unchecked)",
                           buffer.name));
  }
}

/// The one member that says what kind of fill it is.
Field fill_content(const Field& field) {
  field.allow(keys_of("fill"));
  std::vector<Field> members = field.members();
  std::erase_if(members, [](const Field& member) {
    return member.key() == "seed" || member.key() == "sample";
  });
  if (members.size() != 1) {
    field.fail(
        "a fill has exactly one of constant, uniform, normal, values, expression, file and "
        "kernel");
  }
  return members[0];
}

}  // namespace

spec::Pipeline read_pipeline(const Field& field, Purpose purpose, const Names& names,
                             const Space& space) {
  std::optional<std::string> source;
  const auto read_source = [&](const Field& object) {
    const std::optional<Field> given = object.find("source");
    if (!given) return;
    if (purpose == Purpose::launch) given->fail("the launch's source is 'kernel.source'");
    if (source && *source != given->string()) {
      given->fail(fmt::format("all steps share one source, which is '{}' already", *source));
    }
    source = names.word(*given);
  };
  if (field.is_object()) field.allow(keys_of_any({"step", "clear", "steps"}));
  const std::optional<Field> steps = field.is_object() ? field.find("steps") : std::nullopt;
  if (steps) {
    field.allow(keys_of("steps"));
    read_source(field);
  }
  spec::Pipeline pipeline;
  for (const Field& step : steps.value_or(field).one_or_more(limits::entries)) {
    pipeline.steps.push_back(read_step(step, purpose, names, space));
    read_source(step);
  }
  pipeline.source = source.value_or(space.launch.source);
  return pipeline;
}

spec::Fill read_fill(const Field& field, const Names& names, const Space& space) {
  using Kind = spec::Fill::Kind;
  const Field content = fill_content(field);
  const Keys& kinds = keys_of("fill");  // in the order of Kind
  const auto kind = std::find(kinds.begin(), kinds.end(), content.key()) - kinds.begin();
  spec::Fill fill{.kind = static_cast<Kind>(kind), .place = field.place()};
  if (const auto seed = field.find("seed")) fill.seed = constant_size(*seed);
  if (const auto sample = field.find("sample");
      sample && sample->boolean() && fill.kind != Kind::file)
    sample->fail("only a file can be a sample");
  const Names allowed = names.untuned("all variants get the same data");
  switch (fill.kind) {
    case Kind::uniform:
    case Kind::normal:
      if (!content.is_list() || content.elements().size() != 2) {
        content.expected(fill.kind == Kind::uniform ? "[low, high]" : "[mean, deviation]");
      }
      [[fallthrough]];
    case Kind::constant:
    case Kind::values: fill.operands = allowed.expressions(content, SIZE_MAX); break;
    case Kind::expression: fill.operands = {allowed.with({"i"}).expression(content)}; break;
    case Kind::file: fill.file = allowed.word(content); break;
    case Kind::kernel:
      fill.kernel = read_pipeline(content, Purpose::generator, names, space);
      break;
    case Kind::given: break;
  }
  return fill;
}

spec::Reference read_reference(const Field& field, const Names& names, const Space& space) {
  using Kind = spec::Reference::Kind;
  spec::Reference reference{.place = field.place()};
  if (!field.is_object() && !field.is_list()) {
    if (field.is_string() && field.string() == "none") return reference;
    field.expected(R"(a launch, {"parameters": ...}, {"files": ...} or "none")");
  }
  if (field.is_object()) field.allow(keys_of_any({"step", "steps", "trusted", "expected"}));
  if (field.is_object() && field.find("parameters")) {
    field.allow(keys_of("trusted"));
    reference.kind = Kind::parameters;
    reference.parameters = read_trusted(field.at("parameters"), space);
  } else if (field.is_object() && (field.find("files") || field.find("fills"))) {
    reference.kind = Kind::files;
    read_expected(field, names, space, reference);
  } else {
    reference.kind = Kind::launch;
    reference.launch = read_pipeline(field, Purpose::reference, names, space);
  }
  return reference;
}

}  // namespace varitune::reading
