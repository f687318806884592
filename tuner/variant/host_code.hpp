#pragma once

#include "variant/bundle.hpp"

namespace varitune {

/// Lets a whole program's source compile as device code. Where the sources have a `main`, a
/// `<<<...>>>` launch or a `__host__` function, this blanks each free function without `__device__`
/// or `__global__` that the rest cannot reach by name. Lines and columns stay where they are.
/// The words of `outside`, such as entries, count as reached.
void remove_host_code(Sources& sources, std::string_view outside);

}  // namespace varitune
