// Real MPI jobs on this machine. Only rank 0 starts in the folder that holds the space, and its
// path goes through /proc/self/cwd, so that to the other ranks it leads nowhere.
#include <fmt/format.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "core/store/cache.hpp"
#include "core/store/winners.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

using namespace std::chrono_literals;
using Statuses = std::map<std::string, Status>;

// Open MPI's settings: as root in a container, with more ranks than cores, and off the network.
const Environment mpi_settings{{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                               {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                               {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
                               {"OMPI_MCA_hwloc_base_binding_policy", "none"},
                               {"OMPI_MCA_btl", "self,vader"},
                               {"OMPI_MCA_pml", "ob1"},
                               {"OMPI_MCA_oob_tcp_if_include", "lo"},
                               {"ASAN_OPTIONS", "detect_leaks=0"}};  // libmpi's own

class Mpi : public ::testing::Test {
 protected:
  void SetUp() override {
    if (std::string_view(VARITUNE_MPIEXEC).empty()) GTEST_SKIP() << "built without MPI";
    home.write("data.pgm", "P2 2 2 255 1 2 3 4\n");
    home.write("value.h", "__device__ int value(const unsigned char* in) { return in[3]; }");
    home.write("k.cu", R"(
      #include "value.h"
      __global__ void k(const unsigned char* in, volatile int* out, int x) {
        if (x % 16 == 5) __trap();
        for (int i = 0; i < 300000; ++i) *out = i;
        *out = value(in) + (x % 7 == 3);
      })");
    home.write("k.json", R"j({
      "kernel": {"source": "k.cu", "entry": "k"}, "parameters": {"X": "range(48)"},
      "arguments": [{"name": "in", "type": "uint8", "shape": ["file_shape('data.pgm')[0]", 2], "fill": {"file": "data.pgm"}},
                    {"name": "out", "type": "int32", "shape": [1], "role": "out"},
                    {"name": "x", "type": "int32", "value": "X"}],
      "launch": {"block": [1], "grid": [1]}, "reference": {"fills": {"out": {"constant": 4}}}})j");
  }

  /// Each rank leaves its process id in `elsewhere`.
  std::vector<std::string> job(int ranks, const std::string& device,
                               const std::string& space = "/proc/self/cwd/k.json") const {
    const std::string script = fmt::format(
        "rank=${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}; echo $$ > '{0}'/$rank; [ $rank = 0 ] || cd "
        "'{0}'; "
        "exec '{1}' --mpi --space {2} --device {3}",
        elsewhere.path().string(), (build_dir() / "tune").string(), space, device);
    return {VARITUNE_MPIEXEC, "-n", std::to_string(ranks), "sh", "-c", script};
  }

  /// From the journal, which must hold no trial twice.
  Statuses stored(const std::string& cache = "cache") const {
    Statuses statuses;
    for (const CacheEntry& entry : list_caches({home.path() / cache})) {
      scan_journal(
          entry.journal, [](const std::string&) {},
          [&](Trial&& trial) {
            EXPECT_TRUE(statuses.emplace(trial.parameters.key(), trial.outcome.status).second)
                << trial.parameters;
          });
    }
    return statuses;
  }

  void expect_like_one_process(int ranks, const std::string& device) const {
    const Finished done = run(job(ranks, device), home.path(), mpi_settings);
    EXPECT_EQ(done.status, 0) << done.err;
    EXPECT_TRUE(mentions(done.out, {"38 ok, 7 wrong_result, 3 fault"}));
    tune({"--space", "k.json", "--device", device, "--cache-dir", "single"}, home.path());
    EXPECT_EQ(stored().size(), 48U);
    EXPECT_EQ(stored(), stored("single"));
    EXPECT_FALSE(exists(elsewhere.path() / "cache"));
  }

  /// Starts a job, signals one rank once some trials are stored, and waits for the job to end.
  Finished cut_short(int rank, int signal) const {
    Child mpirun(job(3, "host"), home.path(), mpi_settings);
    for (int waited = 0; stored().size() < 4 && waited < 20'000; ++waited)
      std::this_thread::sleep_for(5ms);
    kill(std::stoi(read_file(elsewhere.path() / std::to_string(rank))), signal);
    return mpirun.wait();
  }

  Scratch home, elsewhere;
};

TEST_F(Mpi, ThreeRanksGetEveryTrialOnceWithTheStatusesOfOneProcess) {
  expect_like_one_process(3, "host");
}

TEST_F(Mpi, TwoRanksOnOneGpu) {
  REQUIRE_GPU();
  expect_like_one_process(2, "0");
}

TEST_F(Mpi, ResumesAfterARankIsKilled) {
  EXPECT_NE(cut_short(2, SIGKILL).status, 0);
  EXPECT_GE(stored().size(), 4U);
  EXPECT_LT(stored().size(), 48U);
  expect_like_one_process(3, "host");
}

TEST_F(Mpi, ResumesAfterTheJobsTimeLimit) {
  EXPECT_TRUE(mentions(cut_short(0, SIGTERM).err, {"Interrupted"}));
  expect_like_one_process(3, "host");
}

TEST_F(Mpi, BadInputEndsEveryRankWithOneMessage) {
  const Finished done = run(job(3, "host", "missing.json"), home.path(), mpi_settings);
  EXPECT_EQ(done.status, 2);
  EXPECT_TRUE(mentions(done.err, {"missing.json"}));
  EXPECT_EQ(done.err.find("error:"), done.err.rfind("error:"));
}

TEST(WithoutMpi, TheFlagSaysHowToGetIt) {
  if (!std::string_view(VARITUNE_MPIEXEC).empty()) GTEST_SKIP() << "built with MPI";
  const Finished done = tune({"--mpi", "--space", "patch_l1.json"}, {});
  EXPECT_EQ(done.status, 2);
  EXPECT_TRUE(mentions(done.err, {"libopenmpi-dev"}));
}

TEST_F(Mpi, ATaskOfSrunThatMpiDidNotJoinDoesNotSearchAlone) {
  Environment variables = mpi_settings;
  variables["SLURM_STEP_NUM_TASKS"] = "4";
  const Finished done =
      tune({"--mpi", "--space", "k.json", "--device", "host"}, home.path(), variables);
  EXPECT_EQ(done.status, 1);
  EXPECT_TRUE(mentions(done.err, {"4 processes", "--mpi=pmix"}));
  EXPECT_TRUE(stored().empty());
}

}  // namespace
}  // namespace varitune::test
