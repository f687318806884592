#pragma once

#include <string>
#include <string_view>

namespace varitune {

/// A text file's bytes as UTF-8 with `\n` line ends and no byte-order mark. Understands UTF-8,
/// UTF-16 and UTF-32, and takes anything else as Windows-1252. Throws InputError, naming `file`,
/// where the bytes are not text.
std::string decode_text(std::string_view bytes, std::string_view file);

}  // namespace varitune
