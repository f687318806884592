// A journal's line is passed over as damaged, or is a trial that can be written and read again.
#include <cstdlib>

#include "core/store/journal_line.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune;
  const ParsedLine read = parse_line({reinterpret_cast<const char*>(data), size});
  if (!read.trial) return 0;
  const std::string line = format_line(*read.trial);
  const ParsedLine again = parse_line(line);
  if (!again.trial || format_line(*again.trial) != line) std::abort();
  return 0;
}
