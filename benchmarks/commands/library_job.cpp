// Does one of the command's jobs through the C++ library, for run.py to time.
#include <cstdio>

#include <varitune/lookup.hpp>
#include <varitune/tuner.hpp>

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::fputs("usage: library_job tune|explain|lookup SPACE DEVICE CACHE\n", stderr);
    return 2;
  }
  const std::string job = argv[1];
  if (job == "lookup") {
    const varitune::Lookup lookup{argv[2], argv[4]};
    return lookup.find({argv[3]}, {{"n", 5000}}).match == varitune::Match::baseline ? 1 : 0;
  }
  varitune::Tuner tuner{argv[2]};
  varitune::TuneOptions options;
  options.device = argv[3];
  options.cache_dir = argv[4];
  if (job == "tune") return tuner.run(options).at(0).best ? 0 : 1;
  return tuner.explain(options) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
