#include <array>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/space/domain.hpp"
#include "core/support/text.hpp"
#include "testing/testing.hpp"
#include "tools/formats/load_space.hpp"

namespace varitune {
namespace {

using Sizes = std::vector<std::uint64_t>;
using Strings = std::vector<std::string>;

/// `text` with the first `from` replaced.
std::string edited(std::string text, const std::string& from, const std::string& to) {
  const std::size_t at = text.find(from);
  if (at != std::string::npos) return text.replace(at, from.size(), to);
  ADD_FAILURE() << "the text has no " << from;
  return text;
}

class T1 : public ::testing::Test {
 protected:
  Space load(const std::string& text) {
    warnings.clear();
    return load_space(scratch.write("sub/t1.json", text).string(),
                      [&](const std::string& message) { warnings += message + "\n"; });
  }
  Space ktt(const std::string& from, const std::string& to) {
    return load(edited(ktt_file, from, to));
  }
  Space kernel_tuner(const std::string& from, const std::string& to) {
    return load(edited(kernel_tuner_file, from, to));
  }
  /// With further keys in its KernelSpecification.
  Space ktt_with(const std::string& keys) { return ktt(R"("Language")", keys + R"(, "Language")"); }

  const Path samples = test::source_dir() / "tests/tools/formats/samples";
  const std::string ktt_file = read_file(samples / "ktt.json");
  const std::string kernel_tuner_file = read_file(samples / "kernel_tuner.json");
  test::Scratch scratch;
  std::string warnings;
};

std::unique_ptr<Domain> domain_of(const Space& space) {
  return make_domain(space, space.problems[0], {});
}

Scope baseline_scope(const Space& space) {
  const auto domain = domain_of(space);
  return space.scope(space.problems[0], {}, domain->configuration(domain->baseline()));
}

Sizes sizes(const Space& space, const std::vector<Expression>& extents) {
  Sizes all;
  for (const Expression& extent : extents)
    all.push_back(extent.evaluate_size(baseline_scope(space)));
  return all;
}

Sizes grid(const Space& space) { return sizes(space, space.launch.steps[0].grid); }
Sizes block(const Space& space) { return sizes(space, space.launch.steps[0].block); }

std::pair<double, double> tolerance(const Space& space) {
  const spec::Tolerance& given = space.arguments[1].buffer().tolerance.value();
  return {given.abs.evaluate({}).as_double(), given.rel.evaluate({}).as_double()};
}

TEST_F(T1, KttCountsItsGridInThreadsOrInBlocks) {
  EXPECT_EQ(block(load(ktt_file)), (Sizes{32, 1, 1}));
  EXPECT_EQ(grid(load(ktt_file)), (Sizes{8, 1, 1}));
  EXPECT_EQ(grid(ktt("256 // ITEMS", "defaultSize + 62")), (Sizes{1, 1, 1}));
  EXPECT_EQ(grid(ktt(R"("GlobalSizeType": "OpenCL",)", "")), (Sizes{256, 1, 1}));
  EXPECT_EQ(ktt_with(R"("SharedMemory": 96)").launch.steps[0].shared_bytes->evaluate_size({}), 96);
}

TEST_F(T1, KttArgumentsKeepTheirTypesFillsAndRoles) {
  const Space space = load(ktt_file);
  EXPECT_EQ(warnings, "");
  EXPECT_EQ(space.name, "t1");
  EXPECT_EQ(domain_of(space)->size().count, 3);
  EXPECT_EQ(space.arguments[0].buffer().role, Role::in);
  EXPECT_EQ(space.arguments[1].buffer().role, Role::inout);
  EXPECT_TRUE(space.arguments[1].buffer().compared);
  const spec::Argument& calls = space.arguments[2];
  EXPECT_EQ(calls.buffer().type, "int32");
  EXPECT_FALSE(calls.buffer().compared);
  EXPECT_EQ(calls.buffer().fill->kind, spec::Fill::Kind::uniform);
  EXPECT_EQ(sizes(space, calls.buffer().fill->operands), (Sizes{0, 9}));
  EXPECT_EQ(calls.buffer().fill->seed, 5);
  EXPECT_EQ(ktt(R"("FillValue": 256)", R"("FillValue": 16777217)")
                .arguments[4]
                .as<spec::Scalar>()
                ->value[0]
                .evaluate({}),
            Value(16777217));
}

TEST_F(T1, WideAndCustomTypesBecomeAnExtent) {
  const std::string out = R"("out", "Type": "float")";
  EXPECT_EQ(ktt(out, R"("out", "Type": "half4")").arguments[1].buffer().type, "float16x4");
  const Space wide = ktt(out, R"("out", "Type": "double8")");
  EXPECT_EQ(sizes(wide, wide.arguments[1].buffer().shape), (Sizes{256, 8}));

  scratch.write("sub/data/a.bin", std::string(40, 'x'));
  std::string text = edited(ktt_file, R"("float", "MemoryType": "Vector", "Size": 256,)",
                            R"("custom", "MemoryType": "Vector",)");
  text = edited(text, R"("Generator", "DataSource": "i % 7")",
                R"("BinaryRaw", "DataSource": "data\\a.bin")");
  const Space custom = load(text);
  EXPECT_EQ(custom.arguments[0].buffer().fill->file, "data/a.bin");
  EXPECT_EQ(sizes(custom, custom.arguments[0].buffer().shape), (Sizes{10, 4}));
}

TEST_F(T1, ValidationMethodsBecomeTolerances) {
  const auto with = [&](const std::string& method) {
    return ktt(R"("TargetName")", R"("ValidationMethod": ")" + method + R"(", "TargetName")");
  };
  EXPECT_EQ(tolerance(load(ktt_file)), std::pair(0.01, 0.0));
  EXPECT_EQ(tolerance(ktt(R"(, "ValidationThreshold": 0.01)", "")), std::pair(1e-4, 0.0));
  EXPECT_EQ(tolerance(ktt(R"("Conditions")", R"("Conditions": [], "Unused")")),
            std::pair(0.01, 0.0));
  EXPECT_EQ(tolerance(with("SideBySideRelativeComparison")), std::pair(1e-4, 0.01));
  EXPECT_EQ(tolerance(with("AbsoluteDifference")), std::pair(0.01 / 256, 0.0));
  EXPECT_TRUE(test::mentions(warnings, {"ValidationMethod", "sum"}));
}

TEST_F(T1, OptionsAreSplitAndTemplateArgumentsAdded) {
  EXPECT_EQ(load(ktt_file).options, Strings{});
  const Space space = ktt(R"([""])", R"(["-use_fast_math  -D A=1", "-I", "inc"])");
  EXPECT_EQ(space.options, (Strings{"-use_fast_math", "-DA=1"}));
  EXPECT_EQ(space.include_dirs, Strings{"inc"});
  EXPECT_EQ(ktt_with(R"("KernelTypeNames": ["float", "ITEMS"])").entry, "scale<float, {ITEMS}>");
}

TEST_F(T1, KttWritesRealParametersWithAPoint) {
  const Space space = ktt(R"("uint", "Values": "[32]")", R"("float", "Values": "[32, 1e-7]")");
  const std::vector<Value> values = domain_of(space)->axes()[0].values;
  EXPECT_EQ(values[0].text(), "32.0");
  EXPECT_EQ(values[1], Value(1e-7));
}

TEST_F(T1, KernelTunerDividesTheProblemSize) {
  const Space space = load(kernel_tuner_file);
  EXPECT_EQ(space.problems[0], (Problem{{"problem_size_x", 100}}));
  EXPECT_EQ(block(space), (Sizes{32, 1, 1}));
  EXPECT_EQ(grid(space), (Sizes{2, 1, 1}));
  const std::string divisors = R"(["block_size_x", "tile"])";
  EXPECT_EQ(grid(kernel_tuner(divisors, "[]")), (Sizes{4, 1, 1}));
  EXPECT_EQ(grid(kernel_tuner(divisors, R"(["tile + 1", "5 / 2"])")), (Sizes{17, 1, 1}));
  EXPECT_EQ(grid(kernel_tuner("[100]", R"([100, "tile * 3"])")), (Sizes{2, 6, 1}));

  const std::string text = edited(kernel_tuner_file, divisors, "[]");
  EXPECT_EQ(block(load(edited(text, "block_size_x", "BLOCK_SIZE_Y"))), (Sizes{256, 32, 1}));
  EXPECT_EQ(grid(load(edited(text, "block_size_x", "other"))), (Sizes{100, 1, 1}));
}

TEST_F(T1, KernelTunerAddsItsMacros) {
  const Values values = baseline_scope(load(kernel_tuner_file)).values;
  const Values expected = {{"kernel_tuner", 1}, {"block_size_x", 32}, {"block_size_z", 1},
                           {"grid_size_x", 2},  {"grid_size_y", 1},   {"tile", 2}};
  for (const auto& [name, value] : expected) EXPECT_EQ(values.at(name), value) << name;
}

TEST_F(T1, KernelTunerSizesReadWholeValueLists) {
  const Space space = load(kernel_tuner_file);
  EXPECT_EQ(sizes(space, space.arguments[1].buffer().shape), Sizes{103});
  EXPECT_EQ(space.arguments[1].buffer().fill->kind, spec::Fill::Kind::normal);
  EXPECT_EQ(space.reference.kind, spec::Reference::Kind::parameters);
}

TEST_F(T1, KernelTunerAlsoLooksForTheKernelOneFolderUp) {
  scratch.write("weigh.cu", "");
  EXPECT_EQ(load(kernel_tuner_file).launch.source, "../weigh.cu");
  scratch.write("sub/weigh.cu", "");
  EXPECT_EQ(load(kernel_tuner_file).launch.source, "weigh.cu");
}

TEST_F(T1, TheLowestBudgetOfEachKindCounts) {
  const Space space = ktt(R"("Deterministic"})", R"("genetic_algorithm",
      "Attributes": [{"Name": "max_fevals", "Value": "12"}]},
    "Budget": [{"Type": "ConfigurationCount", "BudgetValue": 20},
               {"Type": "TuningDuration", "BudgetValue": 1.5},
               {"Type": "ConfigurationFraction", "BudgetValue": 0.25}])");
  EXPECT_EQ(space.search.strategy, "genetic");
  EXPECT_EQ(space.search.trials, 12);
  EXPECT_EQ(space.search.seconds, 1.5);
  EXPECT_EQ(space.search.fraction, 0.25);
}

TEST_F(T1, RefusesByNameWhatItCannotHonour) {
  const std::array<const char*, 4> cases[] = {
      {R"("CUDA")", R"("OpenCL")", "Language", "'OpenCL'"},
      {R"("Generator")", R"("Script")", "Arguments[0].FillType", "'Script'"},
      {R"("Generator")", R"("BinaryHDF")", "Arguments[0].FillType", "'BinaryHDF'"},
      {R"("Scalar")", R"("Local")", "Arguments[3].MemoryType", "'Local'"},
      {"Deterministic", "ProfileBased", "Search.Name", "'ProfileBased'"},
      {R"("Deterministic")", R"("Random", "Attributes": [{"Name": "popsize", "Value": 5}])",
       "Attributes[0]", "'popsize'"},
      {R"("Language")", R"("Profiling": true, "Language")", "Profiling", "not supported"},
      {R"("Language")", R"("SimulationInput": "a", "Language")", "SimulationInput", "tune replay"},
      {R"("TypeSize": 4)", R"("TypeSize": 8)", "Arguments[0].TypeSize", "4 bytes"},
      {R"("TargetName": "out")", R"("TargetName": "put")", "TargetName", "'put'"},
      {R"("TargetName": "out")", R"("TargetName": "n")", "ReferenceArguments[0]", "not a Vector"},
      {R"("KernelName": "scale",)", "", "KernelSpecification", "'KernelName' is missing"},
      {": 0.5", ": NaN", "Arguments[3].FillValue", "finite"},
      {"[32]", "[-32]", "TuningParameters[0].Values", "-32 is not of type uint"},
      {"[32]", "range(10**12)", "TuningParameters[0].Values", "range"},
      {"[32]", "open('x')", "TuningParameters[0].Values", "open"},
      {"<= 128", "<= LIMIT", "ConfigurationSpace.Conditions[0]", "'LIMIT'"},
      {"256 // ITEMS", "256 // ITEM", "KernelSpecification.GlobalSize", "'ITEM'"}};
  for (const auto& c : cases) EXPECT_ERROR(InputError, ktt(c[0], c[1]), "t1.json: ", c[2], c[3]);
}

TEST_F(T1, ReadsWhatBatWrites) {
  const auto with = [&](const std::string& keys) {
    return ktt(R"("KernelSpecification")", keys + R"(, "KernelSpecification")");
  };
  EXPECT_EQ(with(R"("Budget": {"Type": "ConfigurationCount", "BudgetValue": 2})").search.trials,
            2U);
  with(R"("General": {"FormatVersion": "0.0.1", "Objective": "GFLOPs"})");
  EXPECT_TRUE(test::mentions(warnings, {"General.Objective", "fastest"}));
  EXPECT_ERROR(InputError, with(R"("General": {"FormatVersion": "2.0.0"})"), "only version 1");
  EXPECT_ERROR(InputError, with(R"("General": {"FormatVersion": "new"})"), "expected a version");
  const Space lanes = ktt(R"("TypeSize": 4)", R"("TypeSize": 1)");
  EXPECT_EQ(*lanes.document, *load(ktt_file).document);
  EXPECT_ERROR(InputError, ktt("LocalSize", "blockSize"), "blockSize", "draft of T1", "LocalSize");
  EXPECT_ERROR(InputError, load(R"({"configuration_space": {}})"), "draft of T1");
}

TEST_F(T1, LaterErrorsStillNameTheT1Key) {
  EXPECT_ERROR(InputError, domain_of(ktt("<= 128", "< 0")),
               "t1.json: ConfigurationSpace.Conditions[0]");
  EXPECT_ERROR(InputError, grid(ktt("256 // ITEMS", "1 // (ITEMS - 1)")),
               "t1.json: KernelSpecification.GlobalSize");
}

TEST_F(T1, WarnsOfKeysThatHaveNoEffect) {
  ktt(R"("ReferenceArguments")", R"("Device": {"DeviceId": 1}, "ReferenceArgument")");
  EXPECT_TRUE(test::mentions(warnings, {"did you mean 'ReferenceArguments'", "--device"}));
}

TEST_F(T1, ReadsFilesAsEditorsSaveThem) {
  std::string utf16 = "\xFF\xFE";
  for (const char c : "// a comment\n" + edited(ktt_file, "[\"\"]", "[\"\",]")) {
    if (c == '\n') utf16 += {'\r', '\0'};
    utf16 += {c, '\0'};
  }
  EXPECT_EQ(grid(load(utf16)), (Sizes{8, 1, 1}));
  EXPECT_EQ(grid(load(to_lower(ktt_file))), (Sizes{8, 1, 1}));
  EXPECT_EQ(kernel_tuner("[100]", "[100.0]").problems[0].text(), "problem_size_x=100");
  EXPECT_EQ(kernel_tuner(": 2}", R"(: "2"})").parameters[1].default_value, Value(2));
  EXPECT_EQ(tolerance(ktt("0.01", R"("0.01")")).first, 0.01);
  EXPECT_ERROR(InputError, ktt("0.01", R"("0,01")"), "ValidationThreshold",
               "'0,01' is not a number");
}

}  // namespace
}  // namespace varitune
