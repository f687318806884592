// How long 1.6 million rows of four values take to compare in any order.
#include <fmt/format.h>

#include <array>
#include <chrono>

#include "core/support/random.hpp"
#include "measure/trial/rows.hpp"

namespace varitune {
namespace {

/// The first column has few values, so that it alone decides no order.
template <typename T>
void measure(const char* type, double error) {
  constexpr std::size_t count = 1'600'000;
  Random random(1);
  std::vector<std::array<T, 4>> want(count);
  for (auto& row : want) {
    for (T& value : row) value = static_cast<T>(1e6 * random.unit());
    row[0] = static_cast<T>(1 + random.below(100));
  }
  std::vector got = want;
  for (auto& row : got) {
    for (T& value : row) value = static_cast<T>(value * (1 + error * random.unit()));
  }
  random.shuffle(got);
  const auto rows_of = [&](const std::vector<std::array<T, 4>>& all) {
    const auto bytes = std::as_bytes(std::span(all));
    return Rows({bytes.begin(), bytes.end()}, ElementType::parse(type), {count, 4}, {count, 4});
  };
  const auto start = std::chrono::steady_clock::now();
  const UnpairedRows unpaired = find_unpaired_rows(rows_of(got), rows_of(want), 0, 10 * error);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  fmt::print("{:<8} with errors of {:<6} {:.2f} s, {} unpaired\n", type, error, taken.count(),
             unpaired.extra.size());
}

}  // namespace
}  // namespace varitune

int main() {
  varitune::measure<std::int32_t>("int32", 0);
  varitune::measure<float>("float32", 0);
  varitune::measure<float>("float32", 1e-6);
}
