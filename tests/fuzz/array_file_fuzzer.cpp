// A .npy or PNM file is refused, or read as an array that agrees with its header and survives
// being written.
#include <cstdlib>

#include "core/data/codecs.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune;
  const std::string_view content(reinterpret_cast<const char*>(data), size);
  const bool is_npy = content.starts_with(npy_signature);
  Array array;
  try {
    array = is_npy ? decode_npy(content) : decode_pnm(content);
  } catch (const InputError&) {
    return 0;
  }
  if (array.shape != (is_npy ? npy_shape(content) : pnm_shape(content))) std::abort();
  const Array copy = decode_npy(encode_npy(array.type, array.shape, array.bytes));
  if (copy.shape != array.shape || copy.bytes != array.bytes) std::abort();
  return 0;
}
