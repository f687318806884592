// The scanner behind bundles: any bytes, as a source file that may include itself and a header.
#include <cstdint>
#include <cstdlib>

#include "core/source/includes.hpp"
#include "core/source/scan.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune;
  const std::string text(reinterpret_cast<const char*>(data), size);

  // Tokens lie within the text, in order.
  const char* end = text.data();
  for (const Token& token : tokenize(text)) {
    if (token.text.empty() || token.text.data() < end) std::abort();
    end = token.text.data() + token.text.size();
  }
  if (end > text.data() + size) std::abort();

  Sources sources{{"k.cu", text}, {"inc/h.h", "#include \"../k.cu\""}};
  BundledTree tree(sources);
  if (reachable_files(tree, {"k.cu", {"inc"}, {}}, [] { return "h"; }).at(0) != "k.cu")
    std::abort();

  // Pruning moves no line and no column.
  prune(sources, "");
  const std::string& left = sources["k.cu"];
  for (std::size_t i = 0; i < size; ++i) {
    if (left.at(i) != text[i] && (left[i] != ' ' || text[i] == '\n')) std::abort();
  }
  return 0;
}
