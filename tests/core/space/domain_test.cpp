#include "core/space/domain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/space/spaces.hpp"
#include "core/support/text.hpp"

namespace varitune::test {
namespace {

std::unique_ptr<Domain> domain_with(const std::string& members, const Values& only = {}) {
  const Space space = space_with(members);
  return make_domain(space, space.problems[0], {}, only);
}

std::vector<Point> walked(const Domain& domain) {
  std::vector<Point> points;
  for (auto walk = domain.walk(); auto point = walk();) points.push_back(*point);
  return points;
}

std::string baseline_of(const Domain& domain) {
  return domain.configuration(domain.baseline()).text();
}

/// Parameters p0, p1, ... with the values 0 to 9. `SUM` and `PRODUCT` are over all of them.
std::string digits(int count, const std::string& constraints) {
  std::vector<std::string> names;
  std::string parameters;
  for (int i = 0; i < count; ++i) {
    parameters += fmt::format(R"x("{}": "range(10)",)x", names.emplace_back(fmt::format("p{}", i)));
  }
  return fmt::format(R"x("parameters": {{{}}}, "constraints": [{}],
                        "defines": {{"SUM": "{}", "PRODUCT": "({} + 1)"}})x",
                     parameters, constraints, join(names, " + "), join(names, " + 1) * ("));
}

const std::string staging = R"("parameters": {
    "PAD": {"values": [1, 4], "default": 0, "when": "SHARED"},
    "STAGING": ["global", "shared"], "BLOCK": {"values": [32, 64, 32.0], "default": 64}},
    "defines": {"SHARED": "STAGING == 'shared'"})";

TEST(Domain, TriesAConditionalParameterOnlyWhereItCounts) {
  const auto domain = domain_with(staging);
  EXPECT_EQ(domain->axes()[0].values, (std::vector<Value>{1, 4, 0}));
  EXPECT_EQ(walked(*domain),
            (std::vector<Point>{{0, 1, 0}, {0, 1, 1}, {1, 1, 0}, {1, 1, 1}, {2, 0, 0}, {2, 0, 1}}));
  EXPECT_EQ(domain->size().count, 6);
  EXPECT_EQ(baseline_of(*domain), "PAD=0,STAGING=global,BLOCK=64");

  for (auto [point, moved] :
       {std::pair<Point, Point>{{1, 0, 0}, {2, 0, 0}}, {{2, 1, 0}, {0, 1, 0}}}) {
    EXPECT_EQ(domain->locate(domain->configuration(point)), std::nullopt);
    EXPECT_TRUE(domain->admit(point));
    EXPECT_EQ(point, moved);
    EXPECT_EQ(domain->locate(domain->configuration(point)), moved);
  }
}

TEST(Domain, KeepsToTheValuesAskedFor) {
  const auto domain = domain_with(staging, {{"PAD", 4}});
  EXPECT_EQ(walked(*domain), (std::vector<Point>{{1, 1, 0}, {1, 1, 1}}));
  EXPECT_EQ(domain->size().count, 2);
  EXPECT_EQ(baseline_of(*domain), "PAD=4,STAGING=shared,BLOCK=32");
  EXPECT_ERROR(InputError, domain_with(staging, {{"PADD", 4}}), "s.json", "did you mean 'PAD'");
  EXPECT_ERROR(InputError, domain_with(staging, {{"PAD", 5}}), "5 is not among the values of PAD");
  EXPECT_ERROR(InputError, domain_with(staging, {{"STAGING", "shard"}}), "did you mean 'shared'");
  EXPECT_ERROR(InputError, domain_with(staging, {{"PAD", 4}, {"STAGING", "global"}}), "conditions",
               "with PAD=4, STAGING=global");
}

TEST(Domain, HasOnePointWithoutParameters) {
  const auto domain = domain_with("");
  Random random(1);
  EXPECT_EQ(walked(*domain), std::vector<Point>{Point{}});
  EXPECT_EQ(domain->size().count, 1);
  EXPECT_EQ(domain->sample(random), Point{});
}

TEST(Domain, DependsOnTheProblemAndTheDevice) {
  const Space space = space_with(R"x("problems": [{"n": [3, 5]}], "defines": {"M": "n + 1"},
      "parameters": {"A": "range(M)", "KB": [48, 200]},
      "constraints": ["KB * 1024 <= device.max_shared_bytes"])x");
  EXPECT_EQ(make_domain(space, {{"n", 3}}, {})->size().count, 8);
  EXPECT_EQ(make_domain(space, {{"n", 5}}, DeviceInfo::for_arch(86))->size().count, 6);
  EXPECT_EQ(cartesian_size(space, {{"n", 5}}, DeviceInfo::for_arch(86)), 12);
  EXPECT_ERROR(InputError, make_domain(space, {{"n", -1}}, {}), "parameters.A", "empty");
}

TEST(Domain, SaysWhyAConfigurationIsNotItsOwn) {
  const Space space = space_with(staging + R"(, "constraints": ["BLOCK * PAD < 200"])");
  const auto why = [&](const char* text) {
    return violation(space, {}, {}, Values::parse(text)).value_or("none");
  };
  EXPECT_EQ(why("PAD=4,STAGING=shared,BLOCK=32"), "none");
  EXPECT_TRUE(mentions(why("PAD=4,STAGING=shared,BLOCK=64"), {"BLOCK * PAD < 200"}));
  EXPECT_TRUE(mentions(why("PAD=4,STAGING=global,BLOCK=32"), {"PAD=4", "SHARED"}));
  EXPECT_TRUE(mentions(why("PAD=4,STAGING=shared,BLOCK=3"), {"3 is not among", "BLOCK"}));
  EXPECT_TRUE(mentions(why("PAD=4,STAGING=shared"), {"no value for BLOCK"}));
  EXPECT_TRUE(mentions(why("PAD=4,STAGING=shared,BLOCK=32,X=1"), {"X is not a parameter"}));
}

TEST(Domain, OneConstraintMayGuardAnotherFromAnError) {
  const std::string base =
      R"("parameters": {"A": [1, 0], "B": [0, 1]}, "defines": {"Q": "6 // A"},)";
  const auto guarded = domain_with(base + R"("constraints": ["Q > 1", "A * B > 0"])");
  EXPECT_EQ(guarded->size().count, 1);
  EXPECT_EQ(walked(*guarded).size(), 1u);
  const auto exposed = domain_with(base + R"("constraints": ["Q > 1", "A + B > 0"])");
  EXPECT_ERROR(InputError, exposed->size(), "constraints[0]", "defines.Q", "by zero", "A = 0");
  EXPECT_ERROR(InputError, walked(*exposed), "defines.Q", "by zero");
}

TEST(Domain, NamesTheConstraintThatNothingMeets) {
  EXPECT_ERROR(InputError, domain_with(digits(2, R"("p0 > 5", "p0 < 3", "p1 > 9")")),
               "s.json:1:", "constraints[2]: no configuration meets the constraint \"p1 > 9\"");
  EXPECT_ERROR(InputError, domain_with(digits(2, R"("p0 > 5", "p0 < 3", "p1 > 1")")),
               "\"p0 < 3\" together with those before it");
  EXPECT_ERROR(InputError, domain_with(R"("problems": [{"n": 1}], "constraints": ["n > 1"])"),
               "\"n > 1\" for n=1");
  EXPECT_ERROR(InputError, domain_with(digits(15, R"("p0 < 9", "SUM > 135")")),
               "no configuration meets the constraint \"SUM > 135\"");
  EXPECT_ERROR(InputError, domain_with(digits(15, R"("p14 * p7 == 11")")), "meets", "p14 * p7");
}

TEST(Domain, AdmitsThatItOnlyFoundNothing) {
  EXPECT_ERROR(InputError, domain_with(digits(15, R"("SUM * 2 % 2 == 1")")), "too large to list",
               "SUM * 2 % 2 == 1");
}

TEST(Domain, FindsTheFirstPointOfAHugeSpace) {
  EXPECT_EQ(domain_with(digits(15, R"("p0 + p14 == 18")"))->baseline(),
            (Point{9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9}));
  EXPECT_EQ(domain_with(digits(15, R"("SUM >= 93")"))->baseline(),
            (Point{0, 0, 0, 0, 3, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9}));
}

TEST(Domain, CountsHugeSpacesExactlyWhereTheyComeApartOrAreSparse) {
  const Domain::Size apart =
      domain_with(digits(15, R"("p0 == p14 and p3 == 2 * p4 % 10")"))->size();
  EXPECT_TRUE(apart.exact);
  EXPECT_EQ(apart.count, 1e13);
  const Domain::Size sparse = domain_with(digits(15, R"("SUM >= 133")"))->size();
  EXPECT_TRUE(sparse.exact);
  EXPECT_EQ(sparse.count, 1 + 15 + 120);
  EXPECT_FALSE(domain_with(digits(20, ""))->size().exact);
}

TEST(Domain, EstimatesWhatItCannotCount) {
  const auto domain = domain_with(digits(15, R"("(SUM + PRODUCT * 10) % 10 == 3")"));
  EXPECT_FALSE(domain->size().exact);
  EXPECT_NEAR(domain->size().count, 1e14, 1e12);
}

TEST(Domain, SamplesUniformly) {
  // Choosing p0 first and then a p1 that fits would give p0 = 0 a tenth of the draws, not 1 in 55.
  for (const int count : {2, 15}) {
    const auto domain = domain_with(digits(count, R"("p1 <= p0")"));
    Random random(3);
    std::map<std::pair<int, int>, int> seen;
    for (int i = 0; i < 5500; ++i) {
      const Point point = domain->sample(random).value();
      ++seen[{point[0], point[1]}];
    }
    double chi_square = 0;
    for (const auto& entry : seen)
      chi_square += (entry.second - 100) * (entry.second - 100) / 100.0;
    EXPECT_EQ(seen.size(), 55u);
    EXPECT_LT(chi_square, 100);  // 54 degrees of freedom
  }
}

TEST(Domain, SamplesSparseSpaces) {
  const auto domain = domain_with(digits(15, R"("SUM == 125")"));  // two points in a billion
  Random random(4);
  std::set<Point> seen;
  for (int i = 0; i < 20; ++i) {
    const Point point = domain->sample(random).value();
    EXPECT_EQ(std::accumulate(point.begin(), point.end(), 0u), 125u);
    seen.insert(point);
  }
  EXPECT_EQ(seen.size(), 20u);
}

/// Conditions follow a shuffled order, so that they name both earlier and later parameters.
std::string random_space(Random& random) {
  std::vector<std::string> names{"A", "B", "C", "D", "E"};
  const auto pick = [&](const std::vector<std::string>& all) {
    return all[random.below(all.size())];
  };
  const auto term = [&](const std::vector<std::string>& known) {
    std::string text = pick(known);
    for (auto more = random.below(4); more > 0; --more) {
      text += pick({" + ", " - ", " * ", " // 2 + ", " % 3 - ", " / 2 + ", " * -"}) + pick(known);
    }
    return text + pick({" < ", " <= ", " > ", " >= ", " != ", " == "}) + pick({"0", "1", "2", "4"});
  };
  random.shuffle(names);
  std::map<std::string, std::string> parameters;
  for (auto name = names.begin(); name != names.end(); ++name) {
    std::string& text = parameters[*name];
    text = R"("values": )" + pick({"[1, 2, 3]", "[2, 0, -1]", "[4, 1]", "[3]", "[0.5, 2]"});
    if (random.below(4) == 0) text += R"(, "default": 2)";
    if (name != names.begin() && random.below(3) == 0) {
      text += fmt::format(R"(, "when": "{}")", term({names.begin(), name}));
    }
  }
  std::string text = R"("parameters": {)";
  for (const auto& [name, body] : parameters) text += fmt::format(R"("{}": {{{}}},)", name, body);
  text +=
      fmt::format(R"(}}, "defines": {{"Y": "X + {}", "X": "{} if {} else 2"}}, "constraints": [)",
                  pick(names), pick(names), term(names));
  names.insert(names.end(), {"X", "Y"});
  for (auto count = random.below(4); count > 0; --count) {
    text += fmt::format(R"("{}{}",)", term(names),
                        pick({"", "", " and " + term(names), " or not " + term(names)}));
  }
  return text + "]";
}

/// Tries every combination, with nothing but `Space::scope` and `Expression::holds`.
std::vector<Configuration> brute_force(const Space& space) {
  std::vector<Configuration> all(1);
  for (const spec::Parameter& parameter : space.parameters) {
    std::vector<Value> values = std::get<std::vector<Value>>(parameter.values);
    const Value preferred = parameter.default_value.value_or(values[0]);
    if (std::count(values.begin(), values.end(), preferred) == 0) values.push_back(preferred);
    std::vector<Configuration> longer;
    for (const Configuration& start : all) {
      for (const Value& value : values) longer.emplace_back(start).set(parameter.name, value);
    }
    all = std::move(longer);
  }
  std::erase_if(all, [&](const Configuration& configuration) {
    const Scope scope = space.scope({}, {}, configuration);
    for (const spec::Parameter& parameter : space.parameters) {
      if (!parameter.when) continue;
      const auto& values = std::get<std::vector<Value>>(parameter.values);
      const Value& value = configuration.at(parameter.name);
      if (parameter.when->holds(scope) ? std::count(values.begin(), values.end(), value) == 0
                                       : value != parameter.default_value.value_or(values[0])) {
        return true;
      }
    }
    return !std::all_of(space.constraints.begin(), space.constraints.end(),
                        [&](const Expression& each) { return each.holds(scope); });
  });
  return all;
}

TEST(DomainProperty, AgreesWithBruteForce) {
  int empty = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const std::string text = random_space(random);
    SCOPED_TRACE(text);
    const std::vector<Configuration> expected = brute_force(space_with(text));
    if (expected.empty()) {
      ++empty;
      EXPECT_ERROR(InputError, domain_with(text), "no configuration meets the constraint");
      continue;
    }
    const auto domain = domain_with(text);
    std::vector<Configuration> found;
    for (auto walk = domain->walk(); auto point = walk();) {
      found.push_back(domain->configuration(*point));
      Point other = domain->baseline();
      if (random.below(2)) domain->admit(other);  // must not disturb the walk
    }
    ASSERT_EQ(found, expected);
    ASSERT_EQ(domain->size().count, expected.size());
    ASSERT_TRUE(domain->size().exact);
    for (const Point& point : {domain->baseline(), domain->sample(random).value()}) {
      ASSERT_EQ(std::count(found.begin(), found.end(), domain->configuration(point)), 1);
      ASSERT_EQ(domain->locate(domain->configuration(point)), point);
    }
  }
  EXPECT_GT(empty, 10);
  EXPECT_LT(empty, 200);
}

}  // namespace
}  // namespace varitune::test
