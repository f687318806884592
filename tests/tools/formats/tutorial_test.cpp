// Follows docs/tutorial.md against an installed copy: it saves each block that has `file=` on its
// fence, and runs each `sh` block.
#include <set>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "testing/testing.hpp"

namespace varitune {
namespace {

struct Block {
  std::string language, file, needs, text;
};

std::vector<Block> blocks_of(const std::string& page) {
  std::vector<Block> blocks;
  bool inside = false;
  for (const std::string_view line : split(page, '\n')) {
    if (!line.starts_with("```")) {
      if (inside) blocks.back().text.append(line).push_back('\n');
      continue;
    }
    inside = !inside;
    if (!inside) continue;
    Block& block = blocks.emplace_back();
    for (const std::string_view word : split(line.substr(3), ' ')) {
      const std::string_view value = word.substr(word.find('=') + 1);
      (word.starts_with("file=")    ? block.file
       : word.starts_with("needs=") ? block.needs
                                    : block.language) = value;
    }
  }
  return blocks;
}

class Tutorial : public ::testing::Test {
 protected:
  void SetUp() override {
    if (VARITUNE_HAS_TOOLKIT) at_hand.insert("toolkit");
    variables["PATH"] = (prefix.path() / "bin").string() + ":" +
                        Path(VARITUNE_CMAKE).parent_path().string() + ":" +
                        environment("PATH").value_or("") + ":" +
                        find_toolkit_program("nvcc").value_or("").parent_path().string();
    variables["CXX"] = VARITUNE_CXX;
  }

  void follow() {
    const test::Finished install =
        test::run({VARITUNE_CMAKE, "--install", test::build_dir(), "--prefix", prefix.path()});
    ASSERT_EQ(install.status, 0) << install.err;
    for (const Block& block : blocks_of(read_file(test::source_dir() / "docs/tutorial.md"))) {
      if (!block.file.empty()) folder.write(block.file, block.text);
      if (block.language != "sh" || !at_hand.contains(block.needs)) continue;
      const test::Finished step = test::run({"sh", "-ec", block.text}, folder.path(), variables);
      ASSERT_EQ(step.status, 0) << block.text << step.out << step.err;
      printed += step.out;
    }
    EXPECT_TRUE(
        test::mentions(printed, {"draft on ", "exact", "nearest_problem", "validated   yes"}));
    EXPECT_TRUE(test::mentions(read_file(folder.path() / "report.html"), {"transpose", "BLOCK_Y"}));
    EXPECT_EQ(exists(folder.path() / "build/app"), at_hand.contains("toolkit"));
  }

  test::Scratch prefix, folder;
  test::Environment variables;
  std::set<std::string> at_hand{""};
  std::string printed;
};

TEST_F(Tutorial, WorksOnHost) {
  variables["CUDA_VISIBLE_DEVICES"] = "";
  ASSERT_NO_FATAL_FAILURE(follow());
  const std::string trials = read_file(folder.path() / "cache/host/transpose.trials.jsonl");
  for (const std::string_view trial : split(trim(trials), '\n')) {
    EXPECT_TRUE(test::mentions(std::string(trial), {R"("status":"ok")"}));
  }
}

TEST_F(Tutorial, TheReadmesExampleTunes) {
  for (const Block& block : blocks_of(read_file(test::source_dir() / "README.md"))) {
    if (!block.file.empty()) folder.write(block.file, block.text);
  }
  const test::Finished done = test::tune(
      {"--space", "flip.json", "--device", "host", "--problem", "n=128", "--budget", "2"},
      folder.path());
  EXPECT_TRUE(test::mentions(done.out, {"2 ok"})) << done.err;
}

TEST_F(Tutorial, WorksOnGpu) {
  REQUIRE_GPU();
  if (!at_hand.contains("toolkit")) GTEST_SKIP() << "the application needs the CUDA toolkit";
  at_hand.insert("gpu");
  ASSERT_NO_FATAL_FAILURE(follow());
  EXPECT_TRUE(
      test::mentions(printed, {"transpose.transpose on ", "the first row begins 0 1500 3000"}));
}

}  // namespace
}  // namespace varitune
