// What is stored outlives damage, full disks, edits and later runs.
#include <linux/capability.h>
#include <sys/prctl.h>

#include <future>

#include "core/store/winners.hpp"
#include "robustness/project.hpp"

namespace varitune::test {
namespace {

namespace fs = std::filesystem;
using Works = std::vector<int>;

void replace_in(const Path& file, const std::string& from, const std::string& to) {
  std::string text = read_file(file);
  write_file(file, text.replace(text.find(from), from.size(), to));
}

TEST(Storage, NothingIsStoredWhereTheBaselineBreaksTheReference) {
  const Project project("[0]");
  project.write_space("[7, 0]", /*compiled_apart=*/true);
  replace_in(project.folder / "offset.h", "constexpr", "static_assert(WORK != 7);\nconstexpr");
  EXPECT_TRUE(mentions(project.run().err, {"WORK=7", "baseline", "\"default\""}));
  EXPECT_FALSE(exists(project.winners()));
}

TEST(Storage, ATornLineCostsItsOwnTrial) {
  const Project project("range(4)");
  project.tune();
  const std::string text = read_file(project.journal());
  const std::string whole = text.substr(0, text.find('\n', text.find('\n') + 1) + 1);
  write_file(project.journal(), text.substr(0, whole.size() + 40));

  const Finished finished = project.run();
  EXPECT_TRUE(mentions(finished.err, {"copy.trials.jsonl:3", "torn"}));
  EXPECT_EQ(parse_summary(finished).measured().size(), 2U);
  EXPECT_TRUE(read_file(project.journal()).starts_with(whole));
  EXPECT_TRUE(project.tune().measured().empty());
}

TEST(Storage, ADamagedWinnersFileIsMadeAgainFromTheJournal) {
  const Project project("[300000, 0]");
  project.tune();
  fs::resize_file(project.winners(), fs::file_size(project.winners()) / 2);
  EXPECT_TRUE(project.tune().measured().empty());
  EXPECT_EQ(project.lookup().work, 0);
}

TEST(Storage, WhatALaterReleaseOrGitWroteIsNotTakenForDamage) {
  const Project project("[0]");
  project.tune();
  const std::string whole = read_file(project.winners());
  for (const char* added : {R"("version": 999,)", "\n<<<<<<< ours\n=======\n>>>>>>> theirs\n"}) {
    replace_in(project.winners(), R"("kernel")", std::string(added) + R"("kernel")");
    const std::string edited = read_file(project.winners());
    EXPECT_EQ(project.run().status, 2);
    EXPECT_EQ(read_file(project.winners()), edited);
    write_file(project.winners(), whole);
  }
  replace_in(project.winners(), R"("kernel")", R"("later": 1, "kernel")");
  EXPECT_EQ(project.lookup().work, 0);
}

TEST(Storage, TheCacheAloneAnswersWhereAConstraintReadsAFilesShape) {
  const Project project("[0]");
  write_file(project.folder / "data.bin", "1234");
  replace_in(project.folder / "copy.json", R"("launch")",
             R"j("constraints": ["WORK < file_shape('data.bin')[0]"], "launch")j");
  project.tune();
  const Finished found = tune(
      {"lookup", "--space", "copy", "--device", "host", "--cache-dir", project.folder / "cache"},
      project.scratch.path());
  EXPECT_TRUE(mentions(found.out + found.err, {"exact"}));
}

TEST(Storage, ADamagedBinaryIsCompiledAgain) {
  Project project("[0]");
  project.environment["XDG_CACHE_HOME"] = project.scratch.path() / "compiled";
  project.tune();
  int damaged = 0;
  for (const auto& file : fs::recursive_directory_iterator(project.scratch.path() / "compiled")) {
    if (file.path().extension() != ".bin") continue;
    std::string bytes = read_file(file);
    const std::size_t half = bytes.size() / 2;
    write_file(file,
               damaged++ % 2 == 0 ? bytes.replace(200, half, half, 'x') : bytes.substr(0, half));
  }
  ASSERT_GE(damaged, 2);
  EXPECT_EQ(project.tune({"--fresh"}).trial(0).status, "ok");
}

TEST(Storage, AFullDiskStopsTheRunAndLosesNothing) {
  const Project project("range(2)");
  project.tune();
  // Blank lines make the journal the one file that meets the limit, with room for a few trials.
  std::string text = read_file(project.journal());
  text.resize(2048 * 512 - 1000, '\n');
  write_file(project.journal(), text);
  project.write_space("range(12)");

  Words limited = project.command();
  limited.insert(limited.begin(), {"sh", "-c", "ulimit -f 2048; exec \"$@\"", "sh"});
  const Finished finished = run(limited, project.folder);
  EXPECT_EQ(finished.status, 1);
  EXPECT_TRUE(mentions(finished.err, {"copy.trials.jsonl", "too large"}));
  EXPECT_TRUE(no_orphans());
  const std::string after = read_file(project.journal());
  EXPECT_TRUE(after.starts_with(text) && after.ends_with('\n'));
  EXPECT_FALSE(project.lookup().stale);

  const std::size_t stored = project.stored().size();
  EXPECT_GT(stored, 2U);
  EXPECT_EQ(project.tune().measured().size(), 12 - stored);
}

/// Root too has to respect permissions there. The loss of that right stays with the one thread.
Finished run_unprivileged(const Words& command, const Project& project) {
  return std::async(std::launch::async,
                    [&] {
                      prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
                      return run(command, project.folder, project.environment);
                    })
      .get();
}

TEST(Storage, AReadOnlyCacheIsAnErrorAndAReadOnlyHomeIsNot) {
  Project project("range(2)");
  const Path home = project.scratch.path() / "home";
  fs::create_directory(home);
  fs::permissions(home, fs::perms::owner_read | fs::perms::owner_exec);
  if (run_unprivileged({"touch", home / "probe"}, project).status == 0) {
    GTEST_SKIP() << "permissions do not bind this user";
  }
  project.environment["XDG_CACHE_HOME"] = home;
  EXPECT_EQ(parse_summary(run_unprivileged(project.command(), project)).measured(), (Works{0, 1}));

  const std::string journal = read_file(project.journal()), winners = read_file(project.winners());
  project.write_space("range(3)");
  run({"chmod", "-R", "a-w", "cache"}, project.folder);
  const Finished finished = run_unprivileged(project.command(), project);
  run({"chmod", "-R", "u+w", "cache"}, project.folder);
  EXPECT_EQ(finished.status, 1);
  EXPECT_TRUE(mentions(finished.err, {"cache/host", "Permission denied"}));
  EXPECT_EQ(read_file(project.journal()), journal);
  EXPECT_EQ(read_file(project.winners()), winners);
}

TEST(Storage, ANewerFormatIsRefusedAndLeftAsItIs) {
  const Project project("range(2)");
  project.tune();
  project.write_space("range(3)");
  for (const auto& [file, key] : {std::pair{project.journal(), std::string("\"format\":")},
                                  {project.winners(), "\"format\": "}}) {
    replace_in(file, key + "1", key + "99");
    const std::string before = read_file(project.journal()) + read_file(project.winners());
    for (const Words& flags : {Words{}, Words{"--fresh"}}) {
      const Finished finished = project.run(flags);
      EXPECT_EQ(finished.status, 2);
      EXPECT_TRUE(mentions(finished.err, {file.filename(), "99"}));
      EXPECT_EQ(read_file(project.journal()) + read_file(project.winners()), before);
    }
    replace_in(file, key + "99", key + "1");
  }
}

TEST(Storage, AddingAValueMeasuresOnlyTheNewVariants) {
  const Project project("[1, 2]");
  EXPECT_EQ(project.tune().measured(), (Works{1, 2}));
  project.write_space("[7, 2, 1, 5]");
  const Summary summary = project.tune();
  EXPECT_EQ(summary.measured(), (Works{5, 7}));
  EXPECT_EQ(summary.trials.size(), 4U);
}

TEST(Storage, EditingAHeaderMakesTrialsAndWinnerStale) {
  const Project project("[1, 2]");
  project.tune();
  replace_in(project.folder / "offset.h", "0.5f", "1.5f");
  EXPECT_TRUE(project.lookup().stale);
  EXPECT_EQ(project.tune().measured(), (Works{1, 2}));
  EXPECT_FALSE(project.lookup().stale);
  replace_in(project.folder / "offset.h", "1.5f", "0.5f");
  EXPECT_TRUE(project.tune().measured().empty());
  EXPECT_FALSE(project.lookup().stale);
}

TEST(Storage, AShortRunNeverReplacesABetterWinner) {
  const Project project("[300000, 400000, 0]");
  ASSERT_EQ(project.tune().best, 0);
  EXPECT_EQ(project.tune({"--fresh", "--budget", "1"}).measured(), Works{300000});
  EXPECT_EQ(project.lookup().work, 0);

  fs::remove(project.journal());  // as in a checkout to which only the winners were committed
  project.tune({"--budget", "1"});
  EXPECT_EQ(project.lookup().work, 0);

  project.write_space("[300000, 400000]");
  project.tune({"--budget", "1"});
  EXPECT_NE(project.lookup().work, 0) << "that winner has left the space";
}

TEST(Storage, TakesAnyPathAndMovesWithItsFolder) {
  Project project("[1, 2]", "mes données (été) #1 'ß' $HOME");
  fs::create_directory(project.folder / "tmp ü");
  project.environment = {{"TMPDIR", project.folder / "tmp ü"},
                         {"XDG_CACHE_HOME", project.folder / "缓存"}};
  EXPECT_EQ(project.tune().measured(), (Works{1, 2}));

  project.environment.clear();
  fs::rename(project.folder, project.scratch.path() / "moved");
  project.folder = project.scratch.path() / "moved";
  EXPECT_FALSE(project.lookup().stale);
  EXPECT_TRUE(project.tune().measured().empty());
}

TEST(Storage, ReadsAndWritesAlikeInEveryLocale) {
  Project project("[1]");
  // A locale with a decimal comma, made here because few machines have one installed.
  project.scratch.write("comma.source",
                        "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\n"
                        "END LC_NUMERIC\n");
  run({"localedef", "-c", "-i", "./comma.source", "./comma"}, project.scratch.path());
  project.environment = {{"LOCPATH", project.scratch.path()}, {"LC_ALL", "comma"}};
  if (run({"printf", "%.1f", "1"}, {}, project.environment).out != "1,0") {
    GTEST_SKIP() << "localedef could not make a locale";
  }
  EXPECT_EQ(project.tune().measured(), Works{1});

  project.write_space("[1, 2]");
  project.environment = {{"LC_ALL", "xx_NOT.installed"}};
  EXPECT_EQ(project.tune().measured(), Works{2});
  project.environment = {{"LC_ALL", "C"}};
  EXPECT_TRUE(project.tune().measured().empty());
}

TEST(Storage, GitMergesTwoBranchesThroughTheDriver) {
  if (run({"bash", "-c", "command -v git"}).status != 0) GTEST_SKIP() << "git is not installed";
  const Project project("[0]");
  replace_in(project.folder / "copy.json", R"("launch")", R"("problems": [{"n": 1}], "launch")");
  const Finished done = run({"bash", "-euc", R"(
    unset "${!GIT_@}"
    export GIT_CONFIG_GLOBAL=$PWD/../gitconfig
    git config --global user.name A; git config --global user.email a@example.org
    git init -q -b ours
    git config merge.varitune.driver "'$0' merge %B --into %A"
    printf '%s\n' 'cache/*/*.json merge=varitune' 'cache/*/*.jsonl merge=union' >.gitattributes
    commit() { "$0" --space copy.json --device host --problem n=$1; git add .; git commit -m $1; }
    commit 1; git checkout -b theirs; commit 2; git checkout ours; commit 3
    git merge --no-edit theirs)",
                             build_dir() / "tune"},
                            project.folder);
  ASSERT_EQ(done.status, 0) << done.err;
  EXPECT_EQ(read_winners(project.winners(), {})->results.size(), 3U);
  EXPECT_EQ(read_journal(project.journal(), {}).size(), 3U);
}

}  // namespace
}  // namespace varitune::test
