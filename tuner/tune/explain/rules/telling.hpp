#pragma once

// The ways to tell a cause. Each is an Account: the one measure that it rests on, and its words.
// `describe_cause` takes an account only where that measure is worse in the slower variant, so no
// words can be reached without their evidence.

#include <functional>
#include <span>

#include "tune/explain/rules/causes.hpp"

namespace varitune::explaining {

using Amount = std::function<double(const Work&)>;

struct Measure {
  const char* name;
  Amount amount;
  const char* unit = "";
};

/// Collects a cause's words, further evidence and lines.
class Telling {
 public:
  Telling(const Comparison& step, Finding& finding)
      : slow(step.slower), fast(step.faster), alone(step.alone), step_(step), finding_(finding) {}

  /// Adds a row of evidence, unless both have none of it. Gives the slower one's value.
  double show(const Measure& measure);
  void say(std::string text) { finding_.told.text = std::move(text); }
  void advise(std::string advice) { finding_.told.advice = std::move(advice); }
  /// Advice that is dropped if none of these rewrites gains.
  void advise(std::string advice, std::vector<Rewrites> rewrites) {
    finding_.remedy = {std::move(advice), std::move(rewrites)};
  }
  void blame(const LineWeights& counts, const char* code = nullptr) {
    finding_.told.lines = find_lines(step_, counts, code);
  }

  /// "3.2× as much", or "more" where the faster one has next to none, of what the cause rests on.
  std::string times(const char* words) const;

  const Work &slow, &fast;
  const bool alone;

 private:
  const Comparison& step_;
  Finding& finding_;
};

enum class Worse { higher, lower };

struct Account {
  Cause cause;
  Measure ground;
  Worse worse;
  /// What else has to hold for these words to be true, and for one variant alone to be named so.
  std::function<bool(const Telling&)> applies;
  std::function<void(Telling&)> tell;
};

/// A cause's accounts are tried in this order.
std::span<const Account> memory_accounts();
std::span<const Account> execution_accounts();

Amount counter(const char* name, double factor = 1);
Amount in_lines(const char* name);
Amount busy(UnitKind kind);
bool has_counters(const Work& work);
std::string counted(double number);

}  // namespace varitune::explaining
