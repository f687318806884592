#pragma once

#include <map>

#include "tune/loop/problem_trials.hpp"

namespace varitune {

/// Finds parameters whose values all give the same code and launch: usually a misspelt macro.
class InertParameters {
 public:
  void observe(const std::vector<Axis>& axes, const ProblemTrials& trials);

  /// Those of which all values were seen to agree, with the rest equal, and none to differ.
  std::vector<std::string> names() const;

 private:
  struct Evidence {
    bool all_agreed = false;
    bool some_differed = false;
  };
  std::map<std::string, Evidence> evidence_;
};

}  // namespace varitune
