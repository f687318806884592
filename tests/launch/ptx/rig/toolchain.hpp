#pragma once

#include <functional>
#include <string>
#include <vector>

#include "launch/compile/rewriting.hpp"

namespace varitune::ptx::rig {

/// NVRTC's PTX. Throws Error with the log where the source does not compile.
std::string source_to_ptx(const std::string& source,
                          std::vector<std::string> options = {"-arch=compute_80"});

/// Throws Error with the log where the PTX does not assemble.
std::string cubin_of(const std::string& ptx, int architecture = 80);

/// Calls `work` on each core, and passes on what it throws.
void on_all_cores(const std::function<void()>& work);

}  // namespace varitune::ptx::rig
