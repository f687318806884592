// Builds a space in code and tunes it on its own data, against a function on the host.
// It uses GPU 0, or the CPU where there is none.
#include <algorithm>
#include <cstdio>
#include <numeric>

#include <varitune/tuner.hpp>

int main() try {
  std::vector<int> numbers(10'000);
  std::iota(numbers.begin(), numbers.end(), 0);

  varitune::SpaceBuilder space("square", "square.cu", "square");
  space.problem({{"n", numbers.size()}})
      .parameter("BLOCK", {64, 256})
      .buffer("in", "int32", {"n"})
      .buffer("out", "int32", {"n"}, "out")
      .scalar("n", "int32", "n")
      .launch({"BLOCK"}, {"ceil_div(n, BLOCK)"});

  varitune::Tuner tuner(space, KERNEL_FOLDER);
  tuner.set_input("in", numbers);
  tuner.set_reference([](const varitune::HostBuffers& buffers) {
    const varitune::Span<int> in = buffers.get<int>("in"), out = buffers.get<int>("out");
    std::transform(in.begin(), in.end(), out.begin(), [](int x) { return x * x; });
  });
  varitune::TuneOptions options;
  options.progress = [](const varitune::Progress& progress) {
    std::fprintf(stderr, "\r%zu trials", progress.result.trials.size());
    return true;
  };
  const auto results = tuner.run(options);

  const auto& best = results.at(0).best.value();
  std::printf("\n%s wins on %s, %s\n", best.parameters.text().c_str(), results[0].device.c_str(),
              best.outcome.validated ? "validated" : "unvalidated");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
