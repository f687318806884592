// What the tests of every module share.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/support/files.hpp"

/// Opens every test that needs a GPU. Such a test also has "Gpu" in its name, which labels it.
#define REQUIRE_GPU() \
  if (!::varitune::test::has_gpu()) GTEST_SKIP() << "no GPU on this machine"

/// Expects `statement` to throw `Exception`, with each of the further arguments in its message.
#define EXPECT_ERROR(Exception, statement, ...)                           \
  try {                                                                   \
    statement;                                                            \
    ADD_FAILURE() << #statement " did not throw";                         \
  } catch (const Exception& error) {                                      \
    EXPECT_TRUE(::varitune::test::mentions(error.what(), {__VA_ARGS__})); \
  }

namespace varitune::test {

bool has_gpu();

/// The checkout, and the folder that holds `tune` and the tests.
Path source_dir();
Path build_dir();

::testing::AssertionResult mentions(const std::string& text, const std::vector<std::string>& parts);

/// A folder that lives as long as one test.
class Scratch : public TemporaryFolder {
 public:
  /// Writes a file, with any folders above it, and returns its path.
  Path write(const Path& name, std::string_view content) const;
};

struct Finished {
  int status = 0;  // the exit status, or 128 + the signal
  std::string out;
  std::string err;
};

using Environment = std::map<std::string, std::string>;

/// A running program, in a session of its own.
class Child {
 public:
  explicit Child(const std::vector<std::string>& command, const Path& folder = {},
                 const Environment& environment = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  Finished wait();

 private:
  TemporaryFolder logs_;
  pid_t pid_ = 0;
};

Finished run(const std::vector<std::string>& command, const Path& folder = {},
             const Environment& environment = {});

/// Runs the built `tune` in `folder`.
Finished tune(std::vector<std::string> arguments, const Path& folder,
              const Environment& environment = {});

}  // namespace varitune::test
