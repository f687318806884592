// Files as other tools leave them.
#include <fmt/format.h>

#include <varitune/error.hpp>

#include "core/data/array_file.hpp"
#include "testing/testing.hpp"
#include "tools/formats/recorded/recorded.hpp"

namespace varitune {
namespace {

struct ForeignFiles : ::testing::Test {
  Recording read(const std::string& content) {
    const auto warn = [&](const std::string& message) { warnings += message; };
    return read_recorded(scratch.write("data", content), warn).at(0).recording;
  }

  std::string gzipped(const std::string& text) const {
    return test::run({"gzip", "-c", scratch.write("plain", text)}).out;
  }

  test::Scratch scratch;
  std::string warnings;
};

TEST_F(ForeignFiles, GzipIsUnpacked) {
  std::string rows;
  for (int x = 0; x < 20'000; ++x) rows += fmt::format("{},2\n", x);
  const std::string packed = gzipped("X,time_us\n") + gzipped(rows);
  EXPECT_EQ(read(packed).rows.size(), 20'000U);
  EXPECT_ERROR(InputError, read(packed.substr(0, packed.size() - 9)), "data: ", "cut short");
  EXPECT_ERROR(InputError, read(packed + "more"), "data: cannot unpack");
  EXPECT_ERROR(InputError, recorded::gunzip(packed, "data", 1024), "limit of 1.00 KiB");

  const std::string trial =
      R"({"format":1,"parameters":{"X":1},"status":"ok","time_us":2.5,"context":"c"})";
  EXPECT_EQ(read(gzipped(trial + "\ntorn\n")).rows.at(0).time_us, 2.5);
  EXPECT_TRUE(test::mentions(warnings, {"data:2", "torn"}));
}

TEST_F(ForeignFiles, AnotherObjectiveIsNotReadAsTimeUnlessItIsARate) {
  const auto cache = [](const char* objective, const char* time) {
    return fmt::format(R"({{"tune_params_keys": ["X"], "objective": {0}, "cache": {{
        "1": {{"X": 1, "{1}": 1, "GFLOP/s": 8, "energy": 9}},
        "2": {{"X": 2, "{1}": 2, "GFLOP/s": 4, "energy": 3}},
        "3": {{"X": 3, "GFLOP/s": "InvalidConfig"}}}}}})",
                       objective, time);
  };
  EXPECT_ERROR(InputError, read(cache(R"("energy")", "time")), "data: ", "objective is 'energy'");
  EXPECT_ERROR(InputError, read(cache(R"(["GFLOP/s"])", "other")), "objective is 'GFLOP/s'");
  EXPECT_EQ(read(cache(R"(["energy", "time"])", "time")).rows.size(), 3U);
  EXPECT_EQ(warnings, "");
  EXPECT_EQ(read(cache(R"("GFLOP/s")", "time")).rows.at(1).time_us, 2000);
  EXPECT_TRUE(test::mentions(warnings, {"data: ", "'GFLOP/s'"}));

  const auto result = [](int x) {
    return fmt::format(R"({{"configuration": {{"X": {0}}}, "times": {{"runtimes": [{0}]}},
        "invalidity": "correct", "objectives": ["energy"],
        "measurements": [{{"name": "energy", "value": 5}}]}})",
                       x);
  };
  EXPECT_ERROR(InputError, read(R"({"results": [)" + result(1) + "," + result(2) + "]}"),
               "objective is 'energy'");
}

TEST_F(ForeignFiles, AGreyPngOfFewBitsKeepsItsValues) {
  EXPECT_EQ(read_array(test::source_dir() / "tests/tools/formats/samples/two_bits.png").bytes,
            (Bytes{std::byte{0}, std::byte{1}, std::byte{2}, std::byte{3}}));
}

}  // namespace
}  // namespace varitune
