#include "launch/compile/source_layout.hpp"

#include <algorithm>

namespace varitune {

Path lay_out_sources(const Program& program, const Sources& sources, const Path& root) {
  // The folder is deep enough that every "../" of the program's stays under `root`.
  std::ptrdiff_t depth = 0;
  const auto allow = [&](const Path& path) {
    depth = std::max(depth, std::count(path.begin(), path.end(), ".."));
  };
  for (const auto& source : sources) allow(source.first);
  std::ranges::for_each(program.include_dirs, allow);
  Path folder = root / "sources";
  while (depth-- > 0) folder /= "_";

  std::filesystem::create_directories(folder);
  for (const auto& [key, content] : sources) {
    write_file((folder / laid_out_path(key)).lexically_normal(), content);
  }
  return folder;
}

std::string laid_out_path(const Path& key) {
  return key.empty() ? "." : key.relative_path().string();
}

}  // namespace varitune
