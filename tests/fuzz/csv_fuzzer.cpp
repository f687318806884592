// Any bytes are refused with an InputError, or are a table of whole rows with usable times.
#include <cmath>
#include <cstdlib>

#include <varitune/error.hpp>

#include "core/support/encoding.hpp"
#include "tools/formats/recorded/recorded.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune;
  try {
    const std::string text = decode_text({reinterpret_cast<const char*>(data), size}, "fuzz.csv");
    const Recording recording = parse_csv(text, "fuzz.csv", [](const std::string&) {});
    for (const Recording::Row& row : recording.rows) {
      if (row.values.empty() || row.values.size() != recording.parameters.size()) std::abort();
      if (row.time_us && !(*row.time_us > 0 && std::isfinite(*row.time_us))) std::abort();
    }
  } catch (const InputError& error) {
    if (!std::string_view(error.what()).starts_with("fuzz.csv:")) std::abort();
  }
  return 0;
}
