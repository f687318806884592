// A file of explanations is refused as newer, or what is read of it can be stored and read again.
#include <cstdlib>

#include <varitune/error.hpp>

#include "core/store/explanations.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune;
  const TemporaryFolder cache;
  const CacheEntry given = cache_entry(cache.path(), "host", "given");
  const CacheEntry again = cache_entry(cache.path(), "host", "again");
  write_file(given.explanations, {reinterpret_cast<const char*>(data), size});
  std::vector<StoredExplanation> read;
  try {
    read = read_explanations(given, {});
  } catch (const InputError&) {
    return 0;
  }
  store_explanations(again, read);
  read_explanations(again, [](const std::string&) { std::abort(); });
  return 0;
}
