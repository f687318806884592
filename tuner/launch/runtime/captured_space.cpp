#include "launch/runtime/captured_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/data/array_file.hpp"
#include "core/lookup/catalog.hpp"
#include "core/space/reader.hpp"
#include "core/variant/evaluate.hpp"

namespace varitune {
namespace {

/// `text` with an underscore for each character that a file name or a shell would trip over.
std::string file_name(std::string text) {
  const auto awkward = [](unsigned char c) {
    return std::isalnum(c) == 0 && std::string_view("-_=.,").find(c) == std::string_view::npos;
  };
  std::ranges::replace_if(text, awkward, '_');
  return text;
}

/// The sources keep their paths, so the space sits deep enough for those that start with `..`.
Path space_folder(const Instance& instance, const Path& root) {
  std::ptrdiff_t depth = 0;
  for (const auto& [key, text] : *instance.bundle().sources) {
    const Path path(key);
    depth = std::max(depth, std::count(path.begin(), path.end(), ".."));
  }
  std::string name = instance.space().name;
  if (!instance.problem().empty()) name += "-" + instance.problem().text();
  Path folder = root / file_name(name);
  while (depth-- > 0) folder /= "space";
  return folder;
}

}  // namespace

CapturedSpace::CapturedSpace(const Instance& instance, Configuration running, const Path& root)
    : instance_(instance),
      running_(std::move(running)),
      scope_(instance.space().scope(instance.problem(), instance.device(), running_)),
      folder_(space_folder(instance, root)),
      document_(std::make_unique<Json>(*instance.space().document)) {}

CapturedSpace::~CapturedSpace() = default;

void CapturedSpace::set_scalar(Json& scalar, ElementType type, const std::byte* bytes) {
  Json lanes = Json::array();
  for (std::size_t lane = 0; lane < type.lanes; ++lane) {
    const Value value = type.decode(bytes + lane * type.scalar_bytes);
    if (value.is_real() && !std::isfinite(value.as_double())) {
      return warn(fmt::format("'{}' is not finite, so it keeps the space's value",
                              scalar.value("name", "a field")));
    }
    lanes.push_back(value);
  }
  scalar["value"] = type.lanes == 1 ? lanes[0] : lanes;
}

void CapturedSpace::set_value(std::size_t index, std::span<const std::byte> bytes) {
  const Space& space = instance_.space();
  const Argument made = evaluate_argument(space, index, scope_, true);
  Json& arguments = document_->at("arguments");
  if (const auto* scalar = made.as<arg::Scalar>())
    return set_scalar(arguments[index], scalar->type, bytes.data());
  for (const auto& [position, offset, type] : made.as<arg::Struct>()->scalars) {
    const spec::Operand& field = space.arguments[index].fields()[position];
    set_scalar(field.type.empty() ? arguments[space.find_argument(field.name).value()]
                                  : arguments[index][Json::json_pointer(field.path)],
               type, &bytes[offset]);
  }
}

void CapturedSpace::set_buffer(std::size_t index, const arg::Buffer& buffer,
                               const std::optional<Bytes>& content) {
  const spec::Argument& argument = instance_.space().arguments[index];
  Json& entry = document_->at("arguments")[index];
  entry["shape"] = buffer.shape;  // its expressions may read data files that stay behind
  if (content) {
    const std::string file = file_name(argument.name) + ".npy";
    write_npy(folder_ / file, buffer.type, buffer.shape, *content);
    entry["fill"] = {{"file", file}};
  } else if (buffer.role != Role::out) {
    warn(fmt::format("the launch was not given '{}', so it keeps the space's fill", argument.name));
    const auto& fill = argument.buffer().fill;
    if (fill && fill->kind == spec::Fill::Kind::file) {
      entry["fill"]["file"] = absolute(instance_.bundle().data_file(fill->file)).string();
    }
  }
}

Path CapturedSpace::finish() {
  const Bundle& bundle = instance_.bundle();
  Json& document = *document_;
  document.erase("$schema");
  if (!instance_.problem().empty()) document["problems"] = Json::array({instance_.problem()});
  if (bundle.space.reference.kind == spec::Reference::Kind::files) {
    warn(
        "its expected outputs belong to other data, so the running configuration is the reference");
    document["reference"] = {{"parameters", running_}};
  }
  for (const auto& [key, text] : *bundle.sources) {
    if (bundle.space.code && key == bundle.space.launch.source) continue;
    if (Path(key).is_relative()) write_file((folder_ / key).lexically_normal(), text);
  }
  Path file = folder_ / (file_name(bundle.space.name) + ".json");
  write_file(file, dump(document, 2) + "\n");
  if (source_fingerprint(make_bundle(read_space(file))) != source_fingerprint(bundle)) {
    warn(
        "its paths depend on the problem, so its winners will count as stale unless the other "
        "problems are put back");
  }
  return file;
}

void CapturedSpace::warn(const std::string& message) const {
  warn_application(fmt::format("{}: in the capture, {}", instance_.space().name, message));
}

}  // namespace varitune
