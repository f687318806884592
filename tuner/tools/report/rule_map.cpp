#include <algorithm>

#include "tools/report/facts.hpp"

namespace varitune::report {
namespace {

std::vector<std::int64_t> sizes_along(const Extent& extent, int count) {
  std::vector<std::int64_t> sizes(count);
  for (int i = 0; i < count; ++i) sizes[i] = extent.at((i + 0.5) / count);
  return sizes;
}

}  // namespace

RuleMap map_rule(const Rule& rule) {
  const std::vector<Extent>& extents = rule.extents;
  RuleMap map{&rule, sizes_along(extents[0], extents.size() == 1 ? 96 : 40), {0}};
  if (extents.size() > 1) map.ys = sizes_along(extents[1], 28);
  map.served.resize(rule.result.ranking.size());
  const int panels = extents.size() > 2 ? 3 : 1;
  for (int number = 0; number < panels; ++number) {
    RuleMap::Panel& panel = map.panels.emplace_back();
    std::vector<double> sizes(std::max<std::size_t>(extents.size(), 2));
    for (std::size_t i = 2; i < extents.size(); ++i) {
      const std::int64_t size = extents[i].at((number + 0.5) / panels);
      panel.fixed.set(extents[i].name, size);
      sizes[i] = size;
    }
    for (const std::int64_t y : map.ys) {
      for (const std::int64_t x : map.xs) {
        std::tie(sizes[0], sizes[1]) = std::pair(x, y);
        panel.cells.push_back(rule.tree.order_at(sizes).front());
        map.served[panel.cells.back()] += 1.0 / (panels * map.xs.size() * map.ys.size());
      }
    }
  }
  return map;
}

}  // namespace varitune::report
