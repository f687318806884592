// What holds for the output of every command.
#include "robustness/project.hpp"

namespace varitune::test {
namespace {

/// `tune` under a shell, with a redirection or after a command.
Finished in_shell(const Project& project, const std::string& script) {
  return run({"bash", "-c", script, build_dir() / "tune"}, project.folder);
}

TEST(Outputs, NoneReplacesAnInput) {
  const Project project("[0]");
  const std::string tuning = "--space copy.json --device host --report ";
  EXPECT_EQ(in_shell(project, "$0 " + tuning + "cache/host/copy.json").status, 2);
  project.tune();
  std::filesystem::copy(project.folder / "cache", project.folder / "older",
                        std::filesystem::copy_options::recursive);
  create_symlink("offset.h", project.folder / "link.md");
  write_file(project.folder / "in.csv", "1234");
  write_file(project.folder / "fed.json", R"({"kernel": {"source": "copy.cu", "entry": "copy"},
    "arguments": [{"name": "in", "type": "uint8", "shape": [4], "fill": {"file": "in.csv"}}],
    "launch": {"block": [1], "grid": [1]}, "reference": "none"})");

  const std::pair<std::string, const char*> commands[] = {
      {tuning, "copy.json"},
      {tuning, "link.md"},
      {"--space fed.json --device host --report ", "in.csv"},
      {"report --out ", "copy.json"},
      {"report --out ", "cache/host/../host/copy.json"},
      {"report --against older --out ", "older/host/copy.json"},
      {"export --format header --out ", "copy.cu"},
      {"export --format t4 --space copy --out ", "cache/host/copy.trials.jsonl"},
      {"init copy.cu --out ", "copy.cu"}};
  for (const auto& [command, file] : commands) {
    SCOPED_TRACE(command + file);
    const std::string before = read_file(project.folder / file);
    const Finished done = in_shell(project, "$0 " + command + file);
    EXPECT_EQ(done.status, 2);
    EXPECT_TRUE(mentions(done.err, {file, "being read"}));
    EXPECT_EQ(read_file(project.folder / file), before);
  }
  EXPECT_EQ(in_shell(project, "$0 report --out r.json && $0 report --out r.json").status, 0);
}

TEST(Outputs, EmbeddingDoesNotReplaceAnInput) {
  const Project project("[0]");
  project.tune();
  for (const char* file : {"copy.json", "offset.h", "cache/host/copy.json"}) {
    const std::string before = read_file(project.folder / file);
    const Finished done =
        run({build_dir() / "varitune-embed", "copy", file, "copy.json", "cache/host/copy.json"},
            project.folder);
    EXPECT_TRUE(mentions(done.err, {file, "being read"}));
    EXPECT_EQ(read_file(project.folder / file), before);
  }
}

TEST(Outputs, ADumpDoesNotReplaceItsSource) {
  const Project project("[0]");
  const Finished done = in_shell(project,
                                 "cp copy.cu copy.variant.cu && sed -i s/copy.cu/copy.variant.cu/ "
                                 "copy.json && $0 check --space copy.json --dump .");
  EXPECT_TRUE(mentions(done.err, {"copy.variant.cu", "being read"}));
  EXPECT_EQ(read_file(project.folder / "copy.variant.cu"), read_file(project.folder / "copy.cu"));
}

TEST(Outputs, AFailedWriteToStdoutIsAFailure) {
  const Project project("[0]");
  project.tune();
  for (const std::string command :
       {"--space copy.json --device host --json", "lookup --space copy.json --device host",
        "check --space copy.json --no-compile", "report --json", "--version"}) {
    for (const char* unwritable : {" 1<offset.h", " >&-"}) {
      const Finished done = in_shell(project, "$0 " + command + unwritable);
      EXPECT_EQ(done.status, 1) << command << unwritable;
      EXPECT_TRUE(mentions(done.err, {"cannot write"}));
    }
  }
}

TEST(Outputs, ControlCharactersInAFileAreSpeltOut) {
  const Project project("[0]");
  const Finished done = in_shell(project, R"(
    sed 's/"launch"/"problems": [{"label": "\\u001b[1m"}], &/' copy.json >label.json
    sed 's/"launch"/"\\u001b[2J"/' copy.json >key.json
    for space in label.json key.json; do $0 check --no-compile --space $space 2>&1; done)");
  EXPECT_TRUE(mentions(done.out, {"\\x1b[1m", "\\x1b[2J"}));
  EXPECT_EQ(done.out.find('\x1b'), std::string::npos);
}

TEST(Outputs, AnEmptyCacheFolderMeansTheUsualOne) {
  const Project project("[0]");
  EXPECT_EQ(in_shell(project, "$0 --space copy.json --device host --cache-dir ''").status, 0);
  EXPECT_TRUE(exists(project.winners()));
}

TEST(Outputs, ALookupTakesTheSpellingsOfOtherCommandsAndPrintsNoControls) {
  const Project project("[0]");
  const Finished done = in_shell(project, R"(set -e
    sed -i 's/"launch"/"problems": [{"label": "\\u001b[1m"}], &/' copy.json
    $0 --space copy.json --device host
    mv cache/host cache/big-x1-card
    sed -i 's/"name": "host"/"name": "Big X1 card"/' cache/*/copy.json
    $0 lookup --space copy.json --device New --arch sm_90a
    $0 lookup --space copy.json --device x1)");
  EXPECT_EQ(done.status, 0) << done.err;
  EXPECT_TRUE(mentions(done.out, {"similar_device", "exact"}));
  EXPECT_EQ(done.out.find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace varitune::test
