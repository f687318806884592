// Points as the vectors of numbers that the model compares.
#pragma once

#include <span>

#include "tune/search/neighbourhood.hpp"
#include "tune/search/transfer.hpp"

namespace varitune::search {

/// What is believed of a feature before any result.
struct Belief {
  float weight = 0;  // how much a gap of 1 in it sets two points apart
  float slope = 0;   // how much merit a unit of it adds
};

/// Two points differ in a feature by the gap between their numbers, cut off at 1. An axis has up
/// to three: which value it is, its rank among numbers, and whether it is a power of two. The last
/// features are the point's merit in each prior.
class Features {
 public:
  /// The transfer must outlive it.
  Features(const Neighbourhood& neighbourhood, const Transfer& transfer);

  std::size_t size() const { return beliefs_.size(); }
  std::size_t priors() const { return transfer_.size(); }
  const std::vector<Belief>& beliefs() const { return beliefs_; }
  /// Adds `size()` numbers to `rows`.
  void append(const Point& point, std::vector<float>& rows) const;

 private:
  struct Column {
    std::size_t axis;
    std::vector<float> by_index;
  };

  void add_axis(std::size_t axis, const Scale& scale, const std::vector<Value>& values);
  void add_column(Column column, Belief belief);

  const Transfer& transfer_;
  std::vector<Column> columns_;
  std::vector<Belief> beliefs_;
};

// Where to look before there are results to learn from.

/// Of `choices`, which is not empty, the one that best combines being believed good with being
/// unlike the `started` points.
const Point& most_informative(const Features& features, std::span<const Point> choices,
                              std::span<const Point> started);

}  // namespace varitune::search
