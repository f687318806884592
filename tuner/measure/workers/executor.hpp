// What the tuning loop hands its trials to: the cards of this machine, or those of many.
#pragma once

#include <chrono>
#include <optional>
#include <variant>

#include <varitune/error.hpp>

#include "core/space/device_info.hpp"
#include "measure/trial/rounds.hpp"

namespace varitune {

/// The CPU would take too long over this problem, so it is skipped.
class TooSlowForHost : public Error {
 public:
  using Error::Error;
};

/// NVRTC cannot compile this problem and nvcc can, so it is to be started again `with_nvcc`.
class NeedsNvcc : public Error {
 public:
  using Error::Error;
};

struct Task {
  Problem problem;
  bool optional = false;  // `host` may skip it as soon as it proves slow
  bool with_nvcc = false;
  /// In the place of the executor's, with a program's own data. It stays in this process.
  std::shared_ptr<const Bundle> bundle;
};

struct Screening {
  std::uint64_t id = 0;
  Configuration configuration;
  std::optional<double> best_us;
  std::optional<double> compile_limit_s;  // where that is less than the run's own
};

/// A check without timing, at another size or on other pointers. A FinalRound answers it.
struct Probe {
  /// `safely` spares the worker: it fails variants with wide loads and stores without running them.
  enum class Pointers { aligned, misaligned, misaligned_safely };

  Task task;
  std::vector<Configuration> variants;
  Pointers pointers = Pointers::aligned;
};

struct Final {
  std::vector<Configuration> finalists;
  bool sanitize = false;     // whether the winner runs under compute-sanitizer
  bool seek_hazards = true;  // races and stray reads
  /// Problems that probes will ask for next, whose references can compile meanwhile.
  std::vector<Problem> upcoming;
};

struct Screened {
  std::uint64_t id = 0;
  Outcome outcome;
  std::string code;  // a hash of its binary and its launch, where it compiled
  std::vector<std::string> notices, warnings;  // for the user, who is told each once
};

using Order = std::variant<Task, Screening, Final, Probe>;
using Event = std::variant<Screened, FinalRound>;

struct Capability {
  DeviceInfo device;
  std::string compiler;
  std::size_t width = 1;  // how many trials it takes to keep it busy
};

/// Devices of one model. For one thread at a time.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual const Capability& capability() const = 0;
  /// Returns at once. A Task turns to another problem, and abandons what is left of the last.
  virtual void submit(Order order) = 0;
  /// The next result, or nothing where none came in time. Throws what stops the problem.
  virtual std::optional<Event> wait(std::chrono::microseconds patience) = 0;
  /// How long its first card has been held by other runs, up to now.
  virtual double seconds_waited() const { return 0; }
};

}  // namespace varitune
