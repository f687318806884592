#include "search/features.hpp"

#include <algorithm>
#include <cmath>

namespace varitune::search {
namespace {

bool is_power_of_two(double number) {
  int exponent = 0;
  return std::frexp(number, &exponent) == 0.5;
}

}  // namespace

Features::Features(const Neighbourhood& neighbourhood, const Transfer& transfer)
    : transfer_(transfer) {
  for (std::size_t axis = 0; axis < neighbourhood.scales().size(); ++axis) {
    const Scale& scale = neighbourhood.scales()[axis];
    const std::vector<Value>& values = neighbourhood.domain().axes()[axis].values;
    const auto add = [&](auto feature) {
      std::vector<float> column(scale.size());
      for (std::uint32_t i = 0; i < scale.size(); ++i) column[i] = static_cast<float>(feature(i));
      const bool varies =
          std::adjacent_find(column.begin(), column.end(), std::not_equal_to{}) != column.end();
      if (varies) columns_.push_back({axis, std::move(column)});
    };
    add([](std::uint32_t i) { return i; });
    if (!scale.numeric() || scale.size() < 3) continue;
    add([&](std::uint32_t i) { return scale.rank(i) / (scale.size() - 1.0); });
    add([&](std::uint32_t i) { return is_power_of_two(values[i].as_double()); });
  }
}

void Features::append(const Point& point, std::vector<float>& rows) const {
  for (const Column& column : columns_) rows.push_back(column.by_index[point[column.axis]]);
  for (std::size_t prior = 0; prior < priors(); ++prior) {
    rows.push_back(transfer_.merit(prior, point));
  }
}

}  // namespace varitune::search
