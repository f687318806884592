#include "workers/compile_pool.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <latch>

#include "testing/testing.hpp"

namespace varitune::test {
namespace {

class Pool : public ::testing::Test {
 protected:
  Pool() { setenv("XDG_CACHE_HOME", scratch_.path().c_str(), 1); }

  /// Compiles the kernel with X from 0 to 5, all waiting in the queue at once.
  std::vector<CompilePool::Result> compile(const std::string& statement) {
    constexpr int count = 6;
    const auto sources = std::make_shared<const Sources>(Sources{
        {"k.cu", "#include <cuda_fp16.h>\n__global__ void k(int* p) {\n" + statement + "\n}"}});
    std::vector<CompilePool::Result> results(count);
    std::latch left(count);
    std::latch queued(1);
    CompilePool pool({.name = "GPU"}, settings_);
    const auto plain = std::make_shared<const Sources>(Sources{{"k.cu", "__global__ void k() {}"}});
    pool.request({plain, "k.cu", {}, {}, {}, {"k"}}, CompileMode::quick, owner_,
                 [&](const CompilePool::Result&) { queued.wait(); });  // holds the only thread
    for (int x = 0; x < count; ++x) {
      const Program program{sources, "k.cu", {{"X", std::to_string(x), true}}, {}, {}, {"k"}};
      pool.request(program, CompileMode::quick, owner_, [&, x](const CompilePool::Result& result) {
        results[x] = result;
        left.count_down();
      });
    }
    queued.count_down();
    left.wait();
    group_size_ = pool.group_size();
    return results;
  }

  /// The first two workers run `command` instead. The second is the one that gets the group.
  void sabotage(const std::string& command) {
    const Path script = scratch_.write(
        "worker",
        fmt::format("#!/bin/sh\nif mkdir {0}/first || mkdir {0}/second; then {1}; fi\nexec {2}\n",
                    scratch_.path().string(), command, settings_.program.string()));
    std::filesystem::permissions(script, std::filesystem::perms::owner_all);
    settings_.program = script;
  }

  Scratch scratch_;
  WorkerSettings settings_{.program = build_dir() / "varitune-worker", .jobs = 1};
  std::shared_ptr<void> owner_ = std::make_shared<int>();
  std::size_t group_size_ = 0;
};

TEST_F(Pool, CompilesWaitingVariantsTogetherAndCachesEach) {
  const auto results = compile("*p = X;");
  for (const CompilePool::Result& result : results) ASSERT_TRUE(result.binary) << result.log;
  EXPECT_EQ(results.front().binary->image, results.back().binary->image);
  EXPECT_NE(results.front().binary->lowered, results.back().binary->lowered);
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
  EXPECT_EQ(group_size_, 1U);
}

TEST_F(Pool, AStuckGroupDecidesNothing) {
  sabotage("[ -d " + scratch_.path().string() + "/second ] && sleep 600; exit 1");
  settings_.compile_timeout_s = 5;
  for (const CompilePool::Result& result : compile("*p = X;"))
    EXPECT_TRUE(result.binary) << result.log;
  EXPECT_EQ(group_size_, 1U);
}

}  // namespace
}  // namespace varitune::test
