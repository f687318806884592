#pragma once

#include <chrono>
#include <list>
#include <string>

#include "tune/cluster/cluster.hpp"

namespace varitune {

/// This process's life in MPI, and JSON messages between ranks. For the thread that made it.
class Link {
 public:
  Link();
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  int rank() const { return rank_; }
  int size() const { return size_; }
  LocalRank local_rank() const { return local_rank_; }

  /// Never waits, so two ranks that send to each other at once cannot lock up.
  void send(int to, const Json& message);
  /// The rank whose message it took, or nothing where none had come.
  std::optional<int> poll(Json& message);
  /// Waits until all that was sent has left.
  void flush();

  /// Makes the destructor end the whole job instead of waiting for the other ranks.
  void give_up() { gave_up_ = true; }
  bool gave_up() const { return gave_up_; }

 private:
  struct Outgoing;

  void reap();

  int rank_ = 0, size_ = 1;
  LocalRank local_rank_;
  std::list<Outgoing> outgoing_;
  bool gave_up_ = false;
};

/// How long to rest between polls. MPI's own waits spin, on cores that the compilers need.
inline constexpr std::chrono::microseconds poll_interval{500};

}  // namespace varitune
