#pragma once

#include <string>

#include <varitune/error.hpp>

#include "core/space/reader.hpp"
#include "testing/testing.hpp"

namespace varitune::test {

/// A space file with these members on its first line, and on later ones whichever of the required
/// members they lack.
inline std::string space_text(const std::string& members) {
  std::string text = "{" + members + (members.empty() ? "" : ",");
  if (members.find(R"("kernel": {"source": "k.cu")") == std::string::npos) {
    text +=
        "\n"
        R"("kernel": {"source": "k.cu", "entry": "k"},)";
  }
  if (members.find(R"("launch":)") == std::string::npos) {
    text +=
        "\n"
        R"("launch": {"block": [1], "grid": [1]},)";
  }
  if (members.find(R"("reference":)") == std::string::npos)
    text +=
        "\n"
        R"("reference": "none")";
  return text + "}";
}

inline Space space_with(const std::string& members, const Path& folder = {}) {
  return parse_space(space_text(members), "s.json", folder);
}

inline std::string repeat(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace varitune::test
