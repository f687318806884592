// Follows the guides in docs/ against an installed copy. A block with `file=` on its fence is
// saved, and an `sh` block is run. `needs=` names what a block cannot run without, and `status=`
// the exit status of a block that is meant to fail.
#include <regex>
#include <set>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "testing/testing.hpp"

namespace varitune {
namespace {

struct Block {
  std::string language, file, needs, status = "0", text;
};

std::vector<Block> blocks_of(const Path& page) {
  const std::string text = read_file(test::source_dir() / page);
  std::vector<Block> blocks;
  bool inside = false;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("```")) {
      if (inside) blocks.back().text.append(line).push_back('\n');
      continue;
    }
    inside = !inside;
    if (!inside) continue;
    Block& block = blocks.emplace_back();
    for (const std::string_view word : split(line.substr(3), ' ')) {
      const std::string_view value = word.substr(word.find('=') + 1);
      (word.starts_with("file=")     ? block.file
       : word.starts_with("needs=")  ? block.needs
       : word.starts_with("status=") ? block.status
                                     : block.language) = value;
    }
  }
  return blocks;
}

class Guide : public ::testing::Test {
 protected:
  void SetUp() override {
    const test::Finished install =
        test::run({VARITUNE_CMAKE, "--install", test::build_dir(), "--prefix", prefix.path()});
    ASSERT_EQ(install.status, 0) << install.err;
    variables["PATH"] = (prefix.path() / "bin").string() + ":" +
                        Path(VARITUNE_CMAKE).parent_path().string() + ":" +
                        environment("PATH").value_or("") + ":" +
                        find_toolkit_program("nvcc").value_or("").parent_path().string();
    variables["CXX"] = VARITUNE_CXX;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(prefix.path())) {
      if (entry.path().filename() != "pkgconfig") continue;
      variables["PKG_CONFIG_PATH"] =
          entry.path().string() + ":" + environment("PKG_CONFIG_PATH").value_or("");
    }
    if (VARITUNE_HAS_TOOLKIT) at_hand.insert("toolkit");
    // pkg-config knows nothing of the runtime that a sanitized library needs.
    if (!VARITUNE_IS_SANITIZED && shell("pkg-config --exists libpng fmt").status == 0) {
      at_hand.insert("pkg-config");
    }
  }

  test::Finished shell(const std::string& script) const {
    return test::run({"sh", "-ec", script}, folder.path(), variables);
  }

  void run(const std::string& script, int status = 0) {
    const test::Finished step = shell(script);
    ASSERT_EQ(step.status, status) << script << step.out << step.err;
    printed += step.out + step.err;
  }

  void save_files(const Path& page) const {
    for (const Block& block : blocks_of(page)) {
      if (!block.file.empty()) folder.write(block.file, block.text);
    }
  }

  void follow(const Path& page) {
    save_files(page);
    for (const Block& block : blocks_of(page)) {
      if (block.language != "sh" || !at_hand.contains(block.needs)) continue;
      ASSERT_NO_FATAL_FAILURE(run(block.text, std::stoi(block.status)));
    }
  }

  void tune_and_use_from_cpp() {
    ASSERT_NO_FATAL_FAILURE(follow("docs/tutorial.md"));
    EXPECT_TRUE(
        test::mentions(printed, {"draft on ", "exact", "nearest_problem", "validated   yes"}));
    EXPECT_TRUE(test::mentions(read_file(folder.path() / "report.html"), {"transpose", "BLOCK_Y"}));

    ASSERT_NO_FATAL_FAILURE(follow("docs/library.md"));
    if (at_hand.contains("toolkit")) {
      EXPECT_TRUE(test::mentions(printed, {"use BLOCK_X=", "best: BLOCK_X="}));
      EXPECT_TRUE(exists(folder.path() / "build/app"));
    }
    EXPECT_EQ(exists(folder.path() / "retune"), at_hand.contains("pkg-config"));
    EXPECT_TRUE(exists(folder.path() / "transpose_tuned.hpp"));
  }

  /// docs/explain.md explains the tutorial's space, for which `space` stands in. Only a GPU
  /// runs its commands on bundled workloads, which are too large for `host`.
  void find_out_why(const std::string& space) {
    copy_file(folder.path() / space, folder.path() / "transpose.json");
    for (const Block& block : blocks_of("docs/explain.md")) {
      if (block.language != "sh") continue;
      for (const std::string_view line : split(block.text, '\n')) {
        if (!at_hand.contains("gpu") && line.find("transpose.json") == line.npos) continue;
        ASSERT_NO_FATAL_FAILURE(run(std::string(line)));
      }
    }
    EXPECT_TRUE(test::mentions(printed, {"On "}));
  }

  test::Scratch prefix, folder;
  test::Environment variables;
  std::set<std::string> at_hand{""};
  std::string printed;
};

class GuideOnHost : public Guide {
 protected:
  GuideOnHost() { variables["CUDA_VISIBLE_DEVICES"] = ""; }
};

class GuideOnGpu : public Guide {
 protected:
  void SetUp() override {
    REQUIRE_GPU();
    if (!VARITUNE_HAS_TOOLKIT) GTEST_SKIP() << "the application needs the CUDA toolkit";
    at_hand.insert("gpu");
    Guide::SetUp();
  }
};

TEST_F(GuideOnHost, TunesAKernelAndUsesItFromCpp) {
  ASSERT_NO_FATAL_FAILURE(tune_and_use_from_cpp());
  const std::string trials = read_file(folder.path() / "cache/host/transpose.trials.jsonl");
  for (const std::string_view trial : split(trim(trials), '\n')) {
    EXPECT_TRUE(test::mentions(std::string(trial), {R"("status":"ok")"}));
  }
}

TEST_F(GuideOnHost, MendsAFailingSpaceAndFindsOutWhy) {
  ASSERT_NO_FATAL_FAILURE(follow("docs/failures.md"));
  EXPECT_TRUE(test::mentions(printed, {"[896]", "may be unwritten", "2 ok"}));
  find_out_why("twice.json");
}

TEST_F(GuideOnHost, TunesTheReadmesExample) {
  save_files("README.md");
  ASSERT_NO_FATAL_FAILURE(run("tune --space flip.json --problem n=128 --budget 2"));
  EXPECT_TRUE(test::mentions(printed, {"2 ok"}));
}

TEST_F(GuideOnGpu, SpeedsUpAProgram) {
  save_files("docs/tutorial.md");
  ASSERT_NO_FATAL_FAILURE(follow("docs/speedup.md"));
  EXPECT_TRUE(test::mentions(printed, {"transpose", "no error"}));
}

TEST_F(GuideOnGpu, TunesAKernelAndUsesItFromCpp) {
  ASSERT_NO_FATAL_FAILURE(tune_and_use_from_cpp());
  EXPECT_TRUE(
      test::mentions(printed, {"transpose.transpose on ", "the first row begins 0 1500 3000"}));
}

TEST_F(GuideOnGpu, MendsAFailingSpace) {
  ASSERT_NO_FATAL_FAILURE(follow("docs/failures.md"));
  EXPECT_TRUE(test::mentions(printed, {"[896]", "2 ok"}));
}

TEST_F(GuideOnGpu, FindsOutWhy) {
  save_files("README.md");
  find_out_why("flip.json");
}

TEST(CommandReference, NamesEveryCommandAndFlag) {
  const auto captures = [](const std::string& text, const char* pattern) {
    std::vector<std::string> found;
    const std::regex wanted(pattern);
    for (std::sregex_iterator it(text.begin(), text.end(), wanted), end; it != end; ++it) {
      found.push_back((*it)[1]);
    }
    return found;
  };
  const std::string page = read_file(test::source_dir() / "docs/command.md");
  const test::Scratch folder;
  std::string help = test::tune({"--help"}, folder.path()).out;
  const auto commands = captures(help, R"(\n  ([a-z]+)  +[A-Z])");
  ASSERT_FALSE(commands.empty()) << help;
  for (const std::string& command : commands) {
    EXPECT_NE(page.find("`tune " + command), page.npos) << command;
    help += test::tune({command, "--help"}, folder.path()).out;
  }
  for (const std::string& flag : captures(help, R"(\n  +(--[a-z-]+))")) {
    EXPECT_NE(page.find(flag), page.npos) << flag;
  }
}

}  // namespace
}  // namespace varitune
