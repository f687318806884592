#include "tune/cluster/cluster.hpp"

namespace varitune {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps it
std::unique_ptr<Cluster> join_cluster(MakeExecutor) {
  throw InputError(
      "--mpi: this `tune` was built without MPI. Install it (on Debian and Ubuntu: apt install "
      "libopenmpi-dev openmpi-bin) or load your cluster's module, then run cmake and build again");
}

}  // namespace varitune
