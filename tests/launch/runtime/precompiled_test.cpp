#include <varitune/embedded/swap_rg.hpp>
#include <varitune/kernel.hpp>

#include "launch/runtime/fake_driver.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

TEST(Precompiled, ServesEverySizeWithNeitherACompilerNorACache) {
  const Scratch empty;
  setenv("XDG_CACHE_HOME", empty.path().c_str(), 1);
  const Kernel kernel(embedded::swap_rg, empty.path());
  kernel.warm_up();
  std::vector<char> image(3 * 700 * 700 + 1);
  for (const int width : {1, 331, 640, 700}) {
    for (char* pixels : {&image[0], &image[1]}) {
      const Problem problem{{"width", width}, {"height", width}};
      kernel.launch(problem, nullptr, pixels, nullptr, width, width);
      EXPECT_EQ(fake::take_calls().back().argument<char*>(0), pixels);
    }
  }
  EXPECT_EQ(kernel.prepare({{"width", 1920}, {"height", 1080}}).choice().match,
            Match::similar_device);
  EXPECT_EQ(read_file("/proc/self/maps").find("nvrtc"), std::string::npos);
  EXPECT_TRUE(is_empty(empty.path()));
}

}  // namespace
}  // namespace varitune::test
