#include "launch/compile/binary_cache.hpp"

#include <array>
#include <thread>

#include "testing/testing.hpp"

namespace varitune::test {
namespace {

namespace fs = std::filesystem;

class BinaryCaching : public ::testing::Test, public Scratch {
 protected:
  static Program program(int number) {
    return {std::make_shared<const Sources>(Sources{{"k.cu", std::to_string(number)}}), "k.cu"};
  }
  static Binary binary(int number, bool alone = true) {
    return {std::string(1000, static_cast<char>(number)), {{"k<1>", "_Z1k"}}, alone};
  }

  std::vector<Path> entries() const {
    std::vector<Path> files;
    for (const auto& file : fs::directory_iterator(path())) {
      if (file.path().extension() == ".bin") files.push_back(file.path());
    }
    return files;
  }

  bool holds(int number) const {
    return cache_.find("id", program(number), CompileMode::alone) != nullptr;
  }

  BinaryCache cache_{path(), 10'000};
};

TEST_F(BinaryCaching, AnswersOnlyForTheSameCompilerProgramAndMode) {
  cache_.store("id", program(0), binary(0));
  cache_.store("id", program(1), binary(1, false));
  const auto found = cache_.find("id", program(0), CompileMode::quick);
  ASSERT_TRUE(found);
  EXPECT_EQ(found->image, binary(0).image);
  EXPECT_EQ(found->lowered, binary(0).lowered);
  EXPECT_TRUE(found->alone);
  EXPECT_FALSE(cache_.find("other", program(0), CompileMode::quick));
  EXPECT_FALSE(holds(1));
  EXPECT_FALSE(cache_.find("id", program(1), CompileMode::quick)->alone);
}

TEST_F(BinaryCaching, OnlyItsOwnerMayReadIt) {
  fs::permissions(path(), fs::perms::others_read | fs::perms::others_exec, fs::perm_options::add);
  cache_.store("id", program(0), binary(0));
  EXPECT_TRUE(holds(0));
  EXPECT_EQ(fs::status(path()).permissions(), fs::perms::owner_all);
  fs::permissions(path(), fs::perms::all);
  cache_.store("id", program(1), binary(1));
  EXPECT_FALSE(holds(1));
}

TEST_F(BinaryCaching, AnyDamageIsAMissThatTheNextStoreMends) {
  cache_.store("id", program(0), binary(0));
  const Path file = entries().at(0);
  const std::string whole = read_file(file);
  for (std::size_t at = 0; at < whole.size(); at += 13) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      write_file(file, damaged);
      EXPECT_FALSE(holds(0)) << at;
    }
  }
  write("size", "nonsense that is longer than the count ever is");
  cache_.store("id", program(0), binary(0));
  EXPECT_TRUE(holds(0));
}

TEST_F(BinaryCaching, EvictsWhatWasUsedLongestAgo) {
  for (int i = 0; i < 9; ++i) cache_.store("id", program(i), binary(i));
  const Path draft = write("x.bin.0.tmp", "left by a killed process");
  fs::last_write_time(draft, fs::last_write_time(draft) - std::chrono::hours(2));
  for (const Path& file : entries()) {
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  }
  EXPECT_TRUE(holds(0));
  cache_.store("id", program(9), binary(9));
  EXPECT_LT(entries().size(), 9);
  EXPECT_TRUE(holds(0) && holds(9));
  EXPECT_FALSE(fs::exists(draft));
}

TEST_F(BinaryCaching, StaysWholeAndBoundedUnderSeveralWriters) {
  const auto work = [&](int first) {
    for (int i = first; i < first + 60; ++i) {
      cache_.store("id", program(i), binary(i));
      const auto found = cache_.find("id", program(i - 1), CompileMode::alone);
      EXPECT_TRUE(!found || found->image == binary(i - 1).image);
    }
  };
  {
    const std::array writers{std::jthread(work, 0), std::jthread(work, 1), std::jthread(work, 30)};
  }
  std::uintmax_t total = 0;
  for (const Path& file : entries()) total += fs::file_size(file);
  EXPECT_GT(total, 5000);
  EXPECT_LE(total, 10'000);
}

TEST_F(BinaryCaching, CompilesOnceAndWorksWithoutAFolder) {
  struct Counting final : Compiler {
    std::string name() const override { return "id"; }
    std::string identity() const override { return "id"; }
    Compilation compile(const Program& /*program*/, CompileMode /*mode*/) override {
      return {std::make_shared<const Binary>(binary(++count)), ""};
    }
    int count = 0;
  } compiler;
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(cache_.compile(compiler, program(0), CompileMode::alone).binary);
  EXPECT_EQ(compiler.count, 1);
  const BinaryCache unwritable(write("file", "") / "below", 10'000);
  EXPECT_TRUE(unwritable.compile(compiler, program(0), CompileMode::alone).binary);
}

}  // namespace
}  // namespace varitune::test
