#include "core/space/option_files.hpp"

#include <algorithm>

#include "core/space/limits.hpp"
#include "core/support/encoding.hpp"
#include "core/support/text.hpp"

namespace varitune {

std::vector<std::string> with_option_files(std::vector<std::string> options, const Path& folder) {
  for (auto option = options.begin(); option != options.end(); ++option) {
    for (const std::string_view flag : {"--options-file", "-optf"}) {
      if (*option == flag && option + 1 != options.end()) {
        *option += ' ' + option[1];
        options.erase(option + 1);
      }
      for (std::size_t at = 0; (at = option->find(flag, at)) != std::string::npos;) {
        const std::size_t start = std::min(at + flag.size() + 1, option->size());
        const std::size_t end = std::min(option->find(' ', start), option->size());
        const Path file = folder / option->substr(start, end - start);
        std::string text = option->substr(at, end - at);
        if (std::error_code ignored; is_regular_file(file, ignored))
          text = trim(decode_text(read_file(file, limits::file_bytes), file.string()));
        std::ranges::replace(text, '\n', ' ');
        option->replace(at, end - at, text);
        at += text.size();
      }
    }
  }
  return options;
}

}  // namespace varitune
