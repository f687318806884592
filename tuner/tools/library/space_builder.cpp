#include <varitune/tuner.hpp>

#include <nlohmann/json.hpp>

#include "core/space/reader.hpp"

namespace varitune {
namespace {

void edit(std::string& text, const std::function<void(Json&)>& change) {
  Json document = Json::parse(text);
  try {
    change(document);
  } catch (const Json::exception& error) {
    throw InputError(std::string("SpaceBuilder: ") + error.what());
  }
  text = dump(document, 2);
}

}  // namespace

SpaceBuilder::SpaceBuilder(std::string_view name, std::string_view source, std::string_view entry)
    : json_(dump({{"name", name},
                  {"kernel", {{"source", source}, {"entry", entry}}},
                  {"parameters", Json::object()},
                  {"arguments", Json::array()},
                  {"reference", "none"}},
                 2)) {}

SpaceBuilder& SpaceBuilder::code(std::string_view source) {
  edit(json_, [&](Json& space) {
    space["kernel"].erase("source");
    space["kernel"]["code"] = source;
  });
  return *this;
}

SpaceBuilder& SpaceBuilder::problem(const Problem& values) {
  edit(json_, [&](Json& space) { space["problems"].push_back(values); });
  return *this;
}

SpaceBuilder& SpaceBuilder::parameter(std::string_view name, const std::vector<Value>& values,
                                      std::string_view when) {
  edit(json_, [&](Json& space) {
    space["parameters"][std::string(name)] =
        when.empty() ? Json(values) : Json{{"values", values}, {"when", when}};
  });
  return *this;
}

SpaceBuilder& SpaceBuilder::define(std::string_view name, std::string_view expression) {
  edit(json_, [&](Json& space) { space["defines"][std::string(name)] = expression; });
  return *this;
}

SpaceBuilder& SpaceBuilder::constraint(std::string_view expression) {
  edit(json_, [&](Json& space) { space["constraints"].push_back(expression); });
  return *this;
}

SpaceBuilder& SpaceBuilder::buffer(std::string_view name, std::string_view type,
                                   const Expressions& shape, std::string_view role) {
  edit(json_, [&](Json& space) {
    space["arguments"].push_back(
        {{"name", name}, {"type", type}, {"shape", shape}, {"role", role}});
  });
  return *this;
}

SpaceBuilder& SpaceBuilder::scalar(std::string_view name, std::string_view type,
                                   std::string_view value) {
  edit(json_, [&](Json& space) {
    space["arguments"].push_back({{"name", name}, {"type", type}, {"value", value}});
  });
  return *this;
}

SpaceBuilder& SpaceBuilder::launch(const Expressions& block, const Expressions& grid) {
  edit(json_, [&](Json& space) {
    space["launch"].push_back(Json{{"block", block}, {"grid", grid}});
  });
  return *this;
}

SpaceBuilder& SpaceBuilder::set(std::string_view pointer, std::string_view json) {
  edit(json_, [&](Json& space) {
    space[Json::json_pointer(std::string(pointer))] = parse_json(json, pointer);
  });
  return *this;
}

}  // namespace varitune
