#include "measure/trial/rows.hpp"

#include <cmath>
#include <cstring>

#include "core/support/random.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

using Pair = std::array<float, 2>;

Rows rows_of(const std::vector<Pair>& pairs) {
  Bytes bytes(pairs.size() * sizeof(Pair));
  std::memcpy(bytes.data(), pairs.data(), bytes.size());
  const Shape shape{pairs.size(), 2};
  return {std::move(bytes), ElementType::parse("float32"), shape, shape};
}

TEST(RowsInAnyOrder, PairUpWithinTheToleranceEvenWhereErrorsChangeTheirOrder) {
  Random random(1);
  std::vector<Pair> want, got;
  for (int i = 0; i < 5000; ++i) {
    want.push_back({static_cast<float>(i % 50) - 25, static_cast<float>(i)});
    got.push_back({want.back()[0] + static_cast<float>(random.unit() - 0.5) / 100, want.back()[1]});
  }
  random.shuffle(got);
  EXPECT_TRUE(find_unpaired_rows(rows_of(got), rows_of(want), 0.01, 0).extra.empty());
  EXPECT_FALSE(find_unpaired_rows(rows_of(got), rows_of(want), 0.001, 0).extra.empty());

  got[7][1] = -1;
  const UnpairedRows unpaired = find_unpaired_rows(rows_of(got), rows_of(want), 0.01, 0);
  EXPECT_EQ(unpaired.extra, std::vector<std::size_t>{7});
  EXPECT_EQ(unpaired.missing.size(), 1);
}

TEST(RowsInAnyOrder, CountEachRowAsOftenAsItComes) {
  const Rows want = rows_of({{1, 1}, {2, NAN}, {2, NAN}, {0, 0}});
  EXPECT_TRUE(find_unpaired_rows(rows_of({{2, NAN}, {-0.F, 0}, {1, 1}, {2, NAN}}), want, 0, 0)
                  .extra.empty());
  EXPECT_EQ(
      find_unpaired_rows(rows_of({{2, NAN}, {0, 0}, {1, 1}, {1, 1}}), want, 0, 0).extra.size(), 1);
}

}  // namespace
}  // namespace varitune::test
