#pragma once

#include "measure/trial/examination.hpp"
#include "measure/workers/channel.hpp"

namespace varitune {

/// The worker's side of each request that CompilePool and DeviceWorker make.
class Service {
 public:
  explicit Service(Channel& channel) : channel_(channel) {}

  Json answer(const Json& request);

 private:
  Json compile(const Json& request);
  void open(const Json& request);
  void load(const Json& request);
  Json read_inputs();
  Json run_final(const Json& request);
  Json hold_piecewise(const Json& request);
  Json profile(const Json& request);
  void run_once(const CompiledVariant& compiled);
  void announce(Activity activity);
  void blame(std::size_t variant);

  Channel& channel_;
  std::map<bool, std::unique_ptr<Compiler>> compilers_;  // by Program::with_nvcc
  Path card_lock_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<BufferKernels> kernels_;
  std::unique_ptr<Testbed> testbed_;
  std::unique_ptr<Examination> examination_;  // until a request of another kind
};

}  // namespace varitune
