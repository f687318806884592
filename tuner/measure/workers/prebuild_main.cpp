// A step of the build: compiles the check's own kernels, which the worker then embeds. With a cold
// cache, the first trial would wait for them.
#include <cstdio>
#include <nlohmann/json.hpp>

#include "core/support/files.hpp"
#include "measure/host/host.hpp"
#include "measure/trial/buffer_kernels.hpp"
#include "measure/workers/cards.hpp"

int main(int argc, char** argv) try {
  using namespace varitune;
  if (argc != 2) throw InputError("usage: varitune-prebuild FILE");
  std::vector<DeviceInfo> devices{describe_host()};
  for (const int arch : {80, 86, 89, 90, 100, 120}) devices.push_back(DeviceInfo::for_arch(arch));
  Json binaries = Json::object();
  for (const DeviceInfo& device : devices) {
    try {
      const std::shared_ptr<const Binary> binary = BufferKernels::compile(*make_compiler(device));
      binaries[code_target(device)] = *binary;
    } catch (const Error&) {  // without NVRTC, or with one that is older than this GPU
      continue;
    }
  }
  std::string bytes;
  Json::to_cbor(binaries, bytes);
  write_file(argv[1], bytes);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
