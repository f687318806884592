// `tune speedup` and `tune run`, as a user runs them.
#include <gnu/libc-version.h>

#include <nlohmann/json.hpp>

#include <csignal>
#include "core/support/json.hpp"
#include "core/support/locations.hpp"
#include "launch/compile/toolkit.hpp"
#include "testing/testing.hpp"
#include "tools/injection/hookable.hpp"

namespace varitune::test {
namespace {

TEST(Run, LeavesTheProgramItsStreamsSignalsAndStatus) {
  const Scratch folder;
  const Finished done =
      tune({"run", "--", "sh", "-c", "echo out; echo err >&2; exit 7", "--json"}, folder.path());
  EXPECT_EQ(std::tuple(done.status, done.out, done.err), std::tuple(7, "out\n", "err\n"));
  EXPECT_EQ(tune({"run", "--", "sh", "-c", "kill -TERM $$"}, folder.path()).status, 128 + SIGTERM);
  EXPECT_TRUE(is_empty(folder.path()));
}

TEST(Run, SaysWhatIsMissing) {
  const Scratch folder;
  EXPECT_TRUE(mentions(tune({"run"}, folder.path()).err, {"tune run -- ./app"}));
  EXPECT_TRUE(mentions(tune({"run", "--", "./none"}, folder.path()).err, {"cannot run ./none"}));
  EXPECT_TRUE(mentions(tune({"speedup", "--report", "a.txt", "--", "true"}, folder.path()).err,
                       {".html or .json"}));
}

class Hooks : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "a library with AddressSanitizer cannot be injected into a plain program";
#endif
    if (!find_cupti()) GTEST_SKIP() << "no CUPTI on this machine";
    if (strverscmp(gnu_get_libc_version(), "2.35") < 0) GTEST_SKIP() << "glibc is too old";
  }

  /// The program has to get the results that it would have got anyway.
  int launches_seen(std::vector<std::string> more) const {
    more.insert(more.begin(),
                {"run", "--stats", "s.json", "--", VARITUNE_MOCK_PROGRAM, VARITUNE_MOCK_DRIVER});
    const Finished done = tune(more, path());
    EXPECT_EQ(done.status, 0) << done.err;
    EXPECT_EQ(done.out,
              "legacy 0 6 7 42\nresult 1\nper-thread 1 6 7 42\nresult 0\nlegacy 2 6 7 42\n"
              "result 0\nfuture\n");
    return Json::parse(read_file(path() / "s.json"))["kernels"].at(0).at("launches");
  }
};

TEST_F(Hooks, SeeEachKnownWayToTheDriver) { EXPECT_EQ(launches_seen({}), 3); }

TEST_F(Hooks, SeeAProgramThatIsLinkedToTheDriver) {
  const Finished done =
      tune({"run", "--stats", "s.json", "--", VARITUNE_MOCK_LINKED_PROGRAM}, path());
  EXPECT_EQ(std::tuple(done.status, done.out), std::tuple(0, "legacy 1 6 7 42\n")) << done.err;
  EXPECT_EQ(Json::parse(read_file(path() / "s.json"))["kernels"].at(0).at("launches"), 1);
}

// CUPTI takes over, and sees nothing of a mock.
TEST_F(Hooks, StopOnceALibraryCouldGetPastThem) {
  EXPECT_EQ(launches_seen({VARITUNE_MOCK_PLUGIN}), 2);
}

TEST_F(Hooks, StayOutOfProgramsWithOtherLibrariesOrNoKernels) {
  EXPECT_TRUE(injection::is_hookable(VARITUNE_MOCK_PROGRAM));
  for (const Path& other : {Path("/bin/sh"), build_dir() / "tune", path(), path() / "none",
                            write("script", "#!/bin/sh\n"), write("empty", "")})
    EXPECT_FALSE(injection::is_hookable(other)) << other;
  std::string program = read_file(VARITUNE_MOCK_PROGRAM);
  program.replace(program.find("libc.so.6"), 4, "libz");
  EXPECT_FALSE(injection::is_hookable(write("compresses", program)));
}

class SpeedupGpu : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
    REQUIRE_GPU();
    if (!find_toolkit_program("nvcc")) GTEST_SKIP() << "no nvcc on this machine";
  }

  void build(const std::string& source) const {
    const Finished built =
        run({*find_toolkit_program("nvcc"), "-arch=native", write("app.cu", source), "-o", "app"},
            path());
    EXPECT_EQ(built.status, 0) << built.err;
  }

  /// How many launches were replaced in a run, which has to print what the plain one does.
  int replaced(std::vector<std::string> command) const {
    const Finished plain = run(command, path());
    command.insert(command.begin(), {"run", "--stats", "stats.json", "--"});
    const Finished faster = tune(command, path());
    EXPECT_EQ(std::tie(faster.status, faster.out, faster.err),
              std::tie(plain.status, plain.out, plain.err));
    return Json::parse(read_file(path() / "stats.json")).at("kernels").at(0).at("replaced");
  }
};

TEST_F(SpeedupGpu, ServesEachWayOfLaunchingAndNothingThatWasNotChecked) {
  std::string source = read_file(source_dir() / "tests/tools/speedup/relax.cu");
  build(source);
  const Finished done =
      tune({"speedup", "--budget", "2s", "--json", "--check", "grep -q cudaSuccess", "--", "./app"},
           path());
  ASSERT_EQ(done.status, 0) << done.err;
  const Json kernel = Json::parse(done.out).at("kernels").at(0);
  ASSERT_EQ(kernel.at("left"), Json()) << done.err;
  EXPECT_EQ(kernel.at("launches"), 25);
  EXPECT_GE(replaced({"./app"}), 24);
  EXPECT_GE(replaced({"sh", "-c", "./app && ./app"}), 48);
  EXPECT_LT(replaced({"./app", "1001"}), 24);
  EXPECT_LT(replaced({"./app", "2000", "in_place"}), 24);

  build(source.replace(source.find("+ step;"), 1, "-"));
  EXPECT_EQ(replaced({"./app"}), 0);
}

}  // namespace
}  // namespace varitune::test
