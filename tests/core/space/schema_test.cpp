// Holds schema/space.schema.json to what the reader takes.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/data/element_type.hpp"
#include "core/space/reading/keys.hpp"
#include "core/space/spaces.hpp"
#include "core/support/text.hpp"

namespace varitune::test {
namespace {

Json load(const Path& path) { return parse_json(read_file(path), path.string()); }

const Json& schema() {
  static const Json json = load(source_dir() / "schema/space.schema.json");
  return json;
}

const Json& definition(const std::string& name) {
  return name == "space" ? schema() : schema().at("definitions").at(name);
}

bool has_type(const Json& value, const Json& type) {
  if (type.is_array()) {
    return std::any_of(type.begin(), type.end(), [&](auto& one) { return has_type(value, one); });
  }
  return type == "integer" ? value.is_number_integer() : type == value.type_name();
}

/// As much of JSON Schema as gives a file its structure.
bool conforms(const Json& value, const Json& rule) {
  if (rule.is_boolean()) return rule;
  if (rule.contains("$ref")) {
    return conforms(value,
                    schema().at(Json::json_pointer(rule["$ref"].get<std::string>().substr(1))));
  }
  const auto meets = [&](const Json& each) { return conforms(value, each); };
  const auto any = [&](const char* key, auto test) {
    return !rule.contains(key) || std::any_of(rule[key].begin(), rule[key].end(), test);
  };
  if (rule.contains("type") && !has_type(value, rule["type"])) return false;
  if (!any("anyOf", meets) || !any("oneOf", meets) ||
      !any("enum", [&](auto& word) { return word == value; }))
    return false;
  if (value.is_array() && rule.contains("items")) {
    return std::all_of(value.begin(), value.end(),
                       [&](auto& x) { return conforms(x, rule["items"]); });
  }
  if (!value.is_object()) return true;
  for (const Json& key : rule.value("required", Json::array())) {
    if (!value.contains(key)) return false;
  }
  const Json known = rule.value("properties", Json::object());
  for (const auto& [key, member] : value.items()) {
    if (!conforms(member, known.value(key, rule.value("additionalProperties", Json(true)))))
      return false;
  }
  return true;
}

TEST(Schema, HasTheReadersKeysAndDescribesEach) {
  for (const auto& [object, keys] : reading::known_keys()) {
    std::set<std::string> described;
    for (const auto& [key, rule] : definition(object).at("properties").items()) {
      EXPECT_NE(rule.value("description", ""), "") << object << '.' << key;
      described.insert(key);
    }
    EXPECT_EQ(described, std::set(keys.begin(), keys.end())) << object;
    EXPECT_EQ(definition(object).at("additionalProperties"), false) << object;
  }
}

TEST(Schema, OffersTheReadersWords) {
  struct Choice {
    const char *object, *key, *pointer;
  };
  for (const auto& [object, key, pointer] : {Choice{"buffer", "role", "/arguments/2/role"},
                                             {"compare", "order", "/arguments/2/compare/order"},
                                             {"texture", "layout", "/arguments/1/layout"},
                                             {"texture", "address", "/arguments/1/address"},
                                             {"texture", "filter", "/arguments/1/filter"},
                                             {"timing", "cache", "/timing/cache"}}) {
    const std::vector<std::string> words = definition(object)["properties"][key]["enum"];
    Json document = load(source_dir() / "tests/core/space/every_key.json");
    document[Json::json_pointer(pointer)] = "?";
    EXPECT_ERROR(InputError, parse_space(dump(document), "s.json", {}),
                 "none of " + join(words, ", ") + " (");
  }
  for (const std::string name : definition("type").at("examples")) {
    EXPECT_EQ(ElementType::parse(name).name(), name);
  }
}

TEST(Schema, RequiresWhatTheReaderRequires) {
  const Json whole = load(source_dir() / "tests/core/space/every_key.json");
  for (const std::string key : schema().at("required")) {
    Json document = whole;
    document.erase(key);
    EXPECT_FALSE(conforms(document, schema()));
    EXPECT_ERROR(InputError, parse_space(dump(document), "s.json", {}), "'" + key + "' is missing");
  }
  EXPECT_TRUE(conforms(*space_with("").document, schema()));
}

TEST(Schema, AcceptsTheSpacesThatTheReaderAccepts) {
  std::vector<Path> paths{source_dir() / "tests/core/space/every_key.json"};
  for (const auto& entry : std::filesystem::directory_iterator(source_dir() / "search_spaces")) {
    if (entry.path().extension() == ".json") paths.push_back(entry.path());
  }
  EXPECT_GT(paths.size(), 1u);
  for (const Path& path : paths)
    EXPECT_TRUE(conforms(*read_space(path).document, schema())) << path;
}

TEST(ParseJson, KeepsNumbersOrderAndEscapes) {
  EXPECT_EQ(dump(parse_json(R"({"b": [18446744073709551615, -1, 1.0, 1e2, null, true,],
                                "a": "\u00e9\u20ac\ud83d\ude00\n\/ // /*", /* , */})",
                            "f")),
            R"({"b":[18446744073709551615,-1,1.0,100.0,null,true],"a":"é€😀\n/ // /*"})");
}

TEST(DeviceInfo, SurvivesJsonAndNamesItsFolder) {
  DeviceInfo device = DeviceInfo::for_arch(89);
  device.name = "NVIDIA GeForce RTX_4090 -- D";
  EXPECT_EQ(device.max_shared_bytes, 99u * 1024);
  EXPECT_EQ(device.slug(), "nvidia-geforce-rtx-4090-d");
  Json json = device;
  EXPECT_EQ(json.get<DeviceInfo>(), device);
  json["arch"] = "new";
  EXPECT_ERROR(InputError, json.get<DeviceInfo>(), "arch cannot be \"new\"");
}

}  // namespace
}  // namespace varitune::test
