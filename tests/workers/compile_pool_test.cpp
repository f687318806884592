#include "workers/compile_pool.hpp"

#include <algorithm>
#include <cstdlib>
#include <latch>

#include "testing/testing.hpp"

namespace varitune::test {
namespace {

class Pool : public ::testing::Test {
 protected:
  Pool() { setenv("XDG_CACHE_HOME", scratch_.path().c_str(), 1); }

  /// Compiles the kernel with X from 0 to 5, on two processes.
  std::vector<CompilePool::Result> compile(const std::string& statement) {
    constexpr int count = 6;
    const auto sources = std::make_shared<const Sources>(Sources{
        {"k.cu", "#include <cuda_fp16.h>\n__global__ void k(int* p) {\n" + statement + "\n}"}});
    std::vector<CompilePool::Result> results(count);
    std::latch left(count);
    CompilePool pool({.name = "GPU"}, settings_);
    for (int x = 0; x < count; ++x) {
      const Program program{sources, "k.cu", {{"X", std::to_string(x), true}}, {}, {}, {"k"}};
      pool.request(program, CompileMode::quick, owner_, [&, x](const CompilePool::Result& result) {
        results[x] = result;
        left.count_down();
      });
    }
    left.wait();
    group_size_ = pool.group_size();
    return results;
  }

  /// Puts a script ahead of the worker, whose first start runs `command` instead.
  void sabotage(const std::string& command) {
    const std::string mark = scratch_.path() / "started";
    const Path script =
        scratch_.write("worker", "#!/bin/sh\nif mkdir " + mark + "; then " + command +
                                     "; fi\nexec " + settings_.program.string() + "\n");
    std::filesystem::permissions(script, std::filesystem::perms::owner_all);
    settings_.program = script;
  }

  Scratch scratch_;
  WorkerSettings settings_{.program = build_dir() / "varitune-worker", .jobs = 2};
  std::shared_ptr<void> owner_ = std::make_shared<int>();
  std::size_t group_size_ = 0;
};

TEST_F(Pool, CompilesWaitingVariantsTogetherAndCachesEach) {
  const auto results = compile("*p = X;");
  for (const CompilePool::Result& result : results) ASSERT_TRUE(result.binary) << result.log;
  const auto shares_the_last = [&](const CompilePool::Result& result) {
    return result.binary->image == results.back().binary->image;
  };
  EXPECT_GT(std::ranges::count_if(results, shares_the_last), 1);
  EXPECT_GT(group_size_, 1U);

  settings_.program = "/nonexistent";
  const auto cached = compile("*p = X;");
  for (std::size_t x = 0; x < cached.size(); ++x) {
    ASSERT_TRUE(cached[x].binary);
    EXPECT_EQ(cached[x].binary->lowered, results[x].binary->lowered);
  }
}

TEST_F(Pool, AFailedGroupCostsOnlyTheGuiltyVariant) {
  const auto results = compile("static_assert(X != 4);");
  for (std::size_t x = 0; x < results.size(); ++x) EXPECT_EQ(!results[x].binary, x == 4) << x;
  EXPECT_TRUE(mentions(results[4].log, {"k.cu", "static assertion"}));
  EXPECT_EQ(group_size_, 1U);
}

TEST_F(Pool, ACrashInAGroupDecidesNothing) {
  sabotage("kill -SEGV $$");
  for (const CompilePool::Result& result : compile("*p = X;"))
    EXPECT_TRUE(result.binary) << result.log;
}

}  // namespace
}  // namespace varitune::test
