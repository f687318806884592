// The part of RecordedArguments that writes textures, surfaces and tensor maps.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <varitune/error.hpp>

#include "core/support/text.hpp"
#include "tools/capture/recorded_arguments.hpp"

namespace varitune::capture {
namespace {

bool changed_beyond(const Recording::Region& region, std::uint64_t size) {
  if (!region.changed || region.size == size) return false;
  std::ifstream before(region.before, std::ios::binary), after(region.after, std::ios::binary);
  before.seekg(static_cast<std::streamoff>(size));
  after.seekg(static_cast<std::streamoff>(size));
  using Reader = std::istreambuf_iterator<char>;
  return !std::equal(Reader(before), Reader(), Reader(after));
}

}  // namespace

std::string view_kind(const Interface& interface, const std::string& type) {
  for (const std::string& name : alias_chain(interface, type)) {
    if (is_among(name, "cudaTextureObject_t CUtexObject")) return "texture";
    if (is_among(name, "cudaSurfaceObject_t CUsurfObject")) return "surface";
    if (name == "CUtensorMap") return "tensor_map";
  }
  return "";
}

void refuse_hidden_views(const Interface& interface, const std::string& type,
                         const std::string& name) {
  std::set<std::string> seen;
  for (std::vector<std::string> left{type}; !left.empty();) {
    const std::string next = std::move(left.back());
    left.pop_back();
    if (!seen.insert(next).second) continue;
    if (is_among(view_kind(interface, next), "texture surface")) {
      throw Error(
          fmt::format("'{}' holds a {}, which capture records only as an argument or as an "
                      "argument's own field",
                      name, next));
    }
    if (interface.aliases.contains(next)) left.push_back(interface.aliases.at(next));
    if (const auto fields = interface.structs.find(unqualified(next));
        fields != interface.structs.end())
      std::ranges::transform(fields->second, std::back_inserter(left), &Variable::type);
  }
}

const Recording::View* RecordedArguments::find_view(std::string_view kind,
                                                    std::span<const std::byte> value) const {
  const auto found = std::ranges::find_if(recording_.views, [&](const Recording::View& view) {
    return view.kind == kind && std::ranges::equal(view.value, value);
  });
  return found == recording_.views.end() ? nullptr : &*found;
}

/// Adds it with its buffer, and returns its name.
std::string RecordedArguments::add_view(const std::string& kind, std::span<const std::byte> value,
                                        const std::string& wanted_name) {
  const Recording::View* view = find_view(kind, value);
  if (view == nullptr || !view->refusal.empty()) {
    throw Error(fmt::format("capture cannot record the {} '{}': {}",
                            kind == "tensor_map" ? "tensor map" : kind, wanted_name,
                            view                   ? view->refusal
                            : kind == "tensor_map" ? "it is not as cuTensorMapEncodeTiled made it"
                                                   : "the program has none with that handle"));
  }
  std::string name = unique(wanted_name), buffer;
  if (kind == "tensor_map") {
    buffer = mapped_buffer(*view, name);
  } else if (const auto known = std::ranges::find(buffers_, &view->region, &Buffer::region);
             known != buffers_.end()) {
    buffer = known->name;
  } else {
    buffer = unique(name + "_data");
    buffers_.push_back({&view->region, buffer, view->type, view->shape});
  }
  Json& keys = values_.emplace_back(Json{{"name", name}, {kind, buffer}});
  if (kind == "tensor_map") keys["box"] = box_of(*view);
  keys.update(Json::parse('{' + view->keys + '}'));
  return name;
}

/// A kernel may get the same memory as a pointer too, so both have one buffer.
std::string RecordedArguments::mapped_buffer(const Recording::View& map, const std::string& name) {
  const auto found =
      buffer_at(reinterpret_cast<const std::byte*>(&map.region.address), name + "_data", "");
  const auto buffer = std::ranges::find(buffers_, found.value_or(""), &Buffer::name);
  if (!found || buffer->region->size < map.region.size ||
      changed_beyond(*buffer->region, map.region.size) ||
      (!buffer->shape.empty() && (buffer->shape != map.shape || buffer->type != map.type))) {
    throw Error(fmt::format(
        "capture cannot record the tensor map '{}': another argument sees its memory in another "
        "shape, starts within it or goes beyond it",
        name));
  }
  buffer->type = map.type;
  buffer->shape = map.shape;
  return buffer->name;
}

/// A kernel waits for as many bytes as its own tile has, so a side that is a parameter's value
/// follows that parameter.
Json RecordedArguments::box_of(const Recording::View& map) const {
  std::vector<std::string> sides;
  for (const std::uint64_t side : map.box) {
    std::string text = std::to_string(side);
    for (const auto& [name, first] : kernel_.tunables) {
      if (first != side) continue;
      text = name;
      if (std::ranges::count(sides, text) == 0) break;
    }
    sides.push_back(text);
  }
  return expression_json(sides);
}

/// The names of a struct's textures and surfaces, by their offsets.
std::map<std::size_t, std::string> RecordedArguments::add_views_in_struct(
    const Bytes& bytes, const std::string& name, const std::vector<Variable>& declared) {
  constexpr std::size_t handle_bytes = 8;
  for (const Variable& field : declared) {
    if (field.is_pointer || view_kind(kernel_.interface, field.type).empty())
      refuse_hidden_views(kernel_.interface, field.type, name + '.' + field.name);
  }
  std::map<std::size_t, std::string> names;
  for (const std::string kind : {"texture", "surface"}) {
    std::vector<std::string> members;
    for (const Variable& field : declared) {
      if (!field.is_pointer && view_kind(kernel_.interface, field.type) == kind)
        members.push_back(field.name);
    }
    if (members.empty()) continue;
    std::vector<std::size_t> offsets;
    for (std::size_t at = 0; at + handle_bytes <= bytes.size(); at += handle_bytes) {
      if (find_view(kind, {&bytes[at], handle_bytes})) offsets.push_back(at);
    }
    if (offsets.size() != members.size()) {
      throw Error(fmt::format("capture cannot tell which words of '{}' are the {} '{}'", name, kind,
                              members.front()));
    }
    for (std::size_t i = 0; i < offsets.size(); ++i)
      names[offsets[i]] =
          add_view(kind, {&bytes[offsets[i]], handle_bytes}, name + '_' + members[i]);
  }
  return names;
}

}  // namespace varitune::capture
