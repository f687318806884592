#pragma once

#include <sys/types.h>

#include <atomic>
#include <limits>
#include <vector>

#include <varitune/error.hpp>

#include "measure/workers/channel.hpp"

namespace varitune {

/// The worker died, or was killed at a deadline.
class WorkerLost : public Error {
 public:
  enum class Cause { crash, deadline, killed_from_outside };

  WorkerLost(Cause why, const std::string& message) : Error(message), cause(why) {}

  Cause cause;
};

/// Thrown to unwind a thread whose results are no longer wanted.
struct Abandoned {};

/// A worker process, with a socket to it as its standard input.
///
/// It is started by posix_spawn, which unlike fork copies nothing of this process. That makes it
/// safe beside threads, a CUDA context and memory that MPI has registered. It leads a process
/// group of its own, so Ctrl-C does not reach it and killing it kills its children. It ends when
/// the socket closes, which leaves no orphan however this process dies.
class Process {
 public:
  static constexpr double no_limit = std::numeric_limits<double>::infinity();
  /// Reads a note that the worker sends ahead of its reply, and gives the seconds that it may now
  /// take.
  using Watch = std::function<double(const Json& note)>;

  /// A wait ends in Abandoned once `abandon` is set.
  Process(const std::vector<std::string>& command, const std::atomic<bool>& abandon);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Returns the reply, or throws the error that it holds. Throws WorkerLost where none comes.
  Json call(const Json& request, double limit_s, const Watch& watch = {});

  /// Waits for a worker that was told to quit, and gives its exit status.
  int wait_for_exit();
  /// The end of what it has written to its standard error.
  std::string last_words() const;

 private:
  int end();
  [[noreturn]] void report_death();

  const std::atomic<bool>& abandon_;
  pid_t pid_ = 0;
  std::optional<Channel> channel_;
  Descriptor log_;
};

/// An empty file in memory that ends with this process, and a path by which workers can open it.
class MemoryFile {
 public:
  MemoryFile();
  Path path() const;

 private:
  Descriptor file_;
};

}  // namespace varitune
