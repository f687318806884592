#include "tools/injection/replacements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <varitune/error.hpp>

#include "core/support/hash.hpp"
#include "tools/injection/cbor.hpp"

namespace varitune::injection {
namespace {

constexpr int replacements_format = 1;

Json field_json(const ptx::Field& field) { return {field.parameter, field.offset, field.bytes}; }
Json constant_json(const ptx::Constant& each) { return {field_json(each.field), each.bits}; }
Json pair_json(const ptx::SeparatePair& each) {
  return {field_json(each.first), field_json(each.second)};
}

template <typename Item, typename Write>
Json list_json(const std::vector<Item>& items, Write write) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(write(item));
  return list;
}

Json checked_json(const CheckedLaunches& checked) {
  return {{"least", extent_json(checked.least)},
          {"most", extent_json(checked.most)},
          {"equal", list_json(checked.equal, constant_json)},
          {"separate", list_json(checked.separate, pair_json)}};
}

Json variant_json(const Replacement& variant) {
  const ptx::Geometry& g = variant.geometry;
  const ptx::Assumptions& assumed = variant.assumed;
  return {{"cubin", binary_json(variant.cubin)},
          {"geometry",
           {g.swap, g.block_x, g.block_y, g.coarsen_x, g.coarsen_y, g.adjacent_x, g.adjacent_y,
            g.turns}},
          {"block", extent_json(assumed.block)},
          {"grid", assumed.grid ? extent_json(*assumed.grid) : Json()},
          {"equal", list_json(assumed.equal, constant_json)},
          {"separate", list_json(assumed.separate, pair_json)},
          {"aligned", list_json(assumed.aligned, field_json)},
          {"checked", list_json(variant.checked, checked_json)},
          {"original_us", variant.original_us}};
}

/// Each field is held to the kernel's parameters, since a launch's arguments are read by them.
class Reader {
 public:
  explicit Reader(const KernelReplacements& kernel) : sizes_(kernel.parameter_bytes) {
    sizes_.insert(sizes_.end(), kernel.variables.size(), sizeof(std::uint64_t));
  }

  ptx::Field field(const Json& json) const {
    const ptx::Field read{json.at(0), json.at(1), json.at(2)};
    if (read.parameter >= sizes_.size() || read.offset > sizes_[read.parameter] ||
        read.bytes > std::min(sizes_[read.parameter] - read.offset, sizeof(std::uint64_t)))
      throw InputError("it names a part of an argument that the kernel lacks");
    return read;
  }

  Replacement variant(const Json& json) const {
    const Json& g = json.at("geometry");
    Replacement read{read_binary<std::string>(json.at("cubin")),
                     {g.at(0), g.at(1), g.at(2), g.at(3), g.at(4), g.at(5), g.at(6), g.at(7)},
                     {read_extent(json.at("block")), {}, constants(json), pairs(json)},
                     {},
                     json.at("original_us")};
    if (!json.at("grid").is_null()) read.assumed.grid = read_extent(json.at("grid"));
    for (const Json& each : json.at("aligned")) read.assumed.aligned.push_back(field(each));
    for (const Json& each : json.at("checked")) {
      read.checked.push_back({read_extent(each.at("least")), read_extent(each.at("most")),
                              constants(each), pairs(each)});
    }
    if (read.checked.empty()) throw InputError("it has a variant that was checked nowhere");
    return read;
  }

 private:
  std::vector<ptx::Constant> constants(const Json& json) const {
    std::vector<ptx::Constant> all;
    for (const Json& each : json.at("equal")) all.push_back({field(each.at(0)), each.at(1)});
    return all;
  }

  std::vector<ptx::SeparatePair> pairs(const Json& json) const {
    std::vector<ptx::SeparatePair> all;
    for (const Json& each : json.at("separate"))
      all.push_back({field(each.at(0)), field(each.at(1))});
    return all;
  }

  std::vector<std::size_t> sizes_;
};

bool hold(const std::vector<ptx::Constant>& equal, const std::vector<ptx::SeparatePair>& separate,
          const LaunchValues& values) {
  return std::ranges::all_of(
             equal,
             [&](const ptx::Constant& each) { return values.read(each.field) == each.bits; }) &&
         std::ranges::all_of(
             separate, [&](const ptx::SeparatePair& pair) { return values.are_separate(pair); });
}

bool is_at_most(ptx::Extent a, ptx::Extent b) { return a.x <= b.x && a.y <= b.y && a.z <= b.z; }

}  // namespace

std::string replacements_prefix(const std::string& name) {
  return Hash().add(name).hex().substr(0, 16);
}

Path replacements_path(const Path& folder, const std::string& name, const std::string& image,
                       int arch) {
  return folder / fmt::format("{}-{}-sm_{}.cbor", replacements_prefix(name), image, arch);
}

void write_replacements(const Path& folder, const KernelReplacements& kernel) {
  const auto buffer_json = [](const KernelReplacements::Buffer& each) {
    return Json{{"field", field_json(each.field)},
                {"read", each.is_read},
                {"written", each.is_written},
                {"rounded_type", each.rounded_type}};
  };
  const Json content{{"name", kernel.name},
                     {"image", kernel.image},
                     {"arch", kernel.arch},
                     {"parameter_bytes", kernel.parameter_bytes},
                     {"variables", kernel.variables},
                     {"buffers", list_json(kernel.buffers, buffer_json)},
                     {"can_be_compared", kernel.can_be_compared},
                     {"variants", list_json(kernel.variants, variant_json)}};
  std::string bytes;
  Json::to_cbor(content, bytes);
  write_cbor(replacements_path(folder, kernel.name, kernel.image, kernel.arch),
             {{"format", replacements_format},
              {"hash", Hash().add(bytes).hex()},
              {"content", binary_json(bytes)}});
}

KernelReplacements read_replacements(const Path& file) {
  try {
    const Json outer = read_cbor(file);
    if (outer.at("format") != replacements_format) throw InputError("a newer Varitune wrote it");
    const auto bytes = read_binary<std::string>(outer.at("content"));
    if (outer.at("hash") != Hash().add(bytes).hex()) throw InputError("it is damaged");
    const Json json = Json::from_cbor(bytes);
    KernelReplacements kernel{json.at("name"),           json.at("image"),
                              json.at("arch"),           json.at("parameter_bytes"),
                              json.at("variables"),      {},
                              json.at("can_be_compared")};
    const Reader reader(kernel);
    for (const Json& each : json.at("buffers")) {
      kernel.buffers.push_back({reader.field(each.at("field")), each.at("read"), each.at("written"),
                                each.at("rounded_type")});
    }
    for (const Json& each : json.at("variants")) kernel.variants.push_back(reader.variant(each));
    return kernel;
  } catch (const Json::exception&) {
    throw InputError(fmt::format("{}: it is damaged", file.string()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

std::uint64_t LaunchValues::read(const ptx::Field& field) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char*>(arguments[field.parameter]) + field.offset,
              field.bytes);
  return bits;
}

// A launch does not say how far its buffers reach, so only their allocations can tell them apart.
bool LaunchValues::are_separate(const ptx::SeparatePair& pair) const {
  const std::uint64_t first = read(pair.first), second = read(pair.second);
  if (first >> 32 == 0 || second >> 32 == 0) return true;  // null, or an offset
  const std::uint64_t one = allocation_of(first), other = allocation_of(second);
  return one != 0 && other != 0 && one != other;
}

Fit fit_of(const Replacement& variant, const LaunchValues& values) {
  const ptx::Assumptions& assumed = variant.assumed;
  const auto [grid, block] = values.launch;
  const auto is_aligned = [&](const ptx::Field& pointer) { return values.read(pointer) % 16 == 0; };
  if (block != assumed.block || grid != assumed.grid.value_or(grid) || !is_at_most({}, grid) ||
      !std::ranges::all_of(assumed.aligned, is_aligned) ||
      !hold(assumed.equal, assumed.separate, values) ||
      !ptx::rewritten_launch(values.launch, variant.geometry))
    return Fit::none;
  const auto covers = [&](const CheckedLaunches& checked) {
    return is_at_most(checked.least, values.launch.grid) &&
           is_at_most(values.launch.grid, checked.most) &&
           hold(checked.equal, checked.separate, values);
  };
  return std::ranges::any_of(variant.checked, covers) ? Fit::checked : Fit::unchecked;
}

CheckedLaunches checked_on(const LaunchValues& values, const CheckedLaunches& like) {
  CheckedLaunches checked{values.launch.grid, values.launch.grid, like.equal, like.separate};
  for (ptx::Constant& constant : checked.equal) constant.bits = values.read(constant.field);
  std::erase_if(checked.separate,
                [&](const ptx::SeparatePair& pair) { return !values.are_separate(pair); });
  return checked;
}

}  // namespace varitune::injection
