#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace varitune {

/// A file compiled into the program by the CMake function varitune_resources.
struct EmbeddedFile {
  std::string_view name;
  std::string_view content;  // followed by a zero byte
};

using EmbeddedFiles = std::span<const EmbeddedFile>;

inline std::string_view resource(EmbeddedFiles files, std::string_view name) {
  for (const EmbeddedFile& file : files) {
    if (file.name == name) return file.content;
  }
  throw std::logic_error(std::string(name) + " was not compiled in");
}

}  // namespace varitune
