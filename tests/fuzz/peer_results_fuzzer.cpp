// T4 results and Kernel Tuner's caches, packed with gzip or not, give rows or an InputError.
#include <varitune/error.hpp>

#include "tools/formats/recorded/recorded.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune;
  std::string text(reinterpret_cast<const char*>(data), size);
  try {
    if (recorded::is_gzip(text)) text = recorded::gunzip(text, "data", 1 << 20);
    parse_peer_results(text, "data", [](const std::string&) {});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
