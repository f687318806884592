#pragma once

#include <string>
#include <vector>

namespace varitune {

/// Words as posix_spawn takes them, with a null at the end. They point into `words`.
inline std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = const_cast<char*>(words[i].c_str());
  return pointers;
}

}  // namespace varitune
