#include "tools/draft/draft_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"
#include "tools/draft/guesses.hpp"

namespace varitune {
namespace {

bool is_integer_type(const std::string& type) {
  return type.find("int") != std::string::npos && type.find('x') == std::string::npos;
}

/// "n" for "n * 4" bytes of floats.
std::string element_count_of(const std::string& bytes, std::size_t size) {
  const std::string factor = std::to_string(size);
  if (size == 1) return bytes;
  if (bytes.find_first_of("+-</%") == std::string::npos) {
    if (bytes.ends_with(" * " + factor)) return bytes.substr(0, bytes.size() - factor.size() - 3);
    if (bytes.starts_with(factor + " * ")) return bytes.substr(factor.size() + 3);
  }
  return as_factor(bytes) + " // " + factor;
}

const char* role_of(const KernelCode& code, const std::string& name, bool is_const, bool is_sized) {
  const KernelCode::Access access = code.access(name);
  if (is_const || access == KernelCode::Access::reads) return "in";
  const bool is_plain = access == KernelCode::Access::writes || !code.reads(name);
  return (guess::is_output(name) && (is_plain || !is_sized)) ? "out" : "inout";
}

}  // namespace

struct DraftArguments::Source {
  const ProposedKernel& kernel;
  LaunchReader& reader;
  bool is_2d;

  std::string element_type(const std::string& type) const {
    return element_type_name(kernel.interface, type);
  }
};

std::vector<std::string> DraftArguments::add(const ProposedKernel& kernel, LaunchReader& reader,
                                             bool is_2d) {
  const Source source{kernel, reader, is_2d};
  const std::vector<ParameterType> types = kernel.parameter_types();
  std::vector<std::string> kinds, passed;
  kinds.reserve(types.size());
  for (const ParameterType& type : types)
    kinds.push_back(type.base + std::string(type.pointers, '*'));
  if (kinds == first_types_) passed = first_names_;

  // Sizes come first, since the shapes of buffers may be guessed from them.
  for (std::size_t i = passed.size(); i < types.size(); ++i) {
    if (types[i].pointers > 0) reader.buffer_bytes(i);
  }
  for (std::size_t i = passed.size(); i < types.size(); ++i) {
    const std::string name = kernel.parameter_name(i);
    if (types[i].pointers > 0 || !is_integer_type(source.element_type(types[i].base))) continue;
    const Value value = Value::parse(reader.scalar(i).value_or("1024"));
    if (value.is_integer() && guess::is_problem_size(name) && !proposal_.sizes.find(name))
      proposal_.sizes.set(name, value);
  }
  for (std::size_t i = passed.size(); i < types.size(); ++i) {
    passed.push_back(kernel.parameter_name(i));
    if (std::ranges::count(names_, passed.back()) == 0) add_parameter(source, i, types[i]);
  }
  for (const Variable& constant : kernel.interface.constants) {
    if (kernel.code.reads(unqualified(constant.name))) add_symbol(kernel.interface, constant);
  }
  if (first_types_.empty()) std::tie(first_types_, first_names_) = std::pair(kinds, passed);
  return passed;
}

const std::vector<std::string>& DraftArguments::guessed_shape(const ProposedKernel& kernel,
                                                              bool is_2d) {
  if (!shape_.empty()) return shape_;
  Values& sizes = proposal_.sizes;
  std::string width, height;
  for (const auto& [name, value] : sizes) {
    if (guess::is_width(name)) width = name;
    if (guess::is_height(name)) height = name;
  }
  if (width.empty()) width = sizes.empty() ? "n" : sizes.begin()->first;
  if (height.empty() && is_2d) height = width;
  const bool is_guess = kernel.sites.empty() || sizes.empty();
  if (height.empty() && sizes.size() <= 1 && is_guess) sizes.set(width, 1 << 20);
  if (!sizes.find(width)) sizes.set(width, 1024);
  shape_ = height.empty() ? std::vector{width} : std::vector{height, width};
  return shape_;
}

void DraftArguments::append(Json argument, const std::string& todo) {
  if (!todo.empty()) notes_[fmt::format("arguments[{}]", list_.size())] = "TODO: " + todo;
  list_.push_back(std::move(argument));
}

void DraftArguments::add_parameter(const Source& source, std::size_t position,
                                   const ParameterType& type) {
  const ProposedKernel& kernel = source.kernel;
  const std::string name = kernel.parameter_name(position);
  const std::vector<Variable>& declared = kernel.signature.parameters;
  const std::string spelt = position < declared.size() ? declared[position].type : type.base;
  const auto fields =
      kernel.interface.structs.find(kernel.interface.structs.contains(spelt) ? spelt : type.base);
  if (type.pointers == 2 && !source.element_type(type.base).empty()) {
    for (const char* suffix : {"_0", "_1"})
      add_buffer(source, name + suffix, {"", type.base, 1, type.is_const}, std::nullopt);
    append({{"name", name}, {"pointers", Json::array({name + "_0", name + "_1"})}},
           "as many buffers as the kernel reads");
  } else if (type.pointers > 0) {
    return add_buffer(source, name, type, source.reader.buffer_bytes(position));
  } else if (is_among(spelt, "cudaTextureObject_t cudaSurfaceObject_t CUtensorMap")) {
    add_view(source, name, spelt);
  } else if (fields != kernel.interface.structs.end() && fields->second.empty()) {
    append({{"name", name}, {"type", "uint8"}, {"value", 0}},
           "its fields, if a " + type.base + " has any");
  } else if (fields != kernel.interface.structs.end()) {
    append({{"name", name}, {"fields", field_list(source, name, fields->second, 0)}},
           "the fields' values");
  } else {
    const std::optional<std::string> value = source.reader.scalar(position);
    const bool is_known = value || proposal_.sizes.find(name);
    append(scalar(source, name, type.base, value), source.element_type(type.base).empty()
                                                       ? "this is a " + type.base
                                                   : is_known ? ""
                                                              : "its value");
  }
  names_.push_back(name);
}

void DraftArguments::add_view(const Source& source, const std::string& name,
                              const std::string& type) {
  const KernelCode& code = source.kernel.code;
  const bool is_surface = type == "cudaSurfaceObject_t";
  const bool is_volume = code.reads_any("tex3D") || code.reads_any("surf3D");
  std::vector<std::string> shape = guessed_shape(source.kernel, source.is_2d || is_volume);
  if (is_volume) shape.insert(shape.begin(), proposal_.sizes.find("depth") ? "depth" : "4");
  const std::string data = name + "_data";
  append({{"name", data},
          {"type", "float32"},
          {"shape", expression_json(shape)},
          {"role", is_surface ? "inout" : "in"}},
         "its type and shape");
  names_.push_back(data);
  if (type == "CUtensorMap") {
    append({{"name", name}, {"tensor_map", data}, {"box", std::vector<int>(shape.size(), 32)}},
           "the box that the kernel copies");
  } else if (is_surface) {
    append({{"name", name}, {"surface", data}});
  } else {
    append({{"name", name}, {"texture", data}, {"layout", shape.size() > 1 ? "array" : "linear"}});
  }
}

void DraftArguments::add_buffer(const Source& source, const std::string& name,
                                const ParameterType& type,
                                const std::optional<std::string>& bytes) {
  const std::string known = type.pointers == 1 ? source.element_type(type.base) : "";
  const std::string element = known.empty() ? "uint8" : known;
  const std::vector<std::string> shape =
      bytes ? std::vector{element_count_of(*bytes, ElementType::parse(element).size())}
            : guessed_shape(source.kernel, source.is_2d);
  append({{"name", name},
          {"type", element},
          {"shape", expression_json(shape)},
          {"role", role_of(source.kernel.code, name, type.is_const, bytes.has_value())}},
         known.empty() ? "the bytes of some " + type.base
         : bytes       ? ""
                       : "its shape");
  names_.push_back(name);
}

Json DraftArguments::scalar(const Source& source, const std::string& name, const std::string& type,
                            std::optional<std::string> value) {
  const std::string element = source.element_type(type);
  if (const Value* size = proposal_.sizes.find(name); size && (!value || *value == size->text()))
    value = name;
  // Scalars that shared a value, or were 1, would hide a variant that swaps or ignores them.
  if (!value && element.find("float") != std::string::npos)
    value = Value(0.625 + 0.25 * reals_++).text();
  if (!value && is_integer_type(element)) value = std::to_string(1 + integers_++ % INT8_MAX);
  return {{"name", name},
          {"type", element.empty() ? "int32" : element},
          {"value", expression_json(value.value_or("1"))}};
}

Json DraftArguments::field_list(const Source& source, const std::string& owner,
                                const std::vector<Variable>& fields, int depth) {
  constexpr int deepest = 8, most_repeats = 64;
  const Interface& interface = source.kernel.interface;
  Json items = Json::array();
  for (const Variable& field : fields) {
    std::vector<std::string> extents;
    extents.reserve(field.extents.size());
    for (const std::string& text : field.extents)
      extents.push_back(as_factor(extent(interface, text)));
    const std::string count = join(extents, " * ");
    const auto inner = interface.structs.find(unqualified(field.type));
    if (!field.is_pointer &&
        (inner == interface.structs.end() || inner->second.empty() || depth == deepest)) {
      items.push_back(scalar(source, field.name, field.type, std::nullopt));
      if (!count.empty()) items.back()["count"] = expression_json(count);
      continue;
    }
    // An array of pointers or of structs has the layout of so many fields.
    const Value stated = Value::parse(count.empty() ? "1" : count);
    const auto repeats =
        stated.is_integer() ? std::clamp<std::int64_t>(stated.as_int(), 1, most_repeats) : 1;
    for (int i = 0; i < repeats && names_.size() < 4 * most_repeats; ++i) {
      const std::string name = field.name + (count.empty() ? "" : fmt::format("_{}", i));
      if (field.is_pointer) {
        add_buffer(source, owner + '_' + name, {"", field.type, 1, field.is_const}, std::nullopt);
        items.push_back(owner + '_' + name);
      } else if (depth < 2 || i == 0) {
        items.push_back(
            {{"name", name},
             {"fields", field_list(source, owner + '_' + name, inner->second, depth + 1)}});
      }
    }
  }
  return items;
}

/// An array's extent with the source's own constants written out; 1 where that gives no number.
std::string DraftArguments::extent(const Interface& interface, std::string_view text,
                                   int depth) const {
  std::string written;
  for (const Token& token : tokenize(text)) {
    const auto alias = interface.aliases.find(std::string(token.text));
    if (token.kind != Token::Kind::word || proposal_.sizes.find(token.text)) {
      written += token.is("/") ? "//" : token.text;
    } else if (constexpr int deepest = 4; alias != interface.aliases.end() && depth < deepest) {
      written += as_factor(extent(interface, alias->second, depth + 1));
    } else {
      return "1";
    }
  }
  return written.empty() ? "1" : written;
}

void DraftArguments::add_symbol(const Interface& interface, const Variable& constant) {
  const std::string type = element_type_name(interface, constant.type);
  if (type.empty() || constant.is_pointer || std::ranges::count(symbols_, constant.name) > 0)
    return;
  symbols_.push_back(constant.name);
  std::vector<std::string> shape;
  shape.reserve(constant.extents.size());
  for (const std::string& text : constant.extents) shape.push_back(extent(interface, text));
  if (shape.empty()) shape = {"1"};
  append({{"name", constant.name},
          {"type", type},
          {"shape", expression_json(shape)},
          {"symbol", true}});
}

}  // namespace varitune
