// The reader behind `tune init`: any bytes as a source file.
#include <cstdint>

#include "tools/draft/signature.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune;
  const Interface interface =
      read_interface({{"k.cu", {reinterpret_cast<const char*>(data), size}}});
  for (const KernelSignature& kernel : interface.kernels) {
    for (const Variable& parameter : kernel.parameters)
      element_type_name(interface, parameter.type);
  }
  return 0;
}
