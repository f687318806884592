#pragma once

#include <string>
#include <string_view>

namespace varitune {

/// A text file's bytes with `\n` line ends and no byte-order mark. The file is UTF-8, or the UTF-16
/// or UTF-32 that such a mark names. Stray bytes stay, since they do no harm in a comment. Throws
/// InputError, naming `file`, where the bytes are not text.
std::string decode_text(std::string_view bytes, std::string_view file);

/// As decode_text, but always UTF-8, since sources travel in JSON. Stray bytes are spelt as the
/// Windows-1252 characters of their values, because stored fingerprints hold that spelling.
std::string decode_source(std::string_view bytes, std::string_view file);

bool is_utf8(std::string_view text);

}  // namespace varitune
