// A space with two ranges, and made-up times in which the best TILE follows the sizes' product.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include <varitune/lookup.hpp>

#include "core/support/random.hpp"
#include "testing/testing.hpp"

namespace varitune::test {

class RecordedRange : public ::testing::Test {
 protected:
  static constexpr std::array tiles{1, 2, 4, 8, 16, 32, 64};
  static constexpr const char* card = "NVIDIA H100";

  RecordedRange() {
    scratch.write("k.cu", "__global__ void k() {}");
    scratch.write("k.json", R"json({
      "kernel": {"source": "k.cu", "entry": "k"},
      "problems": [{"m": {"range": [1, 1024]}, "n": {"range": [8, 4096], "step": 2}}],
      "parameters": {"TILE": [1, 2, 4, 8, 16, 32, 64], "WIDE": [0, 1]},
      "constraints": ["not WIDE or n % 4 == 0"],
      "arguments": [],
      "launch": {"block": [32], "grid": ["ceil_div(m * n, 32 * TILE)"]},
      "reference": "none"})json");
  }

  static double time_us(const Problem& size, int tile, bool wide) {
    const double work = size.at("m").as_double() * size.at("n").as_double();
    return (tile + work / 1000 / tile) * (wide ? 0.8 : 1);
  }
  static double best_us(const Problem& size) {
    double best = HUGE_VAL;
    for (const int tile : tiles)
      best = std::min(best, time_us(size, tile, size.at("n").as_int() % 4 == 0));
    return best;
  }

  Problem random_size() {
    return {{"m", static_cast<int>(std::pow(1024, random.unit()))},
            {"n", 2 * static_cast<int>(4 * std::pow(512, random.unit()))}};
  }

  std::string record(int sizes) {
    std::string csv = "m,n,TILE,WIDE,status,time_us\n";
    for (int i = 0; i < sizes; ++i) {
      const Problem size = random_size();
      for (const int tile : tiles) {
        for (int wide = 0; wide <= (size.at("n").as_int() % 4 == 0); ++wide) {
          csv += fmt::format("{},{},{},{},ok,{}\n", size.at("m").text(), size.at("n").text(), tile,
                             wide, time_us(size, tile, wide));
        }
      }
    }
    return csv;
  }

  Finished import(const std::string& csv, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"import", "--space", "k.json", "--data",
                                 scratch.write("times.csv", csv), "--device", card, "--trust"});
    return tune(flags, scratch.path());
  }
  Lookup lookup(const char* cache = "cache") const {
    return Lookup((scratch.path() / "k.json").string(), scratch.path() / cache);
  }

  Scratch scratch;
  Random random{1};
};

}  // namespace varitune::test
