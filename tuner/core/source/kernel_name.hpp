#pragma once

#include <string>

namespace varitune {

/// An entry without its template arguments, which parameters may set.
inline std::string kernel_name(const std::string& entry) {
  return entry.substr(0, entry.find('<'));
}

}  // namespace varitune
