// Reading the user's source text, without a C++ front end. `tokens` splits it, `declarations`
// outlines it, and `includes` follows it from file to file. Every other folder asks these and
// never searches raw text, so that a comment or a string cannot change a result.
#pragma once

#include <map>
#include <string>

namespace varitune {

/// Source text by path, relative to the space's folder: the user's files, not the toolkit's.
using Sources = std::map<std::string, std::string>;

}  // namespace varitune
