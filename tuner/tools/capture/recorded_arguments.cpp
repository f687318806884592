#include "tools/capture/recorded_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <numeric>
#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune::capture {
namespace {

constexpr std::size_t pointer_bytes = 8;

Bytes read_start(const Path& file, std::uint64_t size) {
  Bytes bytes(size);
  std::ifstream(file, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

/// For memory whose type the source does not show. Real numbers must be known as such, since only
/// they get a tolerance. Anything else is compared byte for byte.
ElementType type_from_content(const Recording::Region& region) {
  const Bytes sample =
      read_start(exists(region.after) && region.changed ? region.after : region.before,
                 std::min<std::uint64_t>(region.size, 1 << 16));
  for (const char* name : {"float32", "float64"}) {
    const ElementType type = ElementType::parse(name);
    bool fits = region.size % type.size() == 0, any = false;
    for (std::size_t at = 0; fits && at < sample.size(); at += type.size()) {
      const double size = std::abs(type.decode(&sample[at]).as_double());
      fits = size == 0 || (size > 1e-20 && size < 1e20);
      any |= size > 0;
    }
    if (fits && any) return type;
  }
  return ElementType::parse("uint8");
}

/// The type of a struct whose fields all have the same.
std::string uniform_type(const Interface& interface, const std::string& type) {
  const auto fields = interface.structs.find(unqualified(type));
  if (fields == interface.structs.end()) return element_type_name(interface, type);
  std::set<std::string> types;
  for (const Variable& field : fields->second)
    types.insert(field.is_pointer ? "" : element_type_name(interface, field.type));
  return types.size() == 1 ? *types.begin() : "";
}

Json scalar(const std::string& name, ElementType type, const std::byte* bytes) {
  return {{"name", name}, {"type", type.name()}, {"value", scalar_json(type, bytes)}};
}

std::string file_stem(std::string name) {
  std::ranges::replace(name, ':', '_');
  return name;
}

}  // namespace

KernelParameters parameters_of(const ProposedKernel& kernel, const Proposal& proposal) {
  KernelParameters known{kernel.parameter_types(),
                         {},
                         kernel.signature.parameters,
                         kernel.interface,
                         [&kernel](std::string_view symbol) { return kernel.code.reads(symbol); }};
  for (std::size_t position = 0; position < known.types.size(); ++position)
    known.names.push_back(kernel.parameter_name(position));
  for (const Proposal::Parameter& parameter : proposal.parameters) {
    if (kernel.parameters.contains(parameter.name))
      known.tunables.emplace_back(parameter.name, parameter.values.front());
  }
  return known;
}

RecordedArguments::RecordedArguments(const Recording& recording, KernelParameters kernel)
    : recording_(recording), kernel_(std::move(kernel)) {
  const std::vector<ParameterType>& types = kernel_.types;
  for (const Recording::Region& region : recording.regions) {
    if (!region.symbol.empty()) names_.insert(region.symbol);
  }
  for (std::size_t position = 0; position < types.size(); ++position)
    add_parameter(position, types[position]);
  for (const Recording::Region& region : recording.regions) {
    if (!region.symbol.empty() && kernel_.reads(unqualified(region.symbol))) add_symbol(region);
  }
  for (const Recording::Region& region : recording.regions) {
    const bool is_named = std::ranges::count(buffers_, &region, &Buffer::region) > 0;
    if (!is_named && region.symbol.empty() && has_pointers())
      add_buffer(region, unique("pointed_to"), "");
  }
  if (changed().empty()) throw Error("it changed no buffer that can be compared");
}

std::string RecordedArguments::unique(std::string name) {
  const std::string stem = name;
  for (int number = 2; !names_.insert(name).second; ++number)
    name = fmt::format("{}_{}", stem, number);
  return name;
}

/// The name of the buffer that starts at a pointer, which is added if it is new.
std::optional<std::string> RecordedArguments::buffer_at(const std::byte* pointer,
                                                        const std::string& name,
                                                        const std::string& type) {
  std::uint64_t address = 0;
  std::memcpy(&address, pointer, sizeof address);
  const auto region = std::ranges::find(recording_.regions, address, &Recording::Region::address);
  if (region == recording_.regions.end() || !region->symbol.empty()) return std::nullopt;
  if (const auto known = std::ranges::find(buffers_, &*region, &Buffer::region);
      known != buffers_.end())
    return known->name;
  add_buffer(*region, unique(name), type);
  return buffers_.back().name;
}

void RecordedArguments::add_buffer(const Recording::Region& region, const std::string& name,
                                   const std::string& type) {
  const std::string known = uniform_type(kernel_.interface, type);
  ElementType element =
      known.empty() ? type_from_content(region) : ElementType::parse(known).scalar();
  // A bool that nothing has written yet may hold any byte.
  if (region.size % element.size() != 0 || element.kind == NumberKind::boolean)
    element = ElementType::parse("uint8");
  buffers_.push_back({&region, name, element});
}

void RecordedArguments::add_parameter(std::size_t position, const ParameterType& type) {
  const Bytes& bytes = recording_.arguments[position];
  const std::string& own_name = kernel_.names[position];
  const std::vector<Variable>& declared = kernel_.declared;
  const bool is_null = std::ranges::count(bytes, std::byte{}) == std::ssize(bytes);
  if (!is_null && find_view("tensor_map", bytes))
    return passed_.push_back(add_view("tensor_map", bytes, own_name));
  if (!is_null && position < declared.size()) {
    const std::string kind = view_kind(kernel_.interface, declared[position].type);
    if (type.pointers > 0) {
      refuse_hidden_views(kernel_.interface, declared[position].type, own_name);
    } else if (!kind.empty()) {
      return passed_.push_back(add_view(kind, bytes, own_name));
    }
  }
  if (type.pointers > 0) {
    if (const auto buffer =
            buffer_at(bytes.data(), own_name, type.pointers == 1 ? type.base : "size_t")) {
      return passed_.push_back(*buffer);
    }
  }
  const std::string& name = passed_.emplace_back(unique(own_name));
  const std::optional<ElementType> element = element_type_of(type.base);
  if (type.pointers > 0) {  // null, or to nothing on the device
    values_.push_back({{"name", name}, {"type", "uint64"}, {"value", 0}});
  } else if (element && element->size() == bytes.size()) {
    values_.push_back(scalar(name, *element, bytes.data()));
  } else {
    values_.push_back({{"name", name}, {"fields", fields(bytes, name, type.base)}});
  }
}

/// A struct as its pointers, with the bytes between them as plain words.
Json RecordedArguments::fields(const Bytes& bytes, const std::string& name,
                               const std::string& type) {
  std::vector<Variable> pointers;
  std::map<std::size_t, std::string> views;
  if (const auto declared = kernel_.interface.structs.find(unqualified(type));
      declared != kernel_.interface.structs.end()) {
    std::ranges::copy_if(declared->second, std::back_inserter(pointers), &Variable::is_pointer);
    views = add_views_in_struct(bytes, file_stem(name), declared->second);
  }
  const auto points = [&](std::size_t at) {
    return at % pointer_bytes == 0 && at + pointer_bytes <= bytes.size() &&
           std::ranges::any_of(recording_.regions, [&](const auto& region) {
             return std::memcmp(&region.address, &bytes[at], pointer_bytes) == 0;
           });
  };
  std::size_t count = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) count += points(at);
  if (count != pointers.size()) pointers.assign(count, {"data"});  // which is which is not known

  const ElementType word{
      NumberKind::unsigned_integer,
      static_cast<std::uint32_t>(std::gcd(bytes.size(), bytes.size() > 64 ? 8 : 4))};
  Json items = Json::array();
  for (std::size_t at = 0, next = 0; at < bytes.size();) {
    const Variable* field = points(at) ? &pointers[next++] : nullptr;
    const auto buffer =
        field ? buffer_at(&bytes[at], file_stem(name) + '_' + field->name, field->type)
        : views.contains(at) ? std::optional(views[at])
                             : std::nullopt;
    items.push_back(buffer ? Json(*buffer) : scalar(fmt::format("at_{}", at), word, &bytes[at]));
    at += buffer ? pointer_bytes : word.size();
  }
  return items;
}

void RecordedArguments::add_symbol(const Recording::Region& region) {
  const std::vector<Variable>& variables = kernel_.interface.device_variables;
  const auto declared = std::ranges::find(variables, region.symbol, &Variable::name);
  if (declared != variables.end())
    refuse_hidden_views(kernel_.interface, declared->type, region.symbol);
  const std::string type =
      declared == variables.end() || declared->is_pointer ? "" : declared->type;
  if (!region.holds_pointers) return add_buffer(region, region.symbol, type);
  values_.push_back(
      {{"name", region.symbol},
       {"symbol", true},
       {"fields", fields(read_start(region.before, region.size), region.symbol, type)}});
}

bool RecordedArguments::has_pointers() const {
  return std::ranges::any_of(buffers_,
                             [](const Buffer& each) { return each.region->holds_pointers; });
}

std::set<std::string> RecordedArguments::changed() const {
  std::set<std::string> names;
  for (const Buffer& buffer : buffers_) {
    if (buffer.region->changed && !buffer.region->holds_pointers) names.insert(buffer.name);
  }
  return names;
}

std::uint64_t RecordedArguments::bytes() const {
  std::uint64_t total = 0;
  for (const Buffer& buffer : buffers_) total += buffer.bytes();
  return total;
}

std::string RecordedArguments::name_of(const Recording::Region& region) const {
  const auto found = std::ranges::find(buffers_, &region, &Buffer::region);
  return found == buffers_.end() ? "" : found->name;
}

Json RecordedArguments::list(const std::set<std::string>& outputs) const {
  Json list = Json::array();
  for (const Buffer& buffer : buffers_) {
    const Recording::Region& region = *buffer.region;
    const Shape shape =
        buffer.shape.empty() ? Shape{region.size / buffer.type.size()} : buffer.shape;
    const auto add = [&](const std::string& name, const Json& keys) {
      list.push_back({{"name", name}, {"type", buffer.type.name()}, {"shape", shape}});
      list.back().update(keys);
    };
    const Json fill{{"file", file_stem(buffer.name) + ".bin"}, {"sample", true}};
    const char* role = region.changed ? "inout" : "in";
    if (!region.symbol.empty()) {
      add(buffer.name, {{"symbol", true}, {"fill", fill}});
    } else if (region.holds_pointers) {
      add(buffer.name + "_as_recorded", {{"role", "in"}, {"fill", fill}});
      add(buffer.name, {{"role", role}, {"fill", relinking_fill(buffer)}});
      if (region.changed) list.back()["compare"] = "none";
    } else if (outputs.contains(buffer.name)) {
      add(buffer.name, {{"role", "out"}});
    } else {
      add(buffer.name, {{"role", role}, {"fill", fill}});
    }
  }
  std::ranges::copy(values_, std::back_inserter(list));
  return list;
}

Json RecordedArguments::reference() const {
  Json reference;
  for (const std::string& name : changed())
    reference["files"][name] = file_stem(name) + ".after.bin";
  return reference;
}

void RecordedArguments::move_files(const Path& folder) const {
  const std::set<std::string> compared = changed();
  for (const Buffer& buffer : buffers_) {
    const auto move = [&](const Path& file, const char* extension) {
      resize_file(file, buffer.bytes());  // a tensor may end before its allocation does
      rename(file, folder / (file_stem(buffer.name) + extension));
    };
    move(buffer.region->before, ".bin");
    if (compared.contains(buffer.name) && exists(buffer.region->after))
      move(buffer.region->after, ".after.bin");
  }
  if (has_pointers()) write_file(folder / "relink.cu", relinking_source());
}

// Buffers lie elsewhere when they are tuned, so a generator mends the pointers that memory holds.
std::string RecordedArguments::relinking_source() const {
  std::string parameters, moves;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Recording::Region& region = *buffers_[i].region;
    if (!buffers_[i].can_be_pointed_to()) continue;
    parameters += fmt::format(", char* buffer_{}", i);
    moves += fmt::format(
        "    if (word - {0:#x}ull < {1}ull) moved = (unsigned long long)buffer_{2} + (word - "
        "{0:#x}ull);\n",
        region.address, region.size, i);
  }
  return fmt::format(
      R"(// Copies recorded memory, and points each pointer in it to where its buffer now is.
__global__ void relink(char* to, const char* from, unsigned bytes{}) {{
  for (unsigned i = bytes / 8 * 8 + threadIdx.x; i < bytes; i += blockDim.x) to[i] = from[i];
  for (unsigned i = threadIdx.x; i < bytes / 8; i += blockDim.x) {{
    const unsigned long long word = ((const unsigned long long*)from)[i];
    unsigned long long moved = word;
{}    ((unsigned long long*)to)[i] = moved;
  }}
}}
)",
      parameters, moves);
}

Json RecordedArguments::relinking_fill(const Buffer& table) const {
  Json arguments{
      table.name, table.name + "_as_recorded", {{"type", "uint32"}, {"value", table.region->size}}};
  for (const Buffer& buffer : buffers_) {
    if (buffer.can_be_pointed_to()) arguments.push_back(buffer.name);
  }
  return {{"kernel",
           {{"source", "relink.cu"},
            {"entry", "relink"},
            {"block", {256}},
            {"grid", {1}},
            {"arguments", arguments}}}};
}

}  // namespace varitune::capture
