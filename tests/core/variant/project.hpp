#pragma once

#include <fmt/format.h>

#include "core/space/reader.hpp"
#include "core/variant/instance.hpp"
#include "testing/testing.hpp"

namespace varitune::test {

/// A space file's members, as JSON text by key.
using Members = std::map<std::string, std::string>;

/// A folder with a small space, of which each test changes what it is about.
class Project : public ::testing::Test, public Scratch {
 protected:
  Project() { write("k.cu", "__global__ void k(float* out, int n) { out[0] = BLOCK; }\n"); }

  Bundle bundle(Members members = {}) const {
    members.insert(
        {{"kernel", R"({"source": "k.cu", "entry": "k"})"},
         {"problems", R"([{"n": 100}])"},
         {"parameters", R"({"BLOCK": [32, 64]})"},
         {"arguments", R"([{"name": "out", "type": "float32", "shape": ["n"], "role": "out"},
                                      {"name": "n", "type": "int32", "value": "n"}])"},
         {"launch", R"-({"block": ["BLOCK"], "grid": ["ceil_div(n, BLOCK)"]})-"},
         {"reference", R"("none")"}});
    std::string text = "{";
    for (const auto& [key, value] : members) text += fmt::format("\"{}\": {},\n", key, value);
    return make_bundle(parse_space(text + '}', "s.json", path()));
  }

  Instance instance(Members members = {}, const DeviceInfo& device = {}) const {
    const auto made = std::make_shared<const Bundle>(bundle(std::move(members)));
    return {made, made->space.problems.front(), device};
  }

  Variant variant(Members members = {},
                  const Configuration& configuration = {{"BLOCK", 32}}) const {
    return instance(std::move(members)).variant(configuration);
  }
};

}  // namespace varitune::test
