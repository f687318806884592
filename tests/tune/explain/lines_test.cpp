// Which line of a chain of inlined calls is named.

#include <gtest/gtest.h>

#include "testing/testing.hpp"
#include "tune/explain/rules/causes.hpp"

namespace varitune {
namespace {

/// A load at the end of a chain of lines, which takes `sectors` where 4 would do.
Profile::Line load_at(const std::vector<int>& chain, double sectors) {
  Profile::Line line{
      "k.cu", chain.back(), {{"instructions", 1}, {"sectors", sectors}, {"ideal_sectors", 4}}};
  for (std::size_t i = 0; i + 1 < chain.size(); ++i) line.callers.push_back({"k.cu", chain[i]});
  return line;
}

Explanation::Line first_line(std::vector<Profile::Line> slower,
                             std::vector<Profile::Line> faster = {}) {
  const Profile slow{.launches = {{.lines = std::move(slower)}}},
      fast{.launches = {{.lines = std::move(faster)}}};
  const DeviceInfo device;
  return explaining::find_lines(
             {"", {explaining::launches_of(slow), device}, {explaining::launches_of(fast), device}},
             {{"sectors", 1}, {"ideal_sectors", -1}}, nullptr)
      .at(0);
}

TEST(BlamedLine, IsTheCallOfAHelperThatHasOneLine) {
  const Explanation::Line line = first_line({load_at({30, 20, 5, 1}, 32), load_at({30, 21}, 4)});
  EXPECT_EQ(line.line, 20);
  Explanation explanation{.causes = {{.lines = {line}}}};
  EXPECT_TRUE(
      test::mentions(explanation.text(), {"by way of k.cu:30 > k.cu:20 > k.cu:5 > k.cu:1"}));
}

TEST(BlamedLine, StaysInAHelperThatIsAtFaultWhereverItIsCalled) {
  const Explanation::Line line = first_line(
      {load_at({30, 1}, 32), load_at({30, 2}, 4), load_at({31, 1}, 32), load_at({31, 2}, 4)},
      {load_at({30, 1}, 4), load_at({31, 1}, 32)});
  EXPECT_EQ(line.line, 1);
  EXPECT_EQ(line.chain.at(0).line, 30);
}

TEST(BlamedLine, IsTheCallThatDiffersWhereOthersAreHarmless) {
  EXPECT_EQ(first_line({load_at({30, 1}, 4), load_at({30, 2}, 4), load_at({31, 1}, 32),
                        load_at({31, 2}, 4)})
                .line,
            31);
  EXPECT_EQ(first_line({load_at({31, 1}, 32), load_at({31, 2}, 4)}, {load_at({30, 1}, 4)}).line,
            31);
}

}  // namespace
}  // namespace varitune
