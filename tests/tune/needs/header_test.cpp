// The exported header's `choose`, against the library's lookup.
#include "core/store/winners.hpp"
#include "core/support/text.hpp"
#include "tune/needs/recorded_range.hpp"

namespace varitune::test {
namespace {

class HeaderChoice : public RecordedRange {
 protected:
  void expect_as_lookup(const std::vector<Problem>& sizes) const {
    ASSERT_EQ(tune({"export", "--format", "header", "--out", "k.hpp"}, scratch.path()).status, 0);
    const Lookup stored = lookup();
    std::string calls, wanted;
    for (const Problem& size : sizes) {
      for (const int alignment : {4, 16}) {
        calls += fmt::format("show({{{}, {}}}, {});\n", size.at("m").text(), size.at("n").text(),
                             alignment);
        const Choice choice = stored.find({card}, size, alignment);
        wanted += choice.match == Match::baseline ? "none\n" : choice.parameters.text() + '\n';
      }
    }
    scratch.write("use.cpp", R"(#include <cstdio>
      #include "k.hpp"
      void show(tuned_k::Problem problem, int alignment) {
        const tuned_k::Parameters* chosen = tuned_k::choose("NVIDIA H100", problem, alignment);
        chosen ? std::printf("TILE=%d,WIDE=%d\n", chosen->TILE, chosen->WIDE) : std::puts("none");
      }
      int main() {)" + calls + "}");
    const Finished compiler =
        run({VARITUNE_CXX, "-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror", "use.cpp"},
            scratch.path());
    ASSERT_EQ(compiler.status, 0) << compiler.err;
    EXPECT_EQ(run({scratch.path() / "a.out"}).out, wanted);
  }
};

TEST_F(HeaderChoice, FollowsARuleAndTheConstraints) {
  ASSERT_EQ(import(record(20)).status, 0);
  std::vector<Problem> sizes{{{"m", 9000}, {"n", 9000}}, {{"m", 1}, {"n", 1}}};
  while (sizes.size() < 60) sizes.push_back(random_size());
  expect_as_lookup(sizes);
}

TEST_F(HeaderChoice, FollowsARuleThatTellsRoundSizesFromOthers) {
  std::string csv = "m,n,TILE,WIDE,time_us\n";
  for (int m = 3; m < 1024; m += 13)
    csv += fmt::format("{0},64,4,0,2\n{0},64,8,0,{1}\n", m, m % 8 == 0 ? 1 : 3);
  ASSERT_EQ(import(csv).status, 0);
  std::vector<Problem> sizes;
  for (const int m : {40, 41, 44, 511, 512, 514, 1000}) {
    sizes.push_back({{"m", m}, {"n", 64}});
    EXPECT_EQ(lookup().find({card}, sizes.back()).parameters.at("TILE"), m % 8 == 0 ? 8 : 4) << m;
  }
  expect_as_lookup(sizes);
}

TEST_F(HeaderChoice, HeedsNeeds) {
  ASSERT_EQ(import("m,n,TILE,WIDE,time_us\n2048,64,8,0,1\n2048,64,4,0,2\n2048,64,2,0,3\n").status,
            0);
  const Path file = scratch.path() / "cache/nvidia-h100/k.json";
  Json winners = Json::parse(read_file(file));
  Json& ranking = winners["results"][0]["ranking"];
  ranking[0]["needs"] = Needs{true, {{"m", 8}}, true};
  ranking[1]["needs"] = Needs{true, {{"m", 1, 100, 4000}}};
  ranking[2]["needs"] = Needs{true, {{"n", 2}}};
  write_file(file, dump(winners));
  std::vector<Problem> sizes;
  for (const int m : {2048, 2049, 99, 4001, 4008}) {
    for (const int n : {64, 65}) sizes.push_back({{"m", m}, {"n", n}});
  }
  expect_as_lookup(sizes);
  EXPECT_EQ(lookup().find({card}, {{"m", 4001}, {"n", 64}}).parameters.at("TILE"), 2);
}

TEST_F(HeaderChoice, PutsSlowFinalistsBehindThoseOfOtherResults) {
  ASSERT_EQ(import("m,n,TILE,WIDE,time_us\n2048,64,8,0,1\n2048,64,2,0,2.5\n"
                   "20000,64,2,0,1\n20000,64,4,0,1.2\n")
                .status,
            0);
  const Path file = scratch.path() / "cache/nvidia-h100/k.json";
  Json winners = Json::parse(read_file(file));
  winners["results"][0]["ranking"][0]["needs"] = Needs{true, {{"m", 8}}};
  write_file(file, dump(winners));
  std::vector<Problem> sizes;
  for (const int m : {33, 1001, 2048, 2049, 4001, 20000, 30001})
    sizes.push_back({{"m", m}, {"n", 64}});
  expect_as_lookup(sizes);
  EXPECT_EQ(lookup().find({card}, {{"m", 4001}, {"n", 64}}).parameters.at("TILE"), 4);
  EXPECT_EQ(lookup().find({card}, {{"m", 33}, {"n", 64}}).parameters.at("TILE"), 2);
}

TEST_F(HeaderChoice, HeedsASizeAtWhichNothingWorked) {
  ASSERT_EQ(import("m,n,TILE,WIDE,time_us\n2048,64,8,0,1\n2048,64,4,0,2\n9000,64,8,0,9\n").status,
            0);
  const Path file = scratch.path() / "cache/nvidia-h100/k.json";
  Json winners = Json::parse(read_file(file));
  Json& failed = winners["results"][1];
  failed["incorrect"] = Json::array({failed["ranking"][0]["parameters"]});
  failed["ranking"] = Json::array();
  write_file(file, dump(winners));
  expect_as_lookup({{{"m", 2048}, {"n", 64}}, {{"m", 9000}, {"n", 64}}});
  EXPECT_EQ(lookup().find({card}, {{"m", 9000}, {"n", 64}}).parameters.at("TILE"), 4);
}

}  // namespace
}  // namespace varitune::test
