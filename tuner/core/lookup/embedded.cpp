#include "core/lookup/embedded.hpp"

#include <nlohmann/json.hpp>

#include "core/store/winners_text.hpp"

namespace varitune {
namespace {

constexpr int format = 1;

Winners parse_whole(std::string_view text, const Path& path) {
  auto parsed = parse_winners(text, path);
  if (const Damage* damage = std::get_if<Damage>(&parsed)) {
    throw InputError(path.string() + ": the file is damaged: " + damage->cause);
  }
  return std::get<Winners>(std::move(parsed));
}

}  // namespace

std::string pack(const Bundle& bundle, std::span<const Path> winner_files,
                 std::span<const Precompiled> precompiled) {
  Json packed{{"format", format}, {"bundle", bundle}, {"winners", Json::array()}};
  // The build machine's folders and data files are not where the application runs.
  Json& stored = packed["bundle"];
  stored["file"] = Path(bundle.space.file).filename().string();
  stored["folder"] = "";
  if (stored["document"].contains("problems"))
    stored["document"]["problems"] = bundle.space.problems;
  for (const Path& file : winner_files) {
    const std::string text = read_file(file);
    if (!parse_whole(text, file).device.is_host()) packed["winners"].push_back(text);
  }
  std::string images;
  for (const auto& [arch, program, lowered, image] : precompiled) {
    packed["precompiled"].push_back(
        {{"arch", arch}, {"program", program}, {"lowered", lowered}, {"bytes", image.size()}});
    images += image;
  }
  return images.empty() ? dump(packed) : dump(packed) + '\0' + images;
}

Unpacked unpack(Embedded embedded) {
  const std::string_view document = embedded.content.substr(0, embedded.content.find('\0'));
  const Json packed = Json::parse(document, nullptr, /*allow_exceptions=*/false);
  if (!packed.is_object() || packed.value("format", Json()) != format) {
    throw InputError("the embedded space was not made by this version's varitune_embed");
  }
  Unpacked unpacked{packed.at("bundle").get<Bundle>(), {}};
  for (const Json& text : packed.at("winners")) {
    unpacked.winners.push_back(parse_whole(text.get<std::string>(), unpacked.bundle.space.file));
  }
  std::size_t start = document.size() + 1;
  for (const Json& each : packed.value("precompiled", Json::array())) {
    const auto bytes = each.at("bytes").get<std::size_t>();
    unpacked.precompiled.push_back(
        {each.at("arch").get<int>(), each.at("program").get<std::string>(),
         each.at("lowered").get<std::map<std::string, std::string>>(),
         embedded.content.substr(std::exchange(start, start + bytes), bytes)});
  }
  return unpacked;
}

}  // namespace varitune
