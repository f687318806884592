#include "tune/needs/tables.hpp"

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

namespace varitune {
namespace {

bool is_only_in_shapes(const Space& space, const std::string& name) {
  Json rest = *space.document;
  rest.erase("problems");
  for (Json& argument : rest["arguments"]) {
    if (argument.value("role", "in") == "in") argument.erase("shape");
  }
  return dump(rest).find(name) == std::string::npos;
}

}  // namespace

std::map<std::string, std::int64_t> find_tables(const Instance& tuned) {
  constexpr std::uint64_t large_bytes = 4 << 20;
  const std::vector<Argument> arguments = tuned.shared_arguments();
  const auto is_given = [&](const Argument& each) {
    return each.present && tuned.bundle().given.inputs.contains(each.name);
  };
  std::uint64_t indices = 0;
  for (const Argument& each : arguments) {
    if (is_given(each) && each.buffer().type.may_be_index())
      indices = std::max(indices, element_count(each.buffer().shape));
  }
  const std::uint64_t room = std::bit_ceil(4 * indices);  // they grow with the other sizes
  std::map<std::string, std::int64_t> tables;
  for (std::size_t i = 0; i < arguments.size() && indices > 0; ++i) {
    if (!is_given(arguments[i]) || arguments[i].buffer().bytes() < large_bytes) continue;
    const std::string& name = tuned.space().arguments[i].buffer().shape.front().text();
    if (tuned.problem().find(name) && arguments[i].buffer().shape.front() >= 4 * room &&
        is_only_in_shapes(tuned.space(), name))
      tables[name] = static_cast<std::int64_t>(room);
  }
  return tables;
}

}  // namespace varitune
