#include "launch/compile/unit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/source/includes.hpp"
#include "core/source/scan.hpp"
#include "core/variant/macros.hpp"
#include "launch/compile/host_headers.hpp"

namespace varitune {
namespace {

using Tokens = std::map<std::string, std::vector<Token>>;

/// Toolkit headers whose device part NVRTC has built in.
constexpr std::array<const char*, 7> built_in{
    "cuda_runtime.h",   "cuda_runtime_api.h", "device_launch_parameters.h", "device_functions.h",
    "math_functions.h", "vector_types.h",     "vector_functions.h"};

std::string include_line(const std::string& key) {
  return fmt::format("#include \"{}\"\n", include_name(key));
}

/// A file with each of its includes naming the one file that it finds.
std::string link_includes(const Program& program, const std::string& key,
                          const Includes& includes) {
  Edits edits;
  const auto link = [&](std::string_view spelling, const std::string& found) {
    edits.emplace_back(spelling, '"' + include_name(found) + '"');
  };
  for (const Include& include : includes.named) {
    if (const auto found = program.resolve(key, include.name(), include.quoted()))
      link(include.spelling, *found);
  }
  for (const Include& include : includes.next) {
    edits.emplace_back(include.keyword, include.keyword.substr(0, include.keyword.rfind('_')));
    const auto keys = next_include_candidates(key, include.name(), program.include_dirs);
    const auto found = std::ranges::find_if(
        keys, [&](const std::string& next) { return program.sources->contains(next); });
    if (found != keys.end()) link(include.spelling, *found);
  }
  std::string shown = key;
  std::ranges::replace(shown, '"', '\'');
  return fmt::format("#line 1 \"{}\"\n{}\n", shown,
                     edited(program.sources->at(key), std::move(edits)));
}

/// What a macro names cannot be rewritten, so each file also gets the names that `from` has for it.
void add_aliases(Headers& headers, const Program& program, const std::string& from) {
  std::vector<Path> folders{Path(from).parent_path()};
  folders.insert(folders.end(), program.include_dirs.begin(), program.include_dirs.end());
  for (const Path& folder : folders) {
    for (const auto& [key, text] : *program.sources) {
      const std::string name = Path(key).lexically_proximate(folder);
      if (program.resolve(from, name, true) != key) continue;
      headers.emplace(name, include_line(key));
      headers.emplace("./" + name, include_line(key));
    }
  }
}

/// Finds the library headers that a program includes before it does anything else.
class LeadingIncludes {
 public:
  LeadingIncludes(const Program& program, const Tokens& tokens, const Toolkit& toolkit)
      : program_(program), tokens_(tokens), toolkit_(toolkit) {
    if (program.pre_includes.empty()) read(program.main);
  }

  std::vector<std::string> names;

 private:
  /// Returns whether the file held nothing but such includes.
  bool read(const std::string& key) {
    if (!seen_.insert(key).second) return false;
    std::span<const Token> rest = tokens_.at(key);
    if (has_guard(rest)) rest = rest.subspan(6);
    for (; !rest.empty(); rest = rest.subspan(3)) {
      if (rest.size() < 3 || !opens_directive(rest[0])) return false;
      if (rest[1].is("pragma") && rest[2].is("once")) continue;
      if (!rest[1].is("include") || rest[2].kind != Token::Kind::header ||
          !follow(key, {rest[2].text}))
        return false;
    }
    return true;
  }

  bool follow(const std::string& from, const Include& include) {
    if (const auto own = program_.resolve(from, include.name(), include.quoted()))
      return read(*own);
    const std::string name(include.name());
    // One that is missing stays where it is, so that the error has the user's line.
    if (!stand_ins().contains(name) && !toolkit_.has_header(name)) return false;
    names.push_back(name);
    return true;
  }

  /// `#ifndef X` and `#define X`, where X is no parameter and means nothing to the toolkit.
  bool has_guard(std::span<const Token> start) const {
    return start.size() > 6 && start[1].is("ifndef") && start[4].is("define") &&
           start[2].is(start[5].text) && start[6].starts_line &&
           !configures_toolkit(start[2].text) &&
           std::ranges::count(program_.macros, start[2].text, &Program::Macro::name) == 0;
  }

  const Program& program_;
  const Tokens& tokens_;
  const Toolkit& toolkit_;
  std::set<std::string> seen_;
};

bool is_slow(const std::string& header) {
  if (stand_ins().contains(header)) return forwards_to_toolkit(header);
  return std::ranges::count(built_in, header) == 0 && header != "math_constants.h" &&
         header != "cuda.h";
}

void write_macros(TranslationUnit& unit, std::span<const Program::Macro> macros) {
  for (const Program::Macro& macro : macros) {
    std::string& text = configures_toolkit(macro.name) ? unit.preamble : unit.body;
    text += fmt::format("#define {} {}\n", macro.name, macro.value);
  }
}

}  // namespace

TranslationUnit assemble(const Program& program, std::span<const Program::Macro> extra_macros,
                         const Toolkit& toolkit) {
  TranslationUnit unit{.file = include_name("<unit>"), .headers = stand_ins()};
  Tokens tokens;
  std::vector<Token> all_tokens;
  for (const auto& [key, text] : *program.sources) {
    const std::vector<Token>& own = tokens[key] = tokenize(text);
    all_tokens.insert(all_tokens.end(), own.begin(), own.end());
    const Includes includes = find_includes(own);
    unit.headers[include_name(key)] = link_includes(program, key, includes);
    if (includes.computed) add_aliases(unit.headers, program, key);
  }
  for (const char* name : built_in) {
    if (!toolkit.has_header(name)) unit.headers.emplace(name, "\n");
  }
  const MacroGuards guards =
      replace_host_headers(unit.headers, all_tokens, program.macros, toolkit);

  write_macros(unit, extra_macros);
  write_macros(unit, program.macros);
  for (const auto& names :
       {LeadingIncludes(program, tokens, toolkit).names, implied_headers(all_tokens)}) {
    for (const std::string& name : names) {
      unit.preamble += fmt::format("#include <{}>\n", name);
      unit.preamble_is_slow |= is_slow(name);
    }
  }
  unit.body += guards.before_source;
  for (const std::string& name : program.pre_includes) {
    const auto own = program.resolve("", name, true);
    unit.body += own ? include_line(*own) : fmt::format("#include <{}>\n", name);
  }
  unit.body += unit.headers.at(include_name(program.main)) + guards.after_source;
  return unit;
}

}  // namespace varitune
