// A step of the build: compiles the check's own kernels for `host`, which the worker then embeds.
#include <cstdio>
#include <nlohmann/json.hpp>

#include "core/support/files.hpp"
#include "measure/host/host.hpp"
#include "measure/trial/buffer_kernels.hpp"

int main(int argc, char** argv) try {
  using namespace varitune;
  if (argc != 2) throw InputError("usage: varitune-prebuild FILE");
  std::string bytes;
  Json::to_cbor(*BufferKernels::compile(*make_host_compiler()), bytes);
  write_file(argv[1], bytes);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
