#include "examples.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "core/support/random.hpp"

namespace varitune::test {
namespace {

template <typename T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <typename T>
std::vector<T> random_values(int count, std::uint64_t seed) {
  Random random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random.next());
  return values;
}

Example patch_l1(int width, int height, int repeat, int shift) {
  const auto left = random_values<std::uint8_t>(width * height, 1);
  const auto right = random_values<std::uint8_t>(width * height, 2);
  std::vector<std::uint32_t> out(left.size());
  for (int y = 3; y + 3 < height; ++y) {
    for (int x = 3; x + 3 < width; ++x) {
      for (int k = 0; k < 49 * repeat; ++k) {
        const int column = x + k % 7 - 3, row = y + k / 7 % 7 - 3, r = k / 49;
        const int displaced = std::min(column + r * shift, width - 1);
        out[y * width + x] += std::abs(right[row * width + displaced] - left[row * width + column]);
      }
    }
  }
  return {{{"width", width}, {"height", height}, {"REPEAT", repeat}, {"shift", shift}},
          {{"left", raw(left)}, {"right", raw(right)}},
          {{"out", raw(out)}}};
}

Example window_5x5(int width, int height, const std::vector<std::uint32_t>& weights) {
  auto in = random_values<std::uint16_t>(width * height, 3);
  std::fill(in.begin(), in.begin() + width * height / 3, 65535);  // the largest sums there are
  std::vector<std::uint16_t> out;
  for (int i = 0; i < width * height; ++i) {
    std::uint64_t sum = 0;
    for (int k = 0; k < 25; ++k) {
      const int x = std::min(i % width + k % 5, width - 1);
      const int y = std::min(i / width + k / 5, height - 1);
      sum += std::uint64_t{weights[k]} * in[y * width + x];
    }
    out.push_back(static_cast<std::uint16_t>(sum / 256));
  }
  return {{{"width", width}, {"height", height}},
          {{"in", raw(in)}, {"weights", raw(weights)}},
          {{"out", raw(out)}}};
}

/// `region_of(x, y)` gives any number that tells regions apart, or -1 for background.
Example region_centroid(int width, int height, int capacity,
                        const std::function<int(int, int)>& region_of) {
  std::map<int, int> first_pixels;
  std::map<int, std::array<std::uint64_t, 3>> sums;
  std::vector<std::int32_t> labels(std::size_t(width) * height, -1);
  for (int i = 0; i < width * height; ++i) {
    const int x = i % width, y = i / width, region = region_of(x, y);
    if (region < 0) continue;
    labels[i] = first_pixels.emplace(region, i).first->second;
    auto& [pixels, sum_x, sum_y] = sums[labels[i]];
    pixels += 1;
    sum_x += x;
    sum_y += y;
  }
  std::vector<std::uint64_t> table;
  for (const auto& [label, row] : sums) {
    table.push_back(label);
    table.insert(table.end(), row.begin(), row.end());
  }
  table.resize(std::size_t{4} * capacity);
  return {{{"width", width}, {"height", height}, {"regions", capacity}},
          {{"labels", raw(labels)}},
          {{"count", raw(std::vector{std::int32_t(sums.size())})}, {"table", raw(table)}}};
}

Example swap_rg(int width, int height) {
  const auto in = random_values<std::uint8_t>(3 * width * height, 4);
  auto out = in;
  for (std::size_t i = 0; i < out.size(); i += 3) std::swap(out[i], out[i + 1]);
  return {{{"width", width}, {"height", height}}, {{"image", raw(in)}}, {{"image", raw(out)}}};
}

std::uint32_t first_hit(const std::vector<std::uint32_t>& map, const std::array<int, 3>& camera,
                        const std::int16_t* ray) {
  for (int step = 0; step < 1024; ++step) {
    const auto along = [&](int axis) {
      return static_cast<int>(std::floor(camera[axis] + step * (ray[axis] / 32768.0)));
    };
    const std::uint32_t cell = map[(along(1) + 4096) % 4096 * 4096 + (along(0) + 4096) % 4096];
    if (along(2) <= static_cast<int>(cell >> 24)) return cell;
  }
  return 0;
}

}  // namespace

std::vector<Example> patch_l1_examples() {
  return {patch_l1(131, 11, 43, 1), patch_l1(24, 13, 70, 1), patch_l1(132, 19, 3, 0),
          patch_l1(64, 9, 14, 3), patch_l1(93, 7, 3, 40)};
}

std::vector<Example> window_5x5_examples() {
  std::vector<std::uint32_t> uneven(25), alone(25), nearly_alone(25);
  for (int k = 0; k < 25; ++k) uneven[k] = k * 7 % 19;
  alone[13] = 256;
  nearly_alone[4] = 255;
  nearly_alone[20] = 1;
  return {window_5x5(37, 21, uneven), window_5x5(40, 9, alone), window_5x5(264, 18, nearly_alone)};
}

std::vector<Example> region_centroid_examples() {
  const auto scattered = [](int x, int y) { return int(scramble(x + 1000 * y) % 71) - 1; };
  const auto slanted = [](int x, int y) { return (x + 2 * y) / 23; };
  // Too many for the block that has their range of labels to list.
  const auto crowded = [](int x, int y) { return y < 21 ? x + 100 * y : -1; };
  return {region_centroid(67, 35, 70, scattered), region_centroid(140, 41, 25, slanted),
          region_centroid(100, 2800, 2100, crowded)};
}

// Thin spires on low ground, which a careless leap would miss, and rays in every direction from
// a corner of the map, so that they wrap round it.
std::vector<Example> raycast_examples() {
  constexpr int width = 37, height = 19;
  const std::array<int, 3> camera{4090, 3, 120};
  std::vector<std::uint32_t> map(std::size_t{4096} * 4096);
  std::uint32_t* const cells = map.data();
  for (std::uint32_t i = 0; i < 4096 * 4096; ++i) cells[i] = (i % 7) << 24 | i;
  Random random(5);
  for (int spire = 0; spire < 30000; ++spire)
    map[random.below(map.size())] |= random.below(32) << 27;

  auto rays = random_values<std::int16_t>(4 * width * height, 6);
  std::vector<std::uint32_t> out;
  for (std::size_t i = 0; i < rays.size(); i += 4) {
    if (i % 12 != 0) rays[i + 2] /= 8;
    if (i % 20 == 0) rays[i] = INT16_MIN;
    if (i % 28 == 0) rays[i + 1] = INT16_MAX;
    out.push_back(first_hit(map, camera, &rays[i]));
  }
  const Problem problem{{"width", width},
                        {"height", height},
                        {"camera_x", camera[0]},
                        {"camera_y", camera[1]},
                        {"camera_z", camera[2]}};
  return {{problem, {{"map", raw(map)}, {"rays", raw(rays)}}, {{"out", raw(out)}}}};
}

std::vector<Example> swap_rg_examples() { return {swap_rg(3, 1), swap_rg(256, 256)}; }

}  // namespace varitune::test
