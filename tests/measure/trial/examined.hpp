// A fixture for tests of what finalists meet. Each kernel takes MODE as an argument, so that one
// compile serves all of its forms. At most three of those are right, so that every wrong one comes
// to be a finalist.
#pragma once

#include <fmt/ranges.h>

#include "core/store/winners.hpp"
#include "testing/on_each_device.hpp"

namespace varitune::test {

class Examined : public OnEachDevice {
 protected:
  struct Kernel {
    std::string parameters;              // those before `mode`
    std::vector<std::string> arguments;  // for them
    std::string body;                    // it has `i`, the thread's index in the grid
    int modes = 1;                       // 0 is the baseline and the reference
    std::string launch = R"("block": [64], "grid": [4])";
  };

  /// One of 256 elements. It is an output where it is called `out`.
  static std::string buffer(std::string_view name, std::string_view type = "float32",
                            std::string_view more = "", int elements = 256) {
    return fmt::format(R"({{"name": "{}", "type": "{}", "shape": [{}]{}{}{}}})", name, type,
                       elements, name == "out" ? R"(, "role": "out")" : "",
                       more.empty() ? "" : ", ", more);
  }

  static std::string scalar(std::string_view name, std::string_view type, std::string_view value) {
    return fmt::format(R"({{"name": "{}", "type": "{}", "value": {}}})", name, type, value);
  }

  Tuner tuner_for(const Kernel& kernel) {
    scratch.write("k.cu", fmt::format(R"(
      __global__ void k({}, int mode) {{
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        {}
      }})",
                                      kernel.parameters, kernel.body)
                              .insert(0, kernel.parameters.find("bfloat") == std::string::npos
                                             ? ""
                                             : "#include <cuda_bf16.h>"));
    return Tuner(scratch.write(
        "k.json", fmt::format(R"j({{
      "kernel": {{"source": "k.cu", "entry": "k"}}, "parameters": {{"MODE": "range({})"}},
      "arguments": [{}, {{"name": "mode", "type": "int32", "value": "MODE"}}],
      "launch": {{{}}}, "reference": {{"parameters": {{}}}}}})j",
                              kernel.modes, fmt::join(kernel.arguments, ", "), kernel.launch)));
  }

  ProblemResult examine(const Kernel& kernel) { return tuner_for(kernel).run(options).at(0); }

  /// The stored needs of a finalist. Throws where it is none.
  static Needs needs_of(const ProblemResult& result, int mode) {
    const Winners winners = read_winners(result.stored, [](const std::string&) {}).value();
    for (const Finalist& finalist : winners.results.at(0).ranking) {
      if (finalist.parameters.at("MODE") == mode) return finalist.needs;
    }
    throw std::out_of_range(fmt::format("MODE={} is not ranked", mode));
  }

  /// Whether the first `count` modes passed as finalists.
  static ::testing::AssertionResult are_right(const ProblemResult& result, int count) {
    for (int each = 0; each < count; ++each) {
      if (auto passed = came_to(mode(result, each), Status::ok); !passed)
        return passed << " (MODE=" << each << ')';
      needs_of(result, each);
    }
    return ::testing::AssertionSuccess();
  }
};

}  // namespace varitune::test
