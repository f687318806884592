#include <nlohmann/json.hpp>

#include "compile/compiler.hpp"

namespace varitune {

void to_json(Json& json, const Binary& binary) {
  json = {{"image", Json::binary({binary.image.begin(), binary.image.end()})},
          {"lowered", binary.lowered},
          {"alone", binary.alone}};
}

void from_json(const Json& json, Binary& binary) {
  const auto& image = json.at("image").get_binary();
  binary.image.assign(reinterpret_cast<const char*>(image.data()), image.size());
  binary.lowered = json.at("lowered").get<std::map<std::string, std::string>>();
  binary.alone = json.at("alone").get<bool>();
}

}  // namespace varitune
