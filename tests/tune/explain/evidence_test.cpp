// Whatever the counters are, a cause agrees with its evidence, and its words with its numbers.

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <regex>
#include <set>

#include "tune/explain/recorded.hpp"

namespace varitune {
namespace {

/// By cause, the rows that it may rest on: + where the slower variant has more, - where less.
const std::map<std::string, std::set<std::string>> grounds{
    {"bank_conflicts", {"+shared-memory time spent on replays"}},
    {"uncoalesced", {"-bytes used, of those moved"}},
    {"more_traffic",
     {"+time on shuffles", "+time in shared memory", "+moved to and from DRAM",
      "+asked of global memory"}},
    {"few_bytes_in_flight", {"+time spent waiting for memory", "+requests to global memory"}},
    {"too_few_blocks",
     {"-blocks", "-multiprocessors' time with work", "-multiprocessors with a block, on average"}},
    {"low_occupancy", {"-warps for each multiprocessor", "-possible occupancy"}},
    {"local_memory", {"+local memory moved", "+local memory for each thread"}},
    {"atomic_contention",
     {"+time on atomics in shared memory", "+time on atomics in the busiest part of L2"}},
    {"divergence", {"-active lanes, of 32"}},
    {"barriers", {"+time spent at barriers", "+barriers passed"}},
    {"texture_rate", {"+time in the texture unit"}},
    {"slow_arithmetic",
     {"+time in the pipe for doubles", "+instructions on doubles in the code",
      "+time in the pipe for conversions and special functions",
      "+time on instructions that run at half rate"}},
    {"more_instructions", {"+instructions issued"}},
    {"more_launches", {"+launches", "-launches that overlap the one before"}},
    {"work_removed", {"+instructions issued", "+instructions in the code"}}};

/// A recorded profile, with some of its counts scaled at random.
Profile disturbed(Profile profile, std::mt19937& random) {
  const auto chance = std::uniform_real_distribution(0.0, 0.6)(random);
  const auto scale = [&](Measurements& counts) {
    for (auto& [name, value] : counts) {
      if (!std::bernoulli_distribution(chance)(random)) continue;
      value *= std::lognormal_distribution(0.0, 1.0)(random);
      if (!name.ends_with("_us")) value = std::ceil(value);
    }
  };
  for (Profile::Launch& launch : profile.launches) {
    scale(launch.measurements);
    for (Profile::Line& line : launch.lines) scale(line.measurements);
  }
  profile.timing.time_us *= std::lognormal_distribution(0.0, 0.3)(random);
  return profile;
}

double shown(const Explanation::Cause& cause, std::string_view name) {
  const auto row = std::ranges::find(cause.evidence, name, &Explanation::Evidence::name);
  return row == cause.evidence.end() ? 0 : row->slower;
}

void expect_true_words(const Explanation::Cause& cause, bool alone) {
  const Explanation::Evidence& ground = cause.evidence.at(0);
  const auto says = [&](const char* words) { return cause.text.find(words) != std::string::npos; };
  static const std::regex factor("([0-9.]+)× as"), percent("([0-9.]+%)");
  std::smatch found;
  if (std::regex_search(cause.text, found, factor)) {
    EXPECT_GT(std::stod(found[1]), 1);
    EXPECT_NEAR(std::stod(found[1]) * ground.faster / ground.slower, 1, 0.06);
  }
  EXPECT_FALSE(alone && (says("×") || says("faster one") || says(" more data")));
  EXPECT_FALSE(says("nothing to do") && shown(cause, "blocks") >= DeviceInfo().sm_count);
  EXPECT_FALSE(says("DRAM is only") && shown(cause, "DRAM busy") > 0.8);
  EXPECT_FALSE(says("lanes do anything") && shown(cause, "active lanes, of 32") > 28);
  EXPECT_FALSE(says("keeps 0 bytes"));
  if (!std::regex_search(cause.text, found, percent) || says("DRAM is only")) return;
  EXPECT_TRUE(std::ranges::any_of(cause.evidence, [&](const Explanation::Evidence& row) {
    return format_share(row.slower).ends_with(found.str(1));
  }));
}

TEST(Evidence, BearsOutEveryCauseOnRandomCounters) {
  std::mt19937 random(1);
  const auto any_pair = [&] {
    const RecordedPair& pair = recorded_pairs()[random() % recorded_pairs().size()];
    return random() % 8 == 0 ? pair.without_counters() : pair;
  };
  std::set<std::string> named;
  for (int round = 0; round < 600 && !HasFailure(); ++round) {
    const RecordedPair pair = any_pair();
    const Profile one = disturbed(pair.slower, random);
    const Profile other = disturbed(round % 3 == 0   ? pair.slower
                                    : round % 3 == 1 ? pair.faster
                                                     : any_pair().faster,
                                    random);
    for (const Explanation& answer : {explain(one, other, {}), explain_alone(one, {})}) {
      SCOPED_TRACE(answer.text());
      ASSERT_FALSE(answer.causes.empty());
      for (const Explanation::Cause& cause : answer.causes) {
        EXPECT_TRUE(std::isfinite(cause.time_us));
        if (is_among(cause.cause, "unknown no_difference")) continue;
        named.insert(cause.cause);
        expect_true_words(cause, answer.alone);
        if (answer.alone) continue;
        const auto& [name, slower, faster, unit] = cause.evidence.at(0);
        EXPECT_GT(std::abs(slower - faster), 0.015 * std::max(slower, faster)) << name;
        EXPECT_TRUE(grounds.at(cause.cause).contains((slower > faster ? '+' : '-') + name)) << name;
      }
    }
  }
  EXPECT_EQ(named.size(), grounds.size());
}

}  // namespace
}  // namespace varitune
