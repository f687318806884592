#include "measure/trial/input_domains.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/data/array_file.hpp"
#include "core/space/reader.hpp"

namespace varitune {
namespace {

/// The instance with the space's own fills, which state a domain for a caller's data too.
Instance without_given_data(const Instance& instance) {
  const Bundle& bundle = instance.bundle();
  if (bundle.given.inputs.empty()) return instance;
  Space space =
      parse_space(dump(*bundle.space.document, 2), bundle.space.file, bundle.space.folder);
  return {
      std::make_shared<const Bundle>(Bundle{std::move(space), bundle.sources, bundle.relocated}),
      instance.problem(), instance.device()};
}

/// Whether a buffer's fill is a file that stands for any data, and so states no domain.
bool is_sample(const Space& space, std::size_t position) {
  return space.document->at("arguments").at(position).at("fill").value("sample", false);
}

/// It goes by the first few thousand values.
std::optional<Bounds> ordered_bounds(const Bytes& bytes, ElementType type) {
  constexpr std::size_t fewest = 8, most = 4096;
  const std::size_t count = bytes.size() / type.scalar_bytes;
  if (count < fewest || type.kind == NumberKind::boolean) return std::nullopt;
  const auto at = [&](std::size_t i) {
    return type.decode(&bytes[i * type.scalar_bytes]).as_double();
  };
  std::vector<double> values(std::min(count, most));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = at(i);
  values.back() = at(count - 1);
  const auto [low, high] = std::ranges::minmax(values);
  if (!(low < high) || !std::isfinite(high - low)) return std::nullopt;
  const bool is_sorted =
      std::ranges::is_sorted(values) || std::ranges::is_sorted(values, std::greater());
  const bool is_selection = !type.is_floating() && low >= 0 &&
                            high < 16.0 * static_cast<double>(count) &&
                            std::set(values.begin(), values.end()).size() == values.size();
  // A sorted mask, such as ones and then zeros, is no more than a mask.
  const bool is_mask =
      std::ranges::all_of(values, [](double each) { return each == 0 || each == 1; });
  return (is_sorted && !is_mask) || is_selection ? std::optional(Bounds{low, high}) : std::nullopt;
}

std::optional<Bounds> stated_bounds(const Fill& given, ElementType type) {
  if (const auto* uniform = std::get_if<fill::Uniform>(&given))
    return Bounds{uniform->low.as_double(), uniform->high.as_double()};
  const auto* normal = std::get_if<fill::Normal>(&given);
  if (normal == nullptr || !type.is_floating()) return std::nullopt;
  return Bounds{normal->mean - 2 * normal->deviation, normal->mean + 2 * normal->deviation};
}

}  // namespace

std::vector<InputDomain> input_domains(const Instance& instance) {
  using Kind = spec::Fill::Kind;
  const Instance own = without_given_data(instance);
  const std::vector<Argument> arguments = instance.shared_arguments();
  std::vector<InputDomain> domains;
  std::vector<Variant> generators;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Argument& argument = arguments[position];
    if (!argument.present || argument.has_role(Role::out) || argument.buffer().bytes() == 0)
      continue;
    const ElementType type = argument.buffer().type;
    InputDomain domain{position, argument.name, type};
    const auto& stated = own.space().arguments[position].buffer().fill;
    if (stated && stated->kind == Kind::kernel)
      generators.push_back(std::get<fill::Kernel>(own.fill(position)).generator);
    if (stated && !is_sample(own.space(), position)) {
      if (stated->seed || (stated->kind != Kind::uniform && stated->kind != Kind::normal)) continue;
      domain.stated = stated_bounds(own.fill(position), type);
      if (!domain.stated) continue;
    }
    const auto& used = instance.space().arguments[position].buffer().fill;
    domain.is_users_data = used && (used->kind == Kind::given || used->kind == Kind::file);
    if (domain.is_users_data) {
      domain.ordered =
          used->given
              ? ordered_bounds(*used->given, type)
              : ordered_bounds(read_buffer(std::get<fill::File>(instance.fill(position)).path, type,
                                           argument.buffer().shape),
                               type);
    }
    domains.push_back(std::move(domain));
  }
  std::erase_if(domains, [&](const InputDomain& domain) {
    return std::ranges::any_of(generators,
                               [&](const Variant& each) { return each.reaches(domain.position); });
  });
  return domains;
}

}  // namespace varitune
