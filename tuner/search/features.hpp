// Points as the vectors of numbers that the model compares.
#pragma once

#include "search/neighbourhood.hpp"
#include "search/transfer.hpp"

namespace varitune::search {

/// Two points differ in a feature by the gap between their numbers, cut off at 1. An axis has up
/// to three: which value it is, its rank among numbers, and whether it is a power of two. The last
/// features are the point's merit in each prior.
class Features {
 public:
  /// The transfer must outlive it.
  Features(const Neighbourhood& neighbourhood, const Transfer& transfer);

  std::size_t size() const { return columns_.size() + priors(); }
  std::size_t priors() const { return transfer_.size(); }
  /// Adds `size()` numbers to `rows`.
  void append(const Point& point, std::vector<float>& rows) const;

 private:
  struct Column {
    std::size_t axis;
    std::vector<float> by_index;
  };

  const Transfer& transfer_;
  std::vector<Column> columns_;
};

}  // namespace varitune::search
