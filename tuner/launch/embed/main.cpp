// embed/ is varitune-embed, the build step behind the CMake function varitune_embed. It packs a
// space, its sources and its winners into a C++ file, and `precompile` adds their cubins.
#include <fmt/format.h>

#include <algorithm>

#include "core/space/reader.hpp"
#include "core/store/input_files.hpp"
#include "core/support/text.hpp"
#include "launch/embed/precompile.hpp"

namespace varitune {
namespace {

namespace fs = std::filesystem;

/// A string literal, on many lines.
std::string literal(std::string_view text) {
  constexpr std::size_t line_bytes = 96;
  std::string lines;
  for (std::size_t start = 0; start < text.size(); start += line_bytes) {
    lines += "\n    " + string_literal(text.substr(start, line_bytes));
  }
  return lines;
}

std::string definition(std::string_view name, std::string_view content) {
  return fmt::format(
      "#include <varitune/embedded/{0}.hpp>\n\n"
      "const varitune::Embedded varitune::embedded::{0}{{{{{1},\n    {2}}}}};\n",
      name, literal(content), content.size());
}

std::string escape_for_make(const Path& path) {
  std::string escaped;
  for (const char c : fs::absolute(path).lexically_normal().string()) {
    if (c == ' ' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

int parse_arch(std::string_view word) {
  std::string_view digits = word.substr(word.starts_with("sm_") ? 3 : 0);
  if (digits.ends_with('a')) digits.remove_suffix(1);
  const Value arch = Value::parse(digits);
  if (arch.is_integer() && Value(50) < arch && arch < 1000) return static_cast<int>(arch.as_int());
  throw InputError(fmt::format("PRECOMPILE: '{}' is no architecture such as sm_90", word));
}

/// `rest` are winners files, of other spaces too, and then the architectures after --precompile.
void embed(std::string_view name, const Path& output, const Path& space,
           const std::vector<std::string_view>& rest) {
  const auto flag = std::ranges::find(rest, "--precompile");
  std::vector<Path> cached(rest.begin(), flag);
  std::vector<int> archs;
  if (flag != rest.end())
    std::transform(flag + 1, rest.end(), std::back_inserter(archs), parse_arch);
  const Bundle bundle = make_bundle(read_space(space));
  InputFiles inputs;
  inputs.add(bundle);
  for (const Path& file : cached) inputs.add(file);
  inputs.refuse_replacing(output, "OUTPUT");
  std::erase_if(cached, [&](const Path& file) { return file.stem() != bundle.space.name; });
  for (const Path& file : std::vector(cached)) {
    for (const Path& namesake : namesake_files(file)) {
      const std::optional<Winners> winners = read_winners(namesake, {});
      if (winners && winners->fingerprint == source_fingerprint(bundle)) cached.push_back(namesake);
    }
  }

  std::string rule = escape_for_make(output) + ":";
  for (const auto& [key, text] : *bundle.sources) {
    rule += " " + escape_for_make(bundle.space.folder / key);
  }
  write_file(output.string() + ".d", rule + "\n");
  write_file(output, definition(name, archs.empty() ? pack(bundle, cached)
                                                    : pack_with_cubins(bundle, cached, archs)));
}

}  // namespace
}  // namespace varitune

int main(int argc, char** argv) {
  if (argc < 4) {
    fmt::print(stderr,
               "usage: varitune-embed NAME OUTPUT.cpp SPACE.json [WINNERS.json...] "
               "[--precompile ARCH...]\n");
    return 2;
  }
  try {
    varitune::embed(argv[1], argv[2], argv[3], {argv + 4, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
