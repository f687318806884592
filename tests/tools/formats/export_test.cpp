#include <nlohmann/json.hpp>

#include "core/store/winners.hpp"
#include "testing/testing.hpp"
#include "testing/update_winners.hpp"
#include "tools/formats/load_space.hpp"

namespace varitune {
namespace {

constexpr const char* space_text = R"({
  "kernel": {"source": "k.cu", "entry": "k<{TILE}>"},
  "problems": [{"n": [8, 5000000000], "class": "a\"é"}],
  "parameters": {"TILE": [1, 2, 3], "FAST": [false, true], "GAIN": [1.0], "MODE": ["x"]},
  "arguments": [],
  "launch": {"block": [1], "grid": [1]},
  "reference": "none"
})";

Problem problem(std::int64_t n) { return {{"n", n}, {"class", "a\"é"}}; }

Configuration configuration(int tile, bool fast) {
  return {{"TILE", tile}, {"FAST", fast}, {"GAIN", 1.0}, {"MODE", "x"}};
}

/// A cache with one trial of each status for n=8 on `host`, and fewer for n=5000000000.
class Export : public ::testing::Test {
 protected:
  Export() : space(load_space(scratch.write("k.json", space_text).string())) {
    store({}, 8, {Status::timeout}, "an earlier source");
    store({}, 8,
          {Status::wrong_result, Status::ok, Status::compile_error, Status::launch_error,
           Status::fault, Status::timeout});
    store({}, 5000000000, {Status::ok});
  }

  void store(const DeviceInfo& device, std::int64_t n, const std::vector<Status>& statuses,
             const std::string& source = "the source") {
    const Path cache = scratch.path() / "cache";
    Result result{.problem = problem(n),
                  .context = source + std::to_string(n),
                  .fingerprint = source,
                  .validated = true};
    JournalWriter journal(journal_path(cache, device, "k"));
    for (int index = 0; const Status status : statuses) {
      Trial trial{result.context,
                  source,
                  result.problem,
                  configuration(index / 2 + 1, index % 2 == 1),
                  {.status = status, .validated = true},
                  0.25,
                  0,
                  1767225600123};
      if (status == Status::ok) {
        trial.outcome.timing = {.time_us = 12.5, .samples = 4, .batch = 200};
        result.ranking.push_back({trial.parameters, *trial.outcome.timing, {}});
      }
      journal.append(trial);
      ++index;
    }
    test::update_winners(
        cache, device, space, result.problem, [](const std::string&) {},
        [&](const Result*) { return result; });
  }

  test::Finished exported(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"export", "--cache-dir", "cache", "--format"});
    return test::tune(arguments, scratch.path());
  }

  Json document(const std::vector<std::string>& arguments) {
    return Json::parse(exported(arguments).out);
  }

  ::testing::AssertionResult refused(const std::vector<std::string>& arguments,
                                     const std::vector<std::string>& parts) {
    const test::Finished run = exported(arguments);
    if (run.status != 2) return ::testing::AssertionFailure() << "status " << run.status << run.err;
    return test::mentions(run.err, parts);
  }

  test::Scratch scratch;
  Space space;
};

TEST_F(Export, T4HoldsTheCurrentTrialsOfOneProblem) {
  const Json t4 = document({"t4", "--problem", "n=8"});
  EXPECT_EQ(t4["schema_version"], "1.0.0");
  EXPECT_EQ(t4["metadata"]["timeunit"], "milliseconds");
  std::string verdicts;
  for (const Json& result : t4["results"])
    verdicts += result["invalidity"].get<std::string>() + " ";
  EXPECT_EQ(verdicts, "correctness correct compile runtime runtime timeout ");
  EXPECT_EQ(t4["results"][0]["correctness"], 0);
  EXPECT_EQ(t4["results"][0]["measurements"], Json::array());
  EXPECT_EQ(t4["results"][1], Json::parse(R"({
    "timestamp": "2026-01-01 00:00:00.123000+00:00",
    "configuration": {"TILE": 1, "FAST": true, "GAIN": 1.0, "MODE": "x"},
    "times": {"compilation_time": 240, "compilation": 240, "benchmark": 10, "framework": 0,
              "search_algorithm": 0, "validation": 0, "runtimes": [0.0125]},
    "invalidity": "correct", "correctness": 1, "validated": true, "objectives": ["time"],
    "measurements": [{"name": "time", "value": 0.0125, "unit": "ms"}]})"));
}

TEST_F(Export, T4ForKttHasStringsAndNoTimeout) {
  const Json last = document({"t4-ktt", "--problem", "n=8"})["results"].back();
  EXPECT_EQ(last["configuration"]["TILE"], "3");
  EXPECT_EQ(last["invalidity"], "runtime");
  EXPECT_EQ(last["times"]["runtimes"].size(), 1);
}

TEST_F(Export, KernelTunerKeysArePythonsText) {
  const test::Finished run = exported({"kernel-tuner", "--space", "k.json", "--problem", "n=8"});
  EXPECT_TRUE(run.out.ends_with("}\n}\n}\n"));
  const Json cache = Json::parse(run.out);
  EXPECT_EQ(std::prev(cache.end()).key(), "cache");
  EXPECT_EQ(cache["kernel_name"], "k<TILE>");
  EXPECT_EQ(cache["tune_params_keys"], Json({"TILE", "FAST", "GAIN", "MODE"}));
  EXPECT_EQ(cache["tune_params"]["TILE"], Json({1, 2, 3}));
  EXPECT_EQ(cache["cache"].size(), 6);
  EXPECT_EQ(cache["cache"].at("1,True,1.0,x").at("time"), 0.0125);
  EXPECT_EQ(cache["cache"].at("1,False,1.0,x").at("__error__"), "RuntimeFailedConfig");
  EXPECT_EQ(cache["cache"].at("2,False,1.0,x").at("__error__"), "CompilationFailedConfig");
  EXPECT_TRUE(
      test::mentions(exported({"kernel-tuner", "--problem", "n=5000000000"}).err, {"1 of 6"}));
}

TEST_F(Export, ReplayFindsTheWinnerInEachFormat) {
  for (const char* format : {"t4", "t4-ktt", "kernel-tuner"}) {
    ASSERT_EQ(exported({format, "--problem", "n=8", "--out", "new/r.json"}).status, 0);
    const test::Finished run = test::tune(
        {"replay", "--data", "new/r.json", "--strategy", "exhaustive", "--json"}, scratch.path());
    ASSERT_EQ(run.status, 0) << run.err;
    const Json replay = Json::parse(run.out);
    EXPECT_EQ(replay["evaluations"], 6) << format;
    EXPECT_EQ(replay["best"]["parameters"].get<Values>(), configuration(1, true)) << format;
    EXPECT_DOUBLE_EQ(replay["best"]["time_us"].get<double>(), 12.5) << format;
  }
}

TEST_F(Export, TheHeaderCompilesAlone) {
  store({.name = "NVIDIA H100"}, 8, {Status::fault, Status::fault, Status::ok});
  ASSERT_EQ(exported({"header", "--space", "k", "--out", "k.hpp"}).status, 0);
  scratch.write("use.cpp", R"(#include "k.hpp"
    using namespace tuned_k;
    static_assert(winner_count == 3, "");
    static_assert(winners[0].parameters.FAST && winners[0].time_us == 12.5, "");
    static_assert(winners[1].problem.n == 5000000000 && winners[1].problem.class_[1] == '"', "");
    static_assert(winners[2].device[0] == 'N' && winners[2].parameters.TILE == 2, "");)");
  const test::Finished compiler =
      test::run({VARITUNE_CXX, "-std=c++11", "-nostdinc", "-Wall", "-Wextra", "-pedantic",
                 "-Werror", "-fsyntax-only", "use.cpp"},
                scratch.path());
  EXPECT_EQ(compiler.status, 0) << compiler.err;
}

TEST_F(Export, TheHeaderLeavesOutStaleAndFailedResults) {
  store({}, 8, {Status::ok}, "a later source");
  const test::Finished run = exported({"header"});
  EXPECT_TRUE(test::mentions(run.out, {"winner_count = 1", "/*n=*/8"}));
  EXPECT_TRUE(test::mentions(run.err, {"n=5000000000", "source has changed"}));
  store({}, 8, {Status::fault}, "the last source");
  EXPECT_TRUE(refused({"header"}, {"no variant worked", "no winner"}));
}

TEST_F(Export, TheHeaderHeedsTheSpaceAsItNowIs) {
  scratch.write("k.cu", "");
  store({}, 8, {Status::ok, Status::fault, Status::ok}, source_fingerprint(make_bundle(space)));
  std::string narrower = space_text;
  scratch.write("k.json", narrower.insert(1, R"("constraints": ["TILE > 1"],)"));
  for (const char* name : {"k", "k.json"}) {
    const test::Finished run = exported({"header", "--space", name});
    EXPECT_TRUE(test::mentions(run.out, {"winner_count = 1", "/*TILE=*/2"}));
    EXPECT_TRUE(test::mentions(run.err, {"TILE=1", "left out", "TILE > 1"}));
  }
}

TEST_F(Export, TheHeaderHasNoWinnerOfASourceThatWasEditedSince) {
  scratch.write("k.cu", "constexpr int edited = 1;");
  for (const char* name : {"k", "k.json"})
    EXPECT_TRUE(refused({"header", "--space", name}, {"source has changed", "no winner"}));
}

TEST_F(Export, ListsTheChoicesWhereTooMuchOrNothingMatches) {
  EXPECT_TRUE(refused({"t4"}, {"--problem", "n=8", "n=5000000000"}));
  EXPECT_TRUE(refused({"header", "--problem", "n=9"}, {"n=9", "n=8"}));
  EXPECT_TRUE(refused({"t4", "--space", "q"}, {"'q'", "of k"}));
  EXPECT_TRUE(refused({"xml"}, {"'xml'", "kernel-tuner"}));
  store({.name = "NVIDIA H100 PCIe"}, 8, {Status::ok});
  EXPECT_TRUE(refused({"t4"}, {"--device", "host, nvidia-h100-pcie"}));
  EXPECT_TRUE(refused({"t4", "--device", "H10"}, {"'H10'"}));
  EXPECT_EQ(document({"t4", "--device", "H100"})["metadata"]["device"], "NVIDIA H100 PCIe");
}

TEST_F(Export, ASpaceKeepsItsFilesWhereverItIsWritten) {
  scratch.write("my kernels/a.pgm", "P2 3 1 9 1 2 3");
  scratch.write("my kernels/s.json", R"json({
    "kernel": {"source": "k.cu", "entry": "k", "include_dirs": ["inc", "/usr/include"]},
    "problems": [{"file": "a.pgm"}],
    "parameters": {"source": ["x", "y"]},
    "arguments": [{"name": "file", "type": "uint8", "role": "inout", "fill": {"file": "{file}"},
                   "shape": ["file_shape('a.pgm')[0]", "file_shape(file)[1]"]}],
    "launch": {"block": [1], "grid": [1]},
    "reference": {"files": {"file": "../b.npy"}}})json");
  ASSERT_EQ(exported({"space", "--space", "my kernels/s.json", "--out", "out/t.json"}).status, 0);
  const Space moved = load_space((scratch.path() / "out/t.json").string());
  EXPECT_EQ(moved.name, "s");
  EXPECT_EQ(moved.launch.source, "../my kernels/k.cu");
  EXPECT_EQ(moved.include_dirs, (std::vector<std::string>{"../my kernels/inc", "/usr/include"}));
  EXPECT_EQ(moved.arguments[0].buffer().fill->file, "../my kernels/{file}");
  EXPECT_EQ(moved.reference.files.at("file"), "../b.npy");
  EXPECT_EQ((*moved.document)["parameters"]["source"], Json({"x", "y"}));
  const Scope scope = moved.scope(moved.problems[0], {});
  EXPECT_EQ(moved.arguments[0].buffer().shape[0].evaluate_size(scope), 1);
  EXPECT_EQ(moved.arguments[0].buffer().shape[1].evaluate_size(scope), 3);
}

TEST_F(Export, AConvertedT1FileIsTheSameSpaceAndTheOriginalStays) {
  for (const char* sample : {"ktt.json", "kernel_tuner.json"}) {
    const Path t1 = scratch.write(
        "t1.json", read_file(test::source_dir() / "tests/tools/formats/samples" / sample));
    EXPECT_TRUE(refused({"space", "--space", "t1.json", "--out", "./t1.json"}, {"being read"}));
    ASSERT_EQ(exported({"space", "--space", "t1.json", "--out", "native.json"}).status, 0);
    const Space native = load_space((scratch.path() / "native.json").string());
    const Space original = load_space(t1.string());
    EXPECT_EQ(native.document->size(), original.document->size());
    for (const auto& part : original.document->items())
      EXPECT_EQ(native.document->at(part.key()), part.value());
  }
}

}  // namespace
}  // namespace varitune
