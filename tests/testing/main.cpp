#include <cstdlib>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "testing/testing.hpp"

namespace {

/// Fails a skipped test whose reason holds one of the phrases in $VARITUNE_FORBID_SKIPS. On a
/// machine that has the means, such a skip would hide the very fault that the test looks for.
class ForbiddenSkips : public ::testing::EmptyTestEventListener {
  void OnTestEnd(const ::testing::TestInfo& test) override {
    const ::testing::TestResult& result = *test.result();
    std::string reasons;
    for (int i = 0; i < result.total_part_count(); ++i) {
      if (result.GetTestPartResult(i).skipped()) reasons += result.GetTestPartResult(i).message();
    }
    const std::string phrases = varitune::environment("VARITUNE_FORBID_SKIPS").value_or("");
    for (const std::string_view phrase : varitune::split(phrases, ',')) {
      if (phrase.empty() || reasons.find(phrase) == std::string::npos) continue;
      ADD_FAILURE() << "VARITUNE_FORBID_SKIPS forbids this skip: " << reasons;
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  // Tests share compiled kernels with each other, and nothing with the user.
  setenv("XDG_CACHE_HOME", (varitune::test::build_dir() / "test-cache").c_str(), 1);
  unsetenv("VARITUNE_CACHE");
  unsetenv("VARITUNE_CAPTURE");
  ::testing::InitGoogleTest(&argc, argv);
  ::testing::UnitTest::GetInstance()->listeners().Append(new ForbiddenSkips);
  return RUN_ALL_TESTS();
}
