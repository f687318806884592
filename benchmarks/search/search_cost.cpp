// What each strategy itself costs, in a space far too large to list.
#include <fmt/format.h>
#include <sys/resource.h>

#include <ctime>

#include "core/space/reader.hpp"
#include "core/space/space.hpp"
#include "core/support/text.hpp"
#include "tune/search/strategy.hpp"

namespace varitune {
namespace {

/// 15 parameters of 10 values, under two constraints that each keep a tenth.
Space large_space() {
  std::vector<std::string> parameters;
  for (char name = 'A'; name <= 'O'; ++name) {
    parameters.push_back(fmt::format(R"json("{}": "range(1, 11)")json", name));
  }
  const std::string head = R"json({
    "kernel": {"source": "none.cu", "entry": "none"}, "arguments": [], "reference": "none",
    "launch": {"block": [1], "grid": [1]},
    "constraints": ["(A + B + C + D) % 10 == 0", "(D + E + F + G) % 10 == 0"],
    "parameters": {)json";
  return parse_space(head + join(parameters, ",") + "}}", "large.json", ".");
}

double time_of(const Point& point) {
  double time = 1;
  for (const std::uint32_t index : point) time += (index - 6.0) * (index - 6.0);
  return time;
}

template <typename Work>
std::string cpu_time(Work work) {
  const std::clock_t start = std::clock();
  work();
  return format_time(1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

void evaluate(Strategy& strategy, int count) {
  for (int i = 0; i < count; ++i) {
    const Point point = strategy.ask().value();
    strategy.tell(point, time_of(point));
  }
}

void measure(const std::string& name, const Domain& domain, const std::vector<Point>& stored) {
  std::unique_ptr<Strategy> strategy;
  const auto from_scratch = [&](int count) {
    strategy.reset();
    return cpu_time([&] { evaluate(*(strategy = make_strategy(name, domain, {})), count); });
  };
  fmt::print("| {} |", name);
  for (const int count : {1, 200, 500, 1000}) fmt::print(" {} |", from_scratch(count));
  strategy = make_strategy(name, domain, {});
  fmt::print(" {} |\n", cpu_time([&] {
               for (const Point& point : stored) strategy->tell(point, time_of(point));
               evaluate(*strategy, 1);
             }));
}

}  // namespace
}  // namespace varitune

int main() {
  using namespace varitune;
  const auto domain = make_domain(large_space(), {}, DeviceInfo{});
  Random random(1);
  std::vector<Point> stored(100'000);
  for (Point& point : stored) point = domain->sample(random).value();

  fmt::print("| Strategy | 1 evaluation | 200 | 500 | 1,000 | 100,000 stored, and 1 more |\n");
  fmt::print("| --- | --- | --- | --- | --- | --- |\n");
  for (const std::string& name : strategy_names()) {
    if (name != "auto") measure(name, *domain, stored);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("Peak memory: {}\n", format_bytes(static_cast<std::uint64_t>(usage.ru_maxrss) * 1024));
}
