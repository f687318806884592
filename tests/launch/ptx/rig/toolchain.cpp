#include "toolchain.hpp"

#include <future>
#include <thread>
#include <varitune/error.hpp>

#include "launch/compile/nvrtc.hpp"
#include "launch/compile/toolkit.hpp"

namespace varitune::ptx::rig {

std::string source_to_ptx(const std::string& source, std::vector<std::string> options) {
  for (const Path& folder : toolkit().include_dirs) options.push_back("-I" + folder.string());
  nvrtc::Result result = nvrtc::compile({"kernel.cu", source, stand_ins(), std::move(options)});
  if (result.ptx.empty()) throw Error("NVRTC failed: " + result.log);
  return std::move(result.ptx);
}

std::string cubin_of(const std::string& ptx, int architecture) {
  const Compilation assembled = assemble_ptx(ptx, architecture);
  if (!assembled.binary) throw Error("ptxas failed: " + assembled.log);
  return assembled.binary->image;
}

void on_all_cores(const std::function<void()>& work) {
  std::vector<std::future<void>> running(std::max(1U, std::thread::hardware_concurrency()));
  for (auto& one : running) one = std::async(std::launch::async, work);
  for (auto& one : running) one.get();
}

}  // namespace varitune::ptx::rig
