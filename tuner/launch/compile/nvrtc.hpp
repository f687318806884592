// NVRTC, loaded on first use.
#pragma once

#include <span>
#include <string>

#include "launch/compile/compiler.hpp"
#include "launch/compile/stand_ins.hpp"

namespace varitune::nvrtc {

struct Request {
  std::string file;  // the source's name
  std::string source;
  Headers headers;
  std::vector<std::string> options;
  std::vector<std::string> names;  // the C++ names to instantiate and lower
};

struct Result {
  std::optional<Binary> binary;
  std::string log, ptx;
};

/// Throws Error where NVRTC cannot be loaded.
Result compile(const Request& request);

/// Those that it compiles for, in ascending order.
std::vector<int> architectures();

/// Makes room for precompiled headers. False where this NVRTC has none, as before 12.8.
bool enable_precompiled_headers();

}  // namespace varitune::nvrtc

namespace varitune {

std::unique_ptr<Compiler> make_nvrtc_compiler(int arch);

}  // namespace varitune
