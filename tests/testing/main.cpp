#include <cstdlib>

#include "testing/testing.hpp"

int main(int argc, char** argv) {
  // Tests share compiled kernels with each other, and nothing with the user.
  setenv("XDG_CACHE_HOME", (varitune::test::build_dir() / "test-cache").c_str(), 1);
  unsetenv("VARITUNE_CACHE");
  unsetenv("VARITUNE_CAPTURE");
  ::testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
