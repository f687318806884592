#include "tune/cluster/link.hpp"

#include <mpi.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "measure/workers/messages.hpp"

namespace varitune {

// MPI's default error handler ends the job, so no call here has its result checked.

struct Link::Outgoing {
  std::string bytes;
  MPI_Request request = MPI_REQUEST_NULL;
};

Link::Link() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);

  MPI_Comm node = MPI_COMM_NULL;
  int index = 0;
  int count = 1;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &index);
  MPI_Comm_size(node, &count);
  MPI_Comm_free(&node);
  local_rank_ = {static_cast<std::size_t>(index), static_cast<std::size_t>(count)};
}

Link::~Link() {
  if (gave_up_) MPI_Abort(MPI_COMM_WORLD, 1);
  flush();
  MPI_Finalize();
}

void Link::send(int to, const Json& message) {
  Outgoing& outgoing = outgoing_.emplace_back(Outgoing{encode(message)});
  MPI_Isend(outgoing.bytes.data(), static_cast<int>(outgoing.bytes.size()), MPI_BYTE, to, 0,
            MPI_COMM_WORLD, &outgoing.request);
}

std::optional<int> Link::poll(Json& message) {
  reap();
  int arrived = 0;
  MPI_Status status;
  // A probe that finds nothing is also what makes MPI look at the network, hence the second.
  for (int tries = 0; tries < 2 && arrived == 0; ++tries) {
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, &status);
  }
  if (arrived == 0) return std::nullopt;
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  std::string bytes(size, '\0');
  MPI_Recv(bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  message = decode(bytes);
  return status.MPI_SOURCE;
}

void Link::flush() {
  for (reap(); !outgoing_.empty(); reap()) std::this_thread::sleep_for(poll_interval);
}

void Link::reap() {
  outgoing_.remove_if([](Outgoing& outgoing) {
    int done = 0;
    MPI_Test(&outgoing.request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  });
}

}  // namespace varitune
