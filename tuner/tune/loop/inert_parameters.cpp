#include "tune/loop/inert_parameters.hpp"

namespace varitune {

void InertParameters::observe(const std::vector<Axis>& axes, const ProblemTrials& trials) {
  const std::vector<ProblemTrials::Entry>& entries = trials.entries();
  struct Group {
    std::string_view code;
    std::size_t size = 0;
  };
  for (const Axis& axis : axes) {
    if (axis.values.size() < 2) continue;
    Evidence& evidence = evidence_[axis.name];
    std::unordered_map<std::string, Group> groups;  // by the other parameters
    for (auto entry = entries.begin(); entry != entries.end() && !evidence.some_differed; ++entry) {
      const std::string_view code = entry->resumed ? "" : trials.code(*entry);
      if (code.empty()) continue;
      Configuration others = entry->parameters();
      others.set(axis.name, 0);
      Group& group = groups.try_emplace(others.key(), Group{code}).first->second;
      evidence.some_differed = group.code != code;
      evidence.all_agreed |= ++group.size == axis.values.size();
    }
  }
}

std::vector<std::string> InertParameters::names() const {
  std::vector<std::string> inert;
  for (const auto& [name, evidence] : evidence_) {
    if (evidence.all_agreed && !evidence.some_differed) inert.push_back(name);
  }
  return inert;
}

}  // namespace varitune
