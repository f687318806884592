// The reader behind `tune init`: any bytes as a source file.
#include <cstdint>

#include "core/source/signature.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune;
  const Interface interface =
      read_interface(SourceIndex(Sources{{"k.cu", {reinterpret_cast<const char*>(data), size}}}));
  for (const KernelSignature& kernel : interface.kernels) {
    for (const Variable& parameter : kernel.parameters) alias_chain(interface, parameter.type);
  }
  return 0;
}
