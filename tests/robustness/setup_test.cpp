// scripts/setup on machines unlike this one, whose programs are stood in for by scripts.
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

struct SetupScript : ::testing::Test, Scratch {
  void program(const Path& name, const std::string& script) const {
    permissions(write(name, "#!/bin/sh\n" + script + "\n"), std::filesystem::perms::owner_all);
  }

  void toolkit(const Path& include, const std::string& version) const {
    write(include / "nvrtc.h", "");
    write(include / "cuda.h", "#define CUDA_VERSION " + version + "\n");
  }

  Finished call(const std::string& script) const {
    return run({"bash", "-euc", "source \"$0\"; root=$PWD; PATH=$PWD/bin:$PATH; " + script,
                source_dir() / "scripts/setup"},
               path(), {{"CUDAToolkit_ROOT", "first"}, {"CUDA_HOME", "second"}});
  }
};

TEST_F(SetupScript, TakesTheFirstToolkitThatSuitsTheGpuInEitherLayout) {
  program("bin/nvcc", "");
  toolkit("first/targets/x86_64-linux/include", "13000");
  toolkit("second/include", "12040");
  const auto found_with = [&](const std::string& card) {
    program("bin/nvidia-smi", "echo '" + card + "'");
    return call("find_cuda; echo -n $cuda_include");
  };
  EXPECT_EQ(found_with("580.65.06, 7.5").out, "first/targets/x86_64-linux/include");
  EXPECT_EQ(found_with("580.65.06, 7.0").out, "second/include");
  const Finished old_driver = found_with("550.54.15, 10.0");
  EXPECT_EQ(old_driver.out, "second/include");
  EXPECT_TRUE(mentions(old_driver.err, {"passing over first"}));
}

TEST_F(SetupScript, FetchesALaterCudaOnlyForASystemThatIsTooNewForTheFirst) {
  const auto release_for = [&](const std::string& glibc, const std::string& gcc) {
    program("bin/getconf", "echo glibc " + glibc);
    program("bin/gcc", "echo " + gcc);
    return call("cuda_13_release").out;
  };
  EXPECT_EQ(release_for("2.41", "15.2.1"), "13.0.*\n");
  EXPECT_EQ(release_for("2.42", "15"), "13.*\n");
  EXPECT_EQ(release_for("2.36", "16"), "13.*\n");
}

TEST_F(SetupScript, BringsItsOwnCMakeOnlyWhereTheSystemsIsTooOld) {
  program(".deps/cmake/cmake/data/bin/cmake", "echo cmake version 3.31.6");
  for (const auto& [installed, used] :
       Environment{{"3.22.1", "3.31.6"}, {"3.25.1", "3.25.1"}, {"4.0.0", "4.0.0"}}) {
    program("bin/cmake", "echo cmake version " + installed);
    EXPECT_TRUE(mentions(call("use_recent_cmake; cmake --version").out, {used}));
  }
}

}  // namespace
}  // namespace varitune::test
