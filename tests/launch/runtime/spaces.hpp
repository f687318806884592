// The two spaces in spaces/, as an application sees them.
#pragma once

#include <varitune/kernel.hpp>

#include "core/lookup/stored.hpp"

namespace varitune::test {

/// As in kernels/total.cu.
struct Job {
  const int* in;
  short sign;
  int* bins;
  int n;
};

/// Works on a copy of the spaces and their sources, which a test may edit.
class TwoSpaces : public Stored {
 protected:
  TwoSpaces() {
    for (const char* name : {"spaces", "kernels"}) {
      std::filesystem::copy(source_dir() / "tests/launch/runtime" / name, folder.path() / name);
    }
  }

  static Problem count(int n) { return {{"n", n}}; }
  static Configuration scaling(int block, int per_thread, bool texture) {
    return {{"BLOCK", block}, {"PER_THREAD", per_thread}, {"TEXTURE", texture}};
  }

  Kernel open_scale() const {
    Kernel kernel(scale_space.string(), cache());
    kernel.set_symbol("table::weights", weights);
    return kernel;
  }
  Kernel open_total() const { return Kernel(total_space.string(), cache()); }

  static void edit(const Path& file, std::string_view old_text, std::string_view new_text) {
    std::string text = read_file(file);
    write_file(file, text.replace(text.find(old_text), old_text.size(), new_text));
  }

  /// Returns `open()`, called as in a program that was started with VARITUNE_CAPTURE.
  template <typename Open>
  static Kernel capturing(const Path& root, Open open) {
    setenv("VARITUNE_CAPTURE", root.c_str(), 1);
    Kernel kernel = open();
    unsetenv("VARITUNE_CAPTURE");
    return kernel;
  }

  static constexpr std::array<int, 4> weights{1, 2, 3, 4};
  const Problem tuned{{"n", 4096}, {"largest", 100}};
  const Path scale_space = folder.path() / "spaces/scale.json";
  const Path total_space = folder.path() / "spaces/total.json";
  const Path captures = folder.path() / "captures";
};

}  // namespace varitune::test
