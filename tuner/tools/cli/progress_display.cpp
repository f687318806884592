#include "tools/cli/progress_display.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <csignal>
#include "core/support/locations.hpp"
#include "core/support/text.hpp"

namespace varitune::cli {
namespace {

using namespace std::chrono_literals;

volatile std::sig_atomic_t interrupted = 0;

std::string duration_text(double seconds) {
  const auto whole = std::lround(seconds);
  if (whole < 60) return fmt::format("{} s", std::max(whole, 1L));
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string counter(const Progress& progress) {
  if (progress.problem_count == 1) return "";
  return fmt::format("[{}/{}] ", progress.problem_index + 1, progress.problem_count);
}

std::string title(const Progress& progress) {
  const Problem& problem = progress.result.problem;
  return counter(progress) + (problem.empty() ? "" : problem.text(" ") + ": ");
}

std::string best_text(const ProblemResult& result) {
  if (!result.best) return "none ok";
  return fmt::format("best {}{}", format_time(result.best->outcome.timing->time_us),
                     result.device == "host" ? " (CPU)" : "");
}

std::string status_text(const Progress& progress) {
  if (progress.phase == Progress::Phase::explaining) return "profiling";
  std::string text = format_count(progress.result.trial_count());
  if (progress.planned_trials) text += "/" + format_count(*progress.planned_trials);
  if (progress.result.trial_count() > 0) text += "  " + best_text(progress.result);
  if (progress.phase == Progress::Phase::final_round) return text + "  timing the finalists";
  return progress.seconds_left ? text + "  " + duration_text(*progress.seconds_left) + " left"
                               : text;
}

std::string bar(double fraction) {
  constexpr int width = 20;
  const bool colour = !environment("NO_COLOR");
  std::string text = colour ? "\x1b[32m" : "";
  const int filled = static_cast<int>(fraction * width);
  for (int cell = 0; cell < width; ++cell) {
    if (cell == filled && colour) text += "\x1b[0;2m";
    text += cell < filled ? "━" : "─";
  }
  return colour ? text + "\x1b[0m" : text;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool was_interrupted() { return interrupted != 0; }

ProgressDisplay::ProgressDisplay()
    : terminal_(isatty(STDERR_FILENO) == 1 && environment("TERM") != "dumb") {}

void ProgressDisplay::attend(TuneOptions& options) {
  options.notice = [this](const std::string& text) { say("note: " + text); };
  options.warning = [this](const std::string& text) { say("warning: " + text); };
  options.progress = [this](const Progress& progress) {
    show(progress);
    return !was_interrupted();
  };
}

void ProgressDisplay::show(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  const ProblemResult& result = progress.result;
  if (progress.phase == Progress::Phase::done) {
    const double seconds =
        std::chrono::duration<double>(now - std::exchange(problem_started_, now)).count();
    const auto resumed = result.unlisted_trials +
                         std::count_if(result.trials.begin(), result.trials.end(),
                                       [](const TrialResult& trial) { return trial.resumed; });
    if (result.skipped) return;
    say(fmt::format("{}{}{} in {:.1f} s, {}", title(progress),
                    plural(result.trial_count(), "trial"),
                    resumed > 0 ? fmt::format(" ({} stored)", format_count(resumed)) : "", seconds,
                    best_text(result)));
  } else if (!terminal_) {
    if (now - shown_ >= 5s) say(title(progress) + status_text(progress));
  } else if (!drawn_ || now - shown_ >= 80ms) {
    // With wrapping off, a narrow terminal cuts the line short instead of scrolling.
    fmt::print(stderr, "\r\x1b[?7l{}{} {}  {}\x1b[K\x1b[?7h", counter(progress),
               bar(progress.fraction), status_text(progress), printable(result.problem.text(" ")));
    drawn_ = true;
    shown_ = now;
  }
}

void ProgressDisplay::say(const std::string& line) {
  erase();
  fmt::print(stderr, "{}\n", printable(line));
  shown_ = Clock::now();
}

void ProgressDisplay::erase() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace varitune::cli
