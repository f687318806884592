#pragma once

#include <functional>
#include <string>
#include <vector>

namespace varitune::ptx::rig {

/// NVRTC's PTX. Throws Error with the log where the source does not compile.
std::string compile_to_ptx(const std::string& source,
                           std::vector<std::string> options = {"-arch=sm_80"});

bool has_ptxas();
/// ptxas's cubin. Throws Error with the log where the PTX does not assemble.
std::string assemble(const std::string& ptx, const std::string& architecture = "sm_80");

/// Calls `work` on each core, and passes on what it throws.
void on_all_cores(const std::function<void()>& work);

}  // namespace varitune::ptx::rig
