// The bundled workloads through the real `tune`, on the CPU and on a GPU.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/space/domain.hpp"
#include "core/space/reader.hpp"
#include "core/support/locations.hpp"
#include "examples.hpp"
#include "measure/workers/cards.hpp"
#include "sample.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

struct Workload {
  std::string name;
  std::vector<const char*> awkward_problems;
  std::vector<Example> (*examples)();

  friend std::ostream& operator<<(std::ostream& out, const Workload& w) { return out << w.name; }
};

// 1x1, an odd size, and one that takes the aligned paths but that no block divides.
std::vector<Workload> workloads() {
  return {
      {"patch_l1",
       {"width=1,height=1,REPEAT=2", "width=329,height=37,REPEAT=1",
        "width=132,height=67,REPEAT=21"},
       patch_l1_examples},
      {"window_5x5",
       {"width=1,height=1", "width=131,height=37", "width=1032,height=67"},
       window_5x5_examples},
      {"region_centroid",
       {"width=1,height=1,regions=1", "width=131,height=77,regions=200",
        "width=1028,height=45,regions=12", "width=9,height=5,regions=0",
        "width=132,height=77,regions=700"},
       region_centroid_examples},
      {"raycast",
       {"width=1,height=1,shuffled=0", "width=131,height=9,shuffled=1"},
       raycast_examples},
      {"swap_rg", {"width=1,height=1", "width=331,height=207"}, swap_rg_examples},
  };
}

Json& argument(Json& space, std::string_view name) {
  for (Json& candidate : space["arguments"]) {
    if (candidate["name"] == name) return candidate;
  }
  throw Error(fmt::format("no argument {}", name));
}

/// A copy of a bundled space, to be changed and tuned.
class WorkloadCopy {
 public:
  explicit WorkloadCopy(const std::string& name)
      : bundled(read_space(source_dir() / "search_spaces" / (name + ".json"))),
        space(*bundled.document) {
    std::filesystem::copy(source_dir() / "kernel_templates", folder_.path() / "kernel_templates",
                          std::filesystem::copy_options::recursive);
  }

  void keep_only(const std::vector<Configuration>& configurations) {
    space["constraints"].push_back(one_of(configurations));
    kept_ = configurations;
  }

  /// Takes the problems, inputs and expected outputs from `examples`.
  void use(const std::vector<Example>& examples) {
    space["problems"] = Json::array();
    space["reference"] = Json::object();
    for (std::size_t i = 0; i < examples.size(); ++i) {
      Problem problem = examples[i].problem;
      for (Json& scalar : space["arguments"]) {
        if (problem.find(scalar["name"].get<std::string>())) scalar["value"] = scalar["name"];
      }
      problem.set("example", i);
      space["problems"].push_back(problem);
      for (const auto& [name, content] : examples[i].inputs) {
        argument(space, name)["fill"] = {{"file", store(name + "_given", i, content)}};
      }
      for (const auto& [name, content] : examples[i].outputs) {
        space["reference"]["files"][name] = store(name + "_expected", i, content);
      }
    }
  }

  Finished run(std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--space", folder_.write("spaces/copy.json", dump(space))});
    return tune(arguments, folder_.path(), {{"XDG_CACHE_HOME", folder_.path() / "compiled"}});
  }

  void expect_all_valid(const std::string& device) const {
    std::vector<std::string> arguments{"--device", device, "--strategy", "exhaustive", "--json"};
    for (const Json& problem : space["problems"]) {  // named, so that a busy CPU skips none
      arguments.insert(arguments.end(), {"--problem", problem.get<Problem>().text()});
    }
    const Finished finished = run(arguments);
    ASSERT_LE(finished.status, 1) << finished.err;
    EXPECT_EQ(finished.status, 0) << finished.err;
    const Json results = Json::parse(finished.out).at("results");
    ASSERT_EQ(results.size(), space.at("problems").size());
    for (const Json& result : results) {
      SCOPED_TRACE(dump(result["problem"]));
      EXPECT_EQ(result["trials"].size(), variants_at(result["problem"].get<Problem>(), device));
      for (const Json& trial : result["trials"]) EXPECT_EQ(trial["status"], "ok") << dump(trial);
      EXPECT_TRUE(result["best"].is_object() && result["best"]["validated"] == true);
    }
  }

  const Space bundled;
  Json space;

 private:
  /// Some need Hopper, or rows that are aligned.
  std::size_t variants_at(const Problem& problem, const std::string& device) const {
    const DeviceInfo info = select_cards(device).front().info;
    return std::ranges::count_if(
        kept_, [&](const Configuration& each) { return !violation(bundled, problem, info, each); });
  }

  std::string store(const std::string& stem, std::size_t example, const std::string& content) {
    folder_.write(fmt::format("spaces/{}_{}.raw", stem, example), content);
    return stem + "_{example}.raw";
  }

  Scratch folder_;
  std::vector<Configuration> kept_;
};

constexpr std::uint64_t sample_seed = 1;

void expect_sample_valid(const Workload& workload, const std::string& device) {
  WorkloadCopy copy(workload.name);
  copy.keep_only(covering_sample(copy.bundled, sample_seed));
  copy.space["problems"] = Json::array();
  for (const char* problem : workload.awkward_problems) {
    copy.space["problems"].push_back(Values::parse(problem));
  }
  copy.expect_all_valid(device);
  copy.use(workload.examples());
  copy.expect_all_valid(device);
}

class Bundled : public testing::TestWithParam<Workload> {};

TEST_P(Bundled, SampleIsRightOnHost) { expect_sample_valid(GetParam(), "host"); }

TEST_P(Bundled, SampleIsRightOnGpu) {
  REQUIRE_GPU();
  expect_sample_valid(GetParam(), "0");
}

TEST_P(Bundled, SampleCompilesWithNvrtc) {
  WorkloadCopy copy(GetParam().name);
  const std::vector<Configuration> sample = covering_sample(copy.bundled, sample_seed);
  copy.keep_only(sample);
  const Finished finished = copy.run({"check", "--all", "--json"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(Json::parse(finished.out)["valid"], sample.size());
}

TEST_P(Bundled, ReferenceKernelAgreesWithPlainLoop) {
  WorkloadCopy copy(GetParam().name);
  Json steps = copy.space["reference"];
  if (!steps.is_array()) steps = Json::array({steps});
  copy.space["kernel"] = {{"source", steps.back()["source"]}, {"entry", steps.back()["entry"]}};
  for (Json& step : steps) step.erase("source");
  copy.space["launch"] = steps;
  const auto domain =
      make_domain(copy.bundled, copy.bundled.problems.front(), DeviceInfo::for_arch(90));
  copy.keep_only({domain->configuration(domain->baseline())});
  copy.use(GetParam().examples());
  copy.expect_all_valid("host");
}

// So that a run with the default budget finds the best, and has every row of the docs' tables.
TEST_P(Bundled, DefaultBudgetCoversTheSpace) {
  const Space space = WorkloadCopy(GetParam().name).bundled;
  for (const Problem& problem : space.problems) {
    EXPECT_LE(make_domain(space, problem, DeviceInfo::for_arch(90))->size().count, 200) << problem;
  }
}

INSTANTIATE_TEST_SUITE_P(Workloads, Bundled, testing::ValuesIn(workloads()),
                         [](const auto& instance) { return instance.param.name; });

// Neither guard pages nor margins show a word that reaches a byte or two past a buffer's end.
TEST(PatchL1, WordLoadsStayInsideAnOddImageOnGpu) {
  REQUIRE_GPU();
  if (!find_program("compute-sanitizer")) GTEST_SKIP() << "no compute-sanitizer on PATH";
  for (const char* only : {"FORM=packed", "FORM=summed"}) {
    const Finished finished =
        WorkloadCopy("patch_l1")
            .run({"--device", "0", "--only", only, "--budget", "1", "--problem",
                  "width=131,height=37,REPEAT=41", "--sanitize"});
    EXPECT_EQ(finished.status, 0) << finished.err;
  }
}

TEST(RegionCentroid, TooManyRegionsShowInTheCountAndHarmNothing) {
  Example example = region_centroid_examples().front();
  example.problem.set("regions", 2);
  example.outputs = {{"count", std::string("\4\0\0\0", 4)}};  // all the slots there are
  for (const char* numbering : {"pass", "hash"}) {
    WorkloadCopy copy("region_centroid");
    const auto domain = make_domain(copy.bundled, copy.bundled.problems.front(),
                                    DeviceInfo::for_arch(90), {{"NUMBERING", numbering}});
    copy.keep_only({domain->configuration(domain->baseline())});
    copy.use({example});
    argument(copy.space, "table")["compare"] = "none";
    copy.expect_all_valid("host");
  }
}

}  // namespace
}  // namespace varitune::test
