#include "tools/formats/recorded/recorded.hpp"

#include <fmt/format.h>

#include <varitune/error.hpp>

#include "core/support/text.hpp"
#include "testing/testing.hpp"

namespace varitune {
namespace {

class Recorded : public testing::Test {
 protected:
  /// As "A,B: 1 x 2.5; 2 y failed", with times in microseconds.
  std::string read(std::string_view content) {
    const auto warn = [&](const std::string& message) { warnings += message; };
    const Recording recording = read_recorded(scratch.write("data", content), warn).at(0).recording;
    std::vector<std::string> rows;
    for (const Recording::Row& row : recording.rows) {
      std::string& text = rows.emplace_back();
      for (const Value& value : row.values) text += value.text() + " ";
      text += row.time_us ? fmt::format("{:.9g}", *row.time_us) : "failed";
    }
    return join(recording.parameters, ",") + ": " + join(rows, "; ");
  }

  test::Scratch scratch;
  std::string warnings;
};

TEST_F(Recorded, ReadsCsvHoweverASpreadsheetSavedIt) {
  for (const char* csv : {
           "B,F,status,time_ms\n1024,a,ok,1234.5\n32,b,compile_failed,\n",
           "\xEF\xBB\xBF"
           "B,F,status,time_ms\r\n1024,a,ok,1234.5\r\n32,b,fault,9",
           "B;F;Status;Time (ms)\n1024;a;OK;1234,5\n32;b;Failed;\n",
           "sep=;\nB;F;status;time_ms\n1.024;a;ok;1.234,5\n32,0;b;timeout;-\n",
           "B\tF\tTIME_US\n1024\ta\t1.2345E+06\n32\tb\n",
           "\"B\",\"F\",\"time_s\"\n\"1,024\",\"a\",\"1.2345\"\n\"32\",\"b\",\"N/A\"\n",
           "\"Timings, first run\",,\n,,\n\nB, F, time\n\n1024, a, 1234.5\n,,\n32, b, "
           "RuntimeFailedConfig\n",
           ",B,F,time_ms,,\n0,1024.00,a,\"1 234,5\",,\n,B,F,time_ms,,\n1,32,b,,,\n",
           "time [\xB5s]|B|F\n1234500|1024|a\n# a note\n|32|b\n",
       }) {
    EXPECT_EQ(read(csv), "B,F: 1024 a 1234500; 32 b failed") << csv;
  }
}

TEST_F(Recorded, ReadsUtf16AndQuotedText) {
  std::string wide = "\xFF\xFE";
  for (const char c : std::string_view("T\tON\ttime_us\r\n\"pair<\"\"a\"\",\t2>\"\tTRUE\t3\r\n")) {
    wide += {c, '\0'};
  }
  EXPECT_EQ(read(wide), "T,ON: pair<\"a\",\t2> true 3");
}

TEST_F(Recorded, ALaterRowSettlesTheDecimalMark) {
  EXPECT_EQ(read("B;time_us\n1;1,234\n2;0,125\n"), "B: 1 1.234; 2 0.125");
  EXPECT_EQ(read("B;time_us\n1;1,234\n2;2,000.5\n"), "B: 1 1234; 2 2000.5");
  EXPECT_EQ(read("B;time_us\n1;1.234\n2;2,5\n"), "B: 1 1234; 2 2.5");
  EXPECT_ERROR(InputError, read("B;time_us\n1;1,234\n"), "data:2", "'1,234'", "thousands");
}

TEST_F(Recorded, TakesLaterColumnsAsParametersOnlyWhereRowsNeedThem) {
  EXPECT_EQ(read("A,time_us,B\n1,5,1\n1,6,2\n"), "A,B: 1 1 5; 1 2 6");
  EXPECT_EQ(warnings, "");
  EXPECT_EQ(read("A,unused,time_us,GFLOP/s,note\n1,,5,200,odd\n2,,4,250\n"), "A: 1 5; 2 4");
  EXPECT_TRUE(test::mentions(warnings, {"'GFLOP/s'", "'note'"}));
}

TEST_F(Recorded, NamesThePlaceOfAFaultInCsv) {
  EXPECT_EQ(read("A,status,time_ms\n1,fine,2\n2,ok,2\n"), read("A,time_ms\n1,\n2,2\n"));
  EXPECT_ERROR(InputError, read(""), "data", "no header");
  EXPECT_ERROR(InputError, read("A,B\n1,2\n"), "time_ms");
  EXPECT_ERROR(InputError, read("A,time_ms\n"), "no results");
  EXPECT_ERROR(InputError, read("status,time_ms\nok,1\n"), "data:1", "parameter");
  EXPECT_ERROR(InputError, read("A,A,time_ms\n1,2,3\n"), "data:1", "'A'");
  EXPECT_ERROR(InputError, read("A,time_us,time_ms\n1,2,3\n"), "time_us", "time_ms");
  EXPECT_ERROR(InputError, read("A,time_ms\n1,2\n\n2,3,5\n"), "data:4", "3 cells");
  EXPECT_ERROR(InputError, read("A,time_ms,\n2,3,5\n"), "data:2", "without a name");
  EXPECT_ERROR(InputError, read("A,B,time_ms\n1,,2\n2,1,2\n"), "data:2", "'B'");
  EXPECT_ERROR(InputError, read("A,time_ms\n\"x\ny\",2\n1,2x\n"), "data:4", "'2x'");
  EXPECT_ERROR(InputError, read("A,status,time_ms\n1,ok,\n"), "data:2", "not a time");
  EXPECT_ERROR(InputError, read("A,time_ms\n1,-2\n"), "data:2", "'-2'");
  EXPECT_ERROR(InputError, read("A,time_ms\n1,\"2\n3,4\n"), "data:2", "quote");
  EXPECT_ERROR(InputError, read("\x1F\x8B\x08"), "gunzip");
  EXPECT_ERROR(InputError, read("PK\x03\x04"), "CSV");
}

TEST_F(Recorded, ReadsTheThreeVariantsOfT4) {
  EXPECT_EQ(read(R"({"metadata": {"timeunit": "milliseconds"}, "results": [
      {"configuration": {"B": 32}, "invalidity": "correct", "correctness": 1,
       "measurements": [{"name": "time", "value": 1.5, "unit": ""}]},
      {"configuration": {"B": 48}, "invalidity": "constraints", "correctness": 1},
      {"configuration": {"B": 64}, "invalidity": "compile", "correctness": 1,
       "measurements": [{"name": "__error__", "value": ""}]}]})"),
            "B: 32 1500; 64 failed");
  EXPECT_EQ(read(R"({"results": [
      {"configuration": {"B": 32}, "invalidity": "correct", "correctness": 1,
       "measurements": [{"name": "TotalDuration", "value": 1.5, "unit": "Microseconds"}]},
      {"configuration": {"B": 64}, "invalidity": "correctness", "correctness": 0,
       "measurements": [{"name": "TotalDuration", "value": 0.1, "unit": "Microseconds"}]}]})"),
            "B: 32 1.5; 64 failed");
  EXPECT_EQ(read(R"({"metadata": {"timeunit": "nanoseconds"}, "results": [
      {"configuration": {"B": "32", "F": "0.50"}, "invalidity": "correct", "times": {"runtimes": [1500]}}]})"),
            "B,F: 32 0.5 1.5");
}

constexpr std::string_view cache = R"({"tune_params_keys": ["y", "x"], "tune_params": {"x": [1, 2]},
"cache": {
"a,1": {"x": 1, "y": "a", "time": 0.5, "times": [0.4, 0.6], "power": NaN},
"a,2": {"x": 2, "y": "a", "time": "RuntimeFailedConfig"},
"b,1": {"x": 1, "y": "b}NaN", "__error__": "CompilationFailedConfig"},)";

TEST_F(Recorded, ReadsAKernelTunerCacheWhereverItStops) {
  const std::string all = "y,x: a 1 500; a 2 failed; b}NaN 1 failed";
  EXPECT_EQ(read(std::string(cache.substr(0, cache.size() - 1)) + "}}"), all);
  EXPECT_EQ(warnings, "");
  EXPECT_EQ(read(cache), all);
  EXPECT_TRUE(test::mentions(warnings, {"unfinished", "3 whole results"}));
  for (std::size_t size = cache.find("\"b,1\""); size < cache.size() - 1; ++size) {
    EXPECT_EQ(read(cache.substr(0, size)), "y,x: a 1 500; a 2 failed");
  }
  EXPECT_ERROR(InputError, read(cache.substr(0, cache.find("\"a,1\""))), "no results");
}

TEST_F(Recorded, NamesThePlaceOfAFaultInJson) {
  EXPECT_ERROR(InputError, read("{\n\"a\" 1}"), "data", "line 2");
  EXPECT_ERROR(InputError, read("{}"), "T4", "Kernel Tuner");
  EXPECT_ERROR(InputError, read("{\"a\":" + std::string(100000, '[')), "nested");
  EXPECT_ERROR(InputError, read(R"({"results": [3]})"), "results[0]", "configuration");
  EXPECT_ERROR(InputError, read(R"({"metadata": {"timeunit": "ticks"}, "results": []})"), "ticks");
  EXPECT_ERROR(InputError,
               read(R"({"results": [{"configuration": {"A": 1}, "invalidity": "compile"},
      {"configuration": {"B": 1}, "invalidity": "compile"}]})"),
               "results[1]", "parameters");
  EXPECT_ERROR(InputError, read(R"({"tune_params_keys": ["x"], "cache": {"1": {"time": 1}}})"),
               "cache[1]", "'x'");
}

}  // namespace
}  // namespace varitune
