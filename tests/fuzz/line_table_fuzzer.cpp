// A cubin gives its line tables or an Error.
#include <varitune/error.hpp>

#include "measure/profile/line_table.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const char* section : {".debug_line", ".nv_debug_line_sass"}) {
    try {
      varitune::read_line_table({reinterpret_cast<const char*>(data), size}, section);
    } catch (const varitune::Error&) {
      continue;
    }
  }
  return 0;
}
