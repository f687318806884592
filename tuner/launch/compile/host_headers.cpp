#include "launch/compile/host_headers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "core/source/scan.hpp"
#include "launch/compile/header_files.hpp"

namespace varitune {
namespace {

constexpr std::array system_folders{"/usr/include", "/usr/local/include",
                                    "/usr/include/x86_64-linux-gnu",
                                    "/usr/include/aarch64-linux-gnu"};

bool is_system_header(const std::string& name) {
  return !Path(name).is_absolute() && std::ranges::any_of(system_folders, [&](const Path& folder) {
    std::error_code ignored;
    return is_regular_file(folder / name, ignored);
  });
}

/// Where nvcc finds headers. The C library's come first, so `#include_next` reaches them too.
std::vector<Path> real_folders(const Toolkit& toolkit) {
  std::vector<Path> folders = toolkit.include_dirs;
  folders.insert(folders.end(), system_folders.begin(), system_folders.end());
  for (const Path folder : system_folders) {
    std::error_code ignored;
    for (const auto& version : std::filesystem::directory_iterator(folder / "c++", ignored))
      folders.push_back(version);
  }
  return folders;
}

/// What the directives of a program do with names.
class Conditions {
 public:
  Conditions(std::span<const Token> tokens, std::span<const Program::Macro> given) {
    for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
      if (!opens_directive(tokens[i])) continue;
      const std::span<const Token> rest = tokens.subspan(i + 2);
      const std::span<const Token> line(rest.begin(),
                                        std::ranges::find(rest, true, &Token::starts_line));
      const std::string_view keyword = tokens[i + 1].text;
      if (keyword == "define" && !line.empty()) bodies_.emplace(line[0].text, line.subspan(1));
      if (keyword.starts_with("if") || keyword.starts_with("elif")) lines_.push_back(line);
    }
    for (const Program::Macro& macro : given) {
      given_.insert(macro.name);
      bodies_.emplace(macro.name, values_.emplace_back(tokenize(macro.value)));
    }
  }

  bool defines(std::string_view name) const { return bodies_.contains(name); }

  /// The names that a condition reads, also through macros, and that a header could define. Those
  /// that start with an underscore are the compiler's.
  std::set<std::string_view> open_names() const {
    std::set<std::string_view> names;
    for (std::vector unread = lines_; !unread.empty();) {
      const std::span<const Token> line = unread.back();
      unread.pop_back();
      for (const Token& token : line) {
        if (token.kind != Token::Kind::word || !names.insert(token.text).second) continue;
        for (auto [at, end] = bodies_.equal_range(token.text); at != end; ++at)
          unread.push_back(at->second);
      }
    }
    std::erase_if(names, [&](std::string_view name) {
      return name.starts_with('_') || name == "defined" || name == "true" || name == "false" ||
             given_.contains(name);
    });
    return names;
  }

 private:
  std::vector<std::span<const Token>> lines_;
  std::multimap<std::string_view, std::span<const Token>> bodies_;
  std::set<std::string_view> given_;
  std::vector<std::vector<Token>> values_;
};

}  // namespace

MacroGuards replace_host_headers(Headers& headers, std::span<const Token> tokens,
                                 std::span<const Program::Macro> given, const Toolkit& toolkit) {
  std::string includes;
  for (const Include& include : find_includes(tokens).named) {
    const std::string name(include.name());
    const bool is_blank =
        !headers.contains(name) && is_system_header(name) && !toolkit.has_header(name);
    if (is_blank) headers.emplace(name, "\n");
    if (is_blank || stand_ins().contains(name)) includes += fmt::format("#include <{}>\n", name);
  }
  const Conditions conditions(tokens, given);
  const std::set<std::string_view> names = conditions.open_names();
  if (includes.empty() || names.empty()) return {};

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  static HeaderFiles real(real_folders(toolkit));
  MacroGuards guards;
  for (const std::string_view name : real.defined_by(includes, names)) {
    (conditions.defines(name) ? guards.before_source : guards.after_source) += fmt::format(
        "#ifndef {0}\n#error a condition reads {0}, a macro of a host header that NVRTC cannot "
        "read\n#endif\n",
        name);
  }
  return guards;
}

}  // namespace varitune
