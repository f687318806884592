// Launches the stored winner of scale.json. `./scale host` only says what the CPU's winner is.
#include <cstdio>
#include <vector>

#include <varitune/kernel.hpp>

constexpr int n = 100000;

void launch() {
  const varitune::Prepared scale = varitune::Kernel("scale.json").prepare({{"n", n}});
  std::vector<float> values(n, 2);
  float *in = nullptr, *out = nullptr;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemcpy(in, values.data(), n * sizeof(float), cudaMemcpyDefault);
  scale.launch(nullptr, in, out, 3.0F, n);
  cudaMemcpy(values.data(), out, n * sizeof(float), cudaMemcpyDefault);
  std::printf("%s gives %g\n", scale.choice().parameters.text().c_str(), values.back());
}

int main(int count, char** words) {
  try {
    if (count > 1) {
      const varitune::Choice choice = varitune::Lookup("scale.json").find({words[1]}, {{"n", n}});
      if (choice.match == varitune::Match::exact) std::puts(choice.parameters.text().c_str());
    } else {
      cudaSetDevice(0);
      launch();
    }
  } catch (const varitune::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
