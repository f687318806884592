#include "lookup/embedded.hpp"

#include <nlohmann/json.hpp>

#include "store/winners_text.hpp"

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

std::string pack(const Bundle& bundle, std::span<const Path> winner_files) {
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
  return dump(packed);
}

Unpacked unpack(Embedded embedded) {
  const Json packed = Json::parse(embedded.content, nullptr, /*allow_exceptions=*/false);
  if (!packed.is_object() || packed.value("format", Json()) != format) {
    throw InputError("the embedded space was not made by this version's varitune_embed");
  }
  Unpacked unpacked{packed.at("bundle").get<Bundle>(), {}};
  for (const Json& text : packed.at("winners")) {
    unpacked.winners.push_back(parse_whole(text.get<std::string>(), unpacked.bundle.space.file));
  }
  return unpacked;
}

}  // namespace varitune
