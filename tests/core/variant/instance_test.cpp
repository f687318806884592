#include <cstring>

#include <varitune/error.hpp>
#include <varitune/outcome.hpp>

#include "core/variant/launch_plan.hpp"
#include "core/variant/project.hpp"

namespace varitune::test {
namespace {

using Macros = Project;
using Variants = Project;
using Fills = Project;

std::string macros(const Variant& variant) {
  std::string text;
  for (const Program::Macro& macro : variant.program.macros)
    text += macro.name + '=' + macro.value + ' ';
  return text;
}

template <typename T>
T read(const Bytes& bytes, std::size_t at = 0) {
  T value;
  std::memcpy(&value, &bytes.at(at), sizeof value);
  return value;
}

/// Compiled code in which every kernel has parameters of these sizes.
class Signed final : public Module, Function {
 public:
  explicit Signed(std::vector<std::size_t> sizes) : sizes_(std::move(sizes)) {}

  LaunchPlan plan(const Variant& variant) { return {variant, *this, {}}; }
  const Function& function(const std::string&) override { return *this; }
  Symbol symbol(const std::string&) override { return {}; }
  std::vector<std::size_t> parameter_sizes() const override { return sizes_; }
  Usage usage() const override { return {.max_threads = 1024}; }
  int blocks_per_sm(std::uint64_t, std::uint64_t) const override { return 1; }

 private:
  std::vector<std::size_t> sizes_;
};

Members with_buffer(const std::string& keys) {
  return {{"arguments", fmt::format(R"([{{"name": "b", {}}}])", keys)}};
}

TEST_F(Macros, SpellEachKindOfValue) {
  write("k.cu", "FLAG REAL WHOLE BIG MODE MODE_a MODE_b_c HIDDEN n");
  EXPECT_EQ(
      macros(
          variant({{"defines", R"({"BIG": "2**64 - 1", "n": "n + 1"})"},
                   {"parameters", R"({"BLOCK": [1], "FLAG": [true], "REAL": [1e-7], "WHOLE": [2.0],
                                "MODE": ["a", "b c"], "HIDDEN": {"values": [1], "define": false}})"}},
                  {{"BLOCK", 1},
                   {"FLAG", true},
                   {"REAL", 1e-7},
                   {"WHOLE", 2.0},
                   {"MODE", "a"},
                   {"HIDDEN", 1}})),
      "BIG=18446744073709551615ULL FLAG=1 MODE=a MODE_a=1 MODE_b_c=0 REAL=1e-07 WHOLE=2.0 n=101 ");
}

TEST_F(Macros, OneCompileServesLaunchShapesThatTheSourceCannotSee) {
  write("k.cu", "// BLOCK\n__global__ void k() { puts(\"BLOCK\"); int BLOCKS; }");
  const Variant small = variant({}, {{"BLOCK", 32}});
  const Variant large = variant({}, {{"BLOCK", 64}});
  EXPECT_EQ(small.program.hash(), large.program.hash());
  EXPECT_NE(small.launch_hash(), large.launch_hash());
  write("k.cu", "int x = BLOCK;");
  EXPECT_NE(variant({}, {{"BLOCK", 32}}).program.hash(),
            variant({}, {{"BLOCK", 64}}).program.hash());
}

TEST_F(Macros, StayWhereTheyAreReadIndirectly) {
  const Members members{
      {"defines",
       R"({"TILE_X2": 1, "NDEBUG": 1, "OUTER": "'INNER'", "INNER": 2, "IN_OPTION": 3, "NEVER": 4})"},
      {"kernel", R"({"source": "k.cu", "entry": "k", "options": ["-DA=IN_OPTION"]})"}};
  write("k.cu", "#define TILE(axis, n) TILE_##axis##n\nint x = TILE(X, 2) + OUTER;");
  EXPECT_EQ(macros(variant(members)), "INNER=2 IN_OPTION=3 NDEBUG=1 OUTER=INNER TILE_X2=1 ");
  write("k.cu", "_Pragma(\"unroll BLOCK\")");
  EXPECT_EQ(macros(variant()), "BLOCK=32 ");
  write("k.cu", "BL\\\nOCK");
  EXPECT_EQ(macros(variant()), "BLOCK=32 ");
}

TEST_F(Variants, LayStructsOutAsC) {
  const Variant made = variant({{"arguments", R"([
      {"name": "data", "type": "uint8", "shape": [4]},
      {"name": "s", "fields": [{"type": "int8", "value": -2}, "data", {"type": "float32x4", "value": [1, 2, 3, 4]},
                               {"type": "int16", "value": "BLOCK"}]}])"}});
  const Argument& s = made.arguments[1];
  EXPECT_EQ(s.value.size(), 48);
  EXPECT_EQ(read<std::int8_t>(s.value), -2);
  ASSERT_EQ(s.pointers.size(), 1);
  EXPECT_EQ(s.pointers[0].offset, 8);
  EXPECT_EQ(read<float>(s.value, 28), 4);
  EXPECT_EQ(read<std::int16_t>(s.value, 32), 32);
  EXPECT_TRUE(s.tuned);
}

TEST_F(Variants, RefuseValuesThatDoNotFit) {
  EXPECT_ERROR(InputError, variant(with_buffer(R"("type": "int8", "value": "2 * n")")), "s.json",
               "'b'", "200");
  EXPECT_ERROR(InputError, variant(with_buffer(R"("type": "int8", "shape": ["n / 3"])")), "s.json",
               "n / 3");
  EXPECT_ERROR(InputError, variant(with_buffer(R"("type": "float64", "shape": ["n * 2**56"])")),
               "s.json");
}

TEST_F(Variants, FollowAPipelinesConditions) {
  const Instance made = instance(
      {{"arguments",
        R"([{"name": "t", "type": "int32", "shape": ["BLOCK"], "role": "scratch", "when": "BLOCK > 32"},
                        {"name": "ns::c", "type": "int32", "shape": [1], "symbol": true}])"},
       {"launch", R"([{"clear": ["t"]},
                     {"entry": "first<{BLOCK}>", "block": [1], "grid": [1], "when": "BLOCK > 32",
                      "arguments": ["t", {"type": "int32", "value": 7}]},
                     {"block": ["BLOCK"], "grid": ["kernel.blocks_per_sm * device.sm_count"]}])"}});
  const Variant full = made.variant({{"BLOCK", 64}});
  ASSERT_EQ(full.steps.size(), 3);
  EXPECT_EQ(full.program.entries, (std::vector<std::string>{"first<64>", "k"}));
  EXPECT_EQ(full.program.symbols, std::vector<std::string>{"ns::c"});
  EXPECT_EQ(read<int>(full.arguments[full.steps[1].arguments[1]].value), 7);
  EXPECT_EQ(full.steps[2].arguments, std::vector<std::size_t>{0});
  EXPECT_EQ(full.steps[2].grid(2), (Dim3{264, 1, 1}));

  const Variant bare = made.variant({{"BLOCK", 32}});
  EXPECT_EQ(bare.steps.size(), 1);
  EXPECT_FALSE(bare.arguments[0].present);
}

TEST_F(Variants, NameTheLimitThatTheyArePast) {
  const auto cause = [&](const std::string& launch, int arch = 90) {
    return exceeded_limit(variant({{"launch", launch}}), DeviceInfo::for_arch(arch))
        .value_or("none");
  };
  EXPECT_EQ(
      cause(R"({"block": [1024], "grid": [2, 65535], "shared_bytes": 232448, "cluster": [2]})"),
      "none");
  EXPECT_EQ(cause(R"({"block": [4096], "grid": [0]})"), "none");
  EXPECT_TRUE(mentions(cause(R"({"block": [64, 32], "grid": [1]})"), {"2048", "1024"}));
  EXPECT_TRUE(mentions(cause(R"({"block": [1, 1, 65], "grid": [1]})"), {"block", "z", "64"}));
  EXPECT_TRUE(mentions(cause(R"({"block": [0], "grid": [1]})"), {"block"}));
  EXPECT_TRUE(mentions(cause(R"({"block": [1], "grid": [1, 65536]})"), {"grid", "65535"}));
  EXPECT_TRUE(
      mentions(cause(R"({"block": [1], "grid": [1], "shared_bytes": 232449})"), {"shared"}));
  EXPECT_TRUE(mentions(cause(R"({"block": [1], "grid": [3], "cluster": [2]})"), {"multiple"}));
  EXPECT_TRUE(mentions(cause(R"({"block": [1], "grid": [2], "cluster": [2]})", 80), {"sm_80"}));
  EXPECT_TRUE(mentions(cause(R"({"block": [1024], "grid": [265], "cooperative": true})"), {"264"}));
}

TEST_F(Variants, AreHeldAgainstTheSignature) {
  const Variant made = variant();
  const auto check = [&](const std::vector<std::size_t>& sizes) { Signed(sizes).plan(made); };
  EXPECT_NO_THROW(check({8, 4}));
  EXPECT_ERROR(InputError, check({8, 8}), "s.json", "'n'", "'k'", "4 bytes", "8 bytes");
  EXPECT_ERROR(InputError, check({8}), "s.json", "'k'", "1 argument", "out, n");
}

TEST_F(Variants, TrustedConfigurationLiesOverTheDefaults) {
  write("k.cu", "BLOCK TILE");
  const auto trusted = [&](const char* given, const char* constraint) {
    return macros(instance({{"parameters", R"({"BLOCK": [32, 64], "TILE": [1, 2]})"},
                            {"constraints", fmt::format(R"(["{}"])", constraint)},
                            {"reference", fmt::format(R"({{"parameters": {}}})", given)}})
                      .reference()
                      .value());
  };
  EXPECT_EQ(trusted(R"({"TILE": 2})", "BLOCK > 0"), "BLOCK=32 TILE=2 ");
  EXPECT_EQ(trusted(R"({"TILE": 2})", "BLOCK > 32"), "BLOCK=64 TILE=2 ");
  EXPECT_EQ(trusted(R"({"TILE": 2})", "TILE < 2"), "BLOCK=32 TILE=2 ");
}

TEST_F(Fills, DefaultsAreRandomAndDifferByBufferAndSeed) {
  const Instance made = instance({{"arguments", R"([{"name": "a", "type": "float32", "shape": [1]},
                                                    {"name": "b", "type": "int8", "shape": [1]}])"}});
  const auto uniform = [&](std::size_t i, std::uint64_t seed) {
    return std::get<fill::Uniform>(made.fill(i, {.seed = seed}));
  };
  EXPECT_EQ(uniform(0, 0).low, Value(0.1));
  EXPECT_EQ(uniform(1, 0).high, Value(100));
  EXPECT_EQ(uniform(0, 0).seed, uniform(0, 0).seed);
  EXPECT_NE(uniform(0, 0).seed, uniform(0, 1).seed);
  EXPECT_NE(uniform(0, 0).seed, uniform(1, 0).seed);
  EXPECT_EQ(made.tolerance(0).rel, 1e-4);
  EXPECT_EQ(made.tolerance(1).abs + made.tolerance(1).rel, 0);
}

TEST_F(Fills, AreCheckedAgainstTheBuffer) {
  const auto fill_of = [&](const std::string& fill) {
    return instance(with_buffer(R"("type": "uint8x2", "shape": [2], "fill": )" + fill)).fill(0);
  };
  EXPECT_EQ(
      read<std::uint32_t>(*std::get<fill::Literal>(fill_of(R"({"expression": "i + 1"})")).bytes),
      0x04030201);
  EXPECT_ERROR(InputError, fill_of(R"({"expression": "i * 100"})"), "'b'", "index 3", "300");
  EXPECT_ERROR(InputError, fill_of(R"({"values": [1, 2, 3]})"), "'b'", "4 values", "3");
  EXPECT_ERROR(InputError, fill_of(R"({"uniform": [0, 256]})"), "'b'", "256");
  EXPECT_ERROR(InputError, fill_of(R"({"uniform": ["n", 1]})"), "'b'", "empty");
}

TEST_F(Fills, GeneratorsHaveTheBaselinesMacrosAndASeed) {
  write("g.cu", "BLOCK");
  const Instance made = instance({{"arguments", R"([
      {"name": "c", "type": "int32", "shape": [1], "symbol": true},
      {"name": "b", "type": "int32", "shape": ["n"], "when": "BLOCK == 64",
       "fill": {"kernel": {"source": "g.cu", "entry": "g", "block": [1], "grid": [1], "arguments": ["b", "seed"]}}}])"}});
  const auto generator = [&](std::uint64_t seed) {
    return std::get<fill::Kernel>(made.fill(1, {.seed = seed})).generator;
  };
  const Variant first = generator(0);
  EXPECT_EQ(macros(first), "BLOCK=32 ");
  EXPECT_TRUE(first.program.symbols.empty());
  EXPECT_TRUE(first.arguments[1].present);
  EXPECT_NE(first.arguments.back().value, generator(1).arguments.back().value);
  EXPECT_NO_THROW(Signed({8, 4}).plan(first));
  ASSERT_EQ(made.setup_programs().size(), 1);
  EXPECT_EQ(made.setup_programs()[0].hash(), generator(1).program.hash());
}

TEST_F(Fills, ComparedShapeReadsTheReferenceAndStaysInTheBuffer) {
  const Instance made = instance({{"arguments", R"([
      {"name": "count", "type": "int32", "shape": [1], "role": "out"},
      {"name": "rows", "type": "int32", "shape": [10, 4], "role": "out", "compare": {"shape": ["count[0]", 4]}}])"}});
  const auto box = [&](int count) {
    return made.compared_shape(1, [&](std::size_t) { return std::vector<Value>{count}; });
  };
  EXPECT_EQ(box(10), (Shape{10, 4}));
  EXPECT_ERROR(InputError, box(11), "rows", "[11, 4]", "[10, 4]");
}

TEST(Timings, TieWithinTheirNoise) {
  const Timing steady{100, 0, 15};
  EXPECT_TRUE(steady.ties({100.4, 0, 15}));
  EXPECT_FALSE(steady.ties({102, 0, 15}));
  EXPECT_TRUE(steady.ties({102, 6, 15}));
  EXPECT_EQ((Timing{1, 0, 15, 200}).method(), "median of 15 samples of 200 launches, warm L2");
  EXPECT_EQ((Timing{1, 0, 1, 1, true}).method(), "1 sample, cold L2");
}

}  // namespace
}  // namespace varitune::test
