// A T1 file is refused with an InputError, or becomes a space whose exported text reads again.
#include <nlohmann/json.hpp>
#include <optional>
#include <random>

#include <varitune/error.hpp>

#include "core/space/reader.hpp"
#include "tools/formats/export/export.hpp"
#include "tools/formats/t1/convert.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune;
  const Path folder = "/nonexistent";
  std::optional<Space> space;
  try {
    const Json document = parse_json({reinterpret_cast<const char*>(data), size}, "t1.json");
    space = t1::convert(document, "t1.json", folder, {});
  } catch (const InputError&) {
    return 0;
  }
  parse_space(space_file(*space, folder), "space.json", folder);
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

/// Changing bytes mostly breaks the JSON, so most of the time this changes one of its values.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  using varitune::Json;
  static const Json odd =
      Json::parse(R"([null, true, 0, -1, 0.5, 1e300, 18446744073709551615, "", " ",
      "[]", "{", [], {}, "custom", "half16", "bool", "string", "Symbol", "Vector", "Scalar", "Random",
      "BinaryRaw", "Generator", "ReadOnly", "ProblemSize"])");
  std::mt19937 random(seed);
  Json document = Json::parse(data, data + size, nullptr, false);
  if (document.is_discarded() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  std::vector<Json*> values{&document};
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (!values[at]->is_structured()) continue;
    for (Json& member : *values[at]) values.push_back(&member);
  }
  Json replacement =
      random() % 2 == 0 ? odd[random() % odd.size()] : *values[random() % values.size()];
  *values[random() % values.size()] = std::move(replacement);
  return varitune::dump(document).copy(reinterpret_cast<char*>(data), most);
}
