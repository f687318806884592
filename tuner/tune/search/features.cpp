#include "tune/search/features.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace varitune::search {
namespace {

constexpr float choice_weight = 0.2F;
/// Between numbers most of the difference is a matter of degree.
constexpr float rank_weight = 0.3F, number_weight = 0.06F;
/// Warps, cache lines and banks come in powers of two, so sizes that do are a little likelier to
/// be good. Small numbers, such as unroll factors, get no such credit.
constexpr float power_of_two_slope = 0.3F;
constexpr double warp_size = 32;

bool is_power_of_two(double number) {
  int exponent = 0;
  return std::frexp(number, &exponent) == 0.5;
}

}  // namespace

Features::Features(const Neighbourhood& neighbourhood, const Transfer& transfer)
    : transfer_(transfer) {
  for (std::size_t axis = 0; axis < neighbourhood.scales().size(); ++axis) {
    add_axis(axis, neighbourhood.scales()[axis], neighbourhood.domain().axes()[axis].values);
  }
  for (std::size_t prior = 0; prior < priors(); ++prior) {
    beliefs_.push_back({choice_weight, 1 / static_cast<float>(priors())});
  }
}

void Features::add_axis(std::size_t axis, const Scale& scale, const std::vector<Value>& values) {
  Column identity{axis, std::vector<float>(scale.size())};
  std::iota(identity.by_index.begin(), identity.by_index.end(), 0.0F);
  const bool ordered = scale.numeric() && scale.size() > 2;
  add_column(std::move(identity), {ordered ? number_weight : choice_weight});
  if (!ordered) return;

  Column rank{axis, {}};
  Column power{axis, {}};
  const auto count = static_cast<float>(scale.size());
  float rarity = 0;
  for (std::uint32_t i = 0; i < scale.size(); ++i) {
    rank.by_index.push_back(static_cast<float>(scale.rank(i)) / (count - 1));
    power.by_index.push_back(is_power_of_two(values[i].as_double()) ? 1 : 0);
    rarity += (1 - power.by_index.back()) / count;
  }
  const bool is_size = values[scale.index_at(scale.size() - 1)].as_double() >= warp_size;
  add_column(std::move(rank), {rank_weight});
  add_column(std::move(power),
             {choice_weight, is_size && priors() == 0 ? power_of_two_slope * rarity : 0});
}

void Features::add_column(Column column, Belief belief) {
  const std::vector<float>& numbers = column.by_index;
  if (std::adjacent_find(numbers.begin(), numbers.end(), std::not_equal_to{}) == numbers.end())
    return;
  columns_.push_back(std::move(column));
  beliefs_.push_back(belief);
}

void Features::append(const Point& point, std::vector<float>& rows) const {
  for (const Column& column : columns_) rows.push_back(column.by_index[point[column.axis]]);
  for (std::size_t prior = 0; prior < priors(); ++prior) {
    rows.push_back(transfer_.merit(prior, point));
  }
}

}  // namespace varitune::search
