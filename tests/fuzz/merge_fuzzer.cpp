// A winners file, with git's conflict markers or without, is refused or merges into a whole one.
#include <cstdlib>

#include <varitune/error.hpp>

#include "core/store/merge.hpp"
#include "core/store/winners.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune;
  const TemporaryFolder folder;
  const Path given = folder.path() / "given", joined = folder.path() / "joined";
  write_file(given, {reinterpret_cast<const char*>(data), size});
  try {
    merge_winners_files({given}, joined);
  } catch (const InputError&) {
    return 0;
  }
  if (!read_winners(joined, {})) std::abort();
  return 0;
}
