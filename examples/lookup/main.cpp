// Asks which configuration suits a device and a problem. It needs no CUDA to build or to run.
//
//   which_configuration patch_l1.json "NVIDIA H100 80GB HBM3" width=640,height=480,REPEAT=100
#include <cstdio>

#include <varitune/lookup.hpp>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::fputs("usage: which_configuration SPACE DEVICE NAME=VALUE,...\n", stderr);
    return 2;
  }
  varitune::set_warning_handler(
      [](const std::string& message) { std::fprintf(stderr, "warning: %s\n", message.c_str()); });

  const varitune::Lookup lookup{argv[1]};
  const varitune::Choice choice = lookup.find({.name = argv[2]}, varitune::Problem::parse(argv[3]));

  std::printf("%s%s: %s\n", std::string(to_string(choice.match)).c_str(),
              choice.stale.value_or(false) ? " (stale)" : "", choice.parameters.text(" ").c_str());
  return 0;
} catch (const varitune::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
