// NVRTC has no standard library. These headers stand in for the part that device code uses.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/source/tokens.hpp"

namespace varitune {

/// Header text by the name that `#include` gives.
using Headers = std::map<std::string, std::string>;

const Headers& stand_ins();

/// Whether a stand-in is just a way into the headers of libcu++ or CUB, which are slow to parse.
bool forwards_to_toolkit(const std::string& name);

/// nvcc includes some standard headers unasked, so kernels use `INFINITY` or `uint` without an
/// include. These are the stand-ins whose names the tokens use and do not declare themselves.
std::vector<std::string> implied_headers(std::span<const Token> tokens);

}  // namespace varitune
