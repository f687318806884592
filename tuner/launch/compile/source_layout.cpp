#include "launch/compile/source_layout.hpp"

#include "core/source/includes.hpp"

namespace varitune {

Path lay_out_sources(const Program& program, const Sources& sources, const Path& root) {
  Path folder = deep_enough(root / "sources", sources, program.include_dirs);
  std::filesystem::create_directories(folder);
  const auto place = [&](const Path& key) {
    return (folder / laid_out_path(key)).lexically_normal();
  };
  for (const auto& [key, content] : sources) {
    // A link has to lead to the copy here, since `#pragma once` takes the original for another
    // file.
    const auto name = link_target(content);
    const auto target = name ? program.resolve(key, *name, true) : std::nullopt;
    write_file(
        place(key),
        target ? link_to(place(*target).lexically_relative(place(key).parent_path())) : content);
  }
  return folder;
}

std::string laid_out_path(const Path& key) {
  return key.empty() ? "." : key.relative_path().string();
}

}  // namespace varitune
