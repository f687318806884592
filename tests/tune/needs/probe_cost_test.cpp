// What the search for needs costs, counted in the problems that it has the worker set up.
#include "core/space/reader.hpp"
#include "testing/testing.hpp"
#include "tune/needs/needs_finder.hpp"

namespace varitune {
namespace {

TEST(ProbeCost, SizesThatTheReferenceRefusesDoNotEachCostALargeTable) {
  const test::Scratch scratch;
  const Path file = scratch.write("k.json", R"({
    "kernel": {"code": "__global__ void k(const float* table, float* out) {}", "entry": "k"},
    "problems": [{"pairs": 24, "width": 48, "rows": 1048576}],
    "arguments": [{"name": "table", "type": "float32", "shape": ["rows", 64]},
                  {"name": "out", "type": "float32", "shape": ["pairs", "width"], "role": "out"}],
    "launch": {"block": [1], "grid": [1]}, "reference": {"parameters": {}}})");
  const Instance tuned(std::make_shared<const Bundle>(make_bundle(read_space(file))),
                       {{"pairs", 24}, {"width", 48}, {"rows", 1 << 20}}, {});
  int large_refusals = 0;
  NeedsFinder finder(tuned, {{}}, nullptr, [&](const Order& order) -> FinalRound {
    const auto& probe = std::get<Probe>(order);
    const Problem& problem = probe.task.problem;
    if (problem.at("width") == 2 * problem.at("pairs").as_int())
      return {std::vector<Outcome>(probe.variants.size())};
    large_refusals += problem.at("rows").as_int() >= 1 << 20;
    return {.refusal = "the width has to be twice the pairs"};
  });
  const Needs needs = finder.find({Configuration{}}).at(0);
  EXPECT_LE(large_refusals, 3);
  ASSERT_EQ(needs.sizes.size(), 3);
  EXPECT_EQ(needs.sizes[0].checked_multiple, 0);
  EXPECT_EQ(needs.sizes[1].checked_multiple, 0);
  EXPECT_EQ(needs.sizes[2].checked_multiple, 1);
  EXPECT_GT(needs.sizes[2].checked_between.value().second, 1 << 20);
}

TEST(ProbeCost, TheMultipleThatTheReferenceNeedsCostsFewFaults) {
  const test::Scratch scratch;
  const Path file = scratch.write("k.json", R"({
    "kernel": {"code": "__global__ void k(float* out) {}", "entry": "k"}, "problems": [{"n": 3072}],
    "arguments": [{"name": "out", "type": "float32", "shape": ["n"], "role": "out"}],
    "launch": {"block": [1], "grid": [1]}, "reference": {"parameters": {}}})");
  const Instance tuned(std::make_shared<const Bundle>(make_bundle(read_space(file))), {{"n", 3072}},
                       {});
  for (const std::int64_t multiple : {3, 4, 128}) {
    int faults = 0;
    NeedsFinder finder(tuned, {{}}, nullptr, [&](const Order& order) -> FinalRound {
      const auto& probe = std::get<Probe>(order);
      const std::int64_t n = probe.task.problem.at("n").as_int();
      if (n % multiple == 0) return {std::vector<Outcome>(probe.variants.size())};
      faults += n % 4 != 0 && n > 3000 && n < 3200;
      return {.refusal = "it faults"};
    });
    EXPECT_EQ(finder.find({Configuration{}}).at(0).sizes.at(0).checked_multiple, multiple);
    EXPECT_LE(faults, 4) << multiple;
  }
}

}  // namespace
}  // namespace varitune
