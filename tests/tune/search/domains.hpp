// Domains and landscapes that are made from a formula.
#pragma once

#include <cmath>

#include "tune/search/replay.hpp"

namespace varitune::test {

/// Axes P0, P1, ... with the values 1 to `values`. Those points are valid whose indices sum to a
/// multiple of `one_in`. It never lists them.
class Grid final : public Domain {
 public:
  Grid(std::size_t axes, std::uint32_t values, std::uint32_t one_in = 1)
      : values_(values), one_in_(one_in) {
    for (std::size_t i = 0; i < axes; ++i) {
      axes_.push_back({"P" + std::to_string(i), {}});
      for (std::uint32_t value = 1; value <= values; ++value) axes_[i].values.emplace_back(value);
    }
  }

  const std::vector<Axis>& axes() const override { return axes_; }
  Size size() const override { return {std::pow(values_, axes_.size()) / one_in_, one_in_ == 1}; }
  Point baseline() const override { return Point(axes_.size()); }

  bool admit(Point& point) const override {
    std::uint32_t sum = 0;
    for (const std::uint32_t index : point) sum += index;
    return sum % one_in_ == 0;
  }

  std::optional<Point> sample(Random& random) const override {
    Point point = baseline();
    do {
      for (std::uint32_t& index : point) index = static_cast<std::uint32_t>(random.below(values_));
    } while (!admit(point));
    return point;
  }

  Walk walk() const override {
    return [this, next = baseline(), done = false]() mutable -> std::optional<Point> {
      while (!done) {
        Point point = next;
        std::size_t axis = next.size();
        while (axis > 0 && ++next[axis - 1] == values_) next[--axis] = 0;
        done = axis == 0;
        if (admit(point)) return point;
      }
      return std::nullopt;
    };
  }

 private:
  std::vector<Axis> axes_;
  std::uint32_t values_, one_in_;
};

/// 1 where every index is `centre`, and more with the distance from there.
inline double bowl(const Point& point, double centre) {
  double time = 1;
  for (const std::uint32_t index : point) time += 0.1 * (index - centre) * (index - centre);
  return time;
}

/// A kernel of three forms, with conditional parameters, failures, and times from 1 to over 100.
/// The best has FORM=tiled, STAGING=shared, PAD=1, and the given BLOCK and ROWS.
inline Recording forms(int best_block = 96, int best_rows = 3) {
  Recording recording{{"FORM", "STAGING", "BLOCK", "ROWS", "PAD"}, {}};
  const auto add = [&](const std::string& form, const std::string& staging, int block, int rows) {
    for (int pad = 0; pad < (staging == "shared" ? 4 : 1); ++pad) {
      double time = form == "tiled" ? 1 : form == "sliding" ? 1.5 : 30;
      time *= staging != "shared" ? 1.4 : pad == 1 ? 1 : 1.6;
      time *= 1 + 0.3 * std::abs(std::log2(1.0 * block / best_block));
      time *= 1 + 0.2 * std::abs(rows - best_rows);
      const bool fits = staging != "shared" || block * rows <= 1024;
      recording.rows.push_back(
          {{form, staging, block, rows, pad}, fits ? std::optional(time) : std::nullopt});
    }
  };
  for (const std::string form : {"naive", "tiled", "sliding"}) {
    for (const std::string staging : {"global", "shared", "texture"}) {
      for (int block = 32; block <= 512; block += 32) {
        for (int rows = 1; rows <= (form == "naive" ? 1 : 8); ++rows)
          add(form, staging, block, rows);
      }
    }
  }
  return recording;
}

}  // namespace varitune::test
