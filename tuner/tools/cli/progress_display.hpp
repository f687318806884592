#pragma once

#include <chrono>

#include <varitune/tuner.hpp>

namespace varitune::cli {

/// Progress on stderr: a bar that redraws itself on a terminal, and now and then a line elsewhere.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() { erase(); }

  /// Sets the options' callbacks, so that the run shows here and stops at an interrupt.
  void attend(TuneOptions& options);

  void show(const Progress& progress);
  /// Prints a line above the bar.
  void say(const std::string& line);
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_;
  bool drawn_ = false;
  Clock::time_point shown_ = Clock::now();
  Clock::time_point problem_started_ = Clock::now();
};

constexpr int interrupted_status = 130;

/// The first signal then asks the run to stop. A second ends it at once, which loses no more.
void catch_interrupts();
bool was_interrupted();

}  // namespace varitune::cli
