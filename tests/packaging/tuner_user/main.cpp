// Tunes a kernel on the CPU through the installed library, and prints where its worker was.
#include <cstdio>
#include <fstream>

#include <varitune/tuner.hpp>

int main() {
  std::ofstream("ones.cu") << "__global__ void ones(int* out) {\n"
                              "  out[blockIdx.x * BLOCK + threadIdx.x] = 1;\n"
                              "}\n";
  varitune::SpaceBuilder space("ones", "ones.cu", "ones");
  space.parameter("BLOCK", {32}).buffer("out", "int32", {"64"}, "out");
  space.launch({"BLOCK"}, {"64 // BLOCK"});
  const auto results = varitune::Tuner(space, ".").run({.device = "host"});
  std::puts(VARITUNE_WORKER_PATH);
  return results.at(0).best ? 0 : 1;
}
