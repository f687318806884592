#include "sample.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "core/space/domain.hpp"
#include "core/support/text.hpp"

namespace varitune::test {
namespace {

struct Candidate {
  Configuration configuration;
  std::vector<std::string> features;
};

Candidate describe(const Space& space, const Configuration& configuration) {
  const Scope scope = space.scope(space.problems.front(), DeviceInfo::for_arch(90), configuration);
  Candidate candidate{configuration,
                      {configuration.at("FORM").text() + "/" + configuration.at("STAGING").text()}};
  for (const spec::Parameter& parameter : space.parameters) {
    if (parameter.when && !parameter.when->holds(scope)) continue;
    candidate.features.push_back(parameter.name + "=" + configuration.at(parameter.name).text());
  }
  return candidate;
}

}  // namespace

std::vector<Configuration> covering_sample(const Space& space, std::uint64_t seed) {
  const auto domain = make_domain(space, space.problems.front(), DeviceInfo::for_arch(90));
  std::vector<Candidate> candidates;
  for (Domain::Walk walk = domain->walk(); const auto point = walk();) {
    candidates.push_back(describe(space, domain->configuration(*point)));
  }
  Random(seed).shuffle(candidates);

  std::set<std::string> covered;
  const auto gain = [&](const Candidate& candidate) {
    return std::ranges::count_if(candidate.features, [&](auto& f) { return !covered.contains(f); });
  };
  std::vector<Configuration> sample;
  while (true) {
    const Candidate& best = *std::ranges::max_element(candidates, {}, gain);
    if (gain(best) == 0) break;
    sample.push_back(best.configuration);
    covered.insert(best.features.begin(), best.features.end());
  }

  for (const Axis& axis : domain->axes()) {
    for (const Value& value : axis.values) {
      EXPECT_TRUE(covered.contains(axis.name + "=" + value.text())) << axis.name << "=" << value;
    }
  }
  return sample;
}

std::string one_of(const std::vector<Configuration>& configurations) {
  std::vector<std::string> alternatives;
  for (const Configuration& configuration : configurations) {
    std::vector<std::string> terms;
    for (const auto& [name, value] : configuration) {
      terms.push_back(name +
                      " == " + (value.is_string() ? "'" + value.text() + "'" : value.text()));
    }
    alternatives.push_back("(" + join(terms, " and ") + ")");
  }
  return join(alternatives, " or ");
}

}  // namespace varitune::test
