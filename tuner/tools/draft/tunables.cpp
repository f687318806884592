#include <algorithm>

#include "core/support/text.hpp"
#include "core/variant/macros.hpp"
#include "launch/compile/binary_cache.hpp"
#include "tools/draft/source_file.hpp"

namespace varitune {
namespace {

class Finder {
 public:
  Finder(const Sources& sources, const ReadsName& reads) : index_(sources), reads_(reads) {
    for (const Outline& file : index_.files) {
      directives_.insert(directives_.end(), file.directives.begin(), file.directives.end());
      code_.insert(code_.end(), file.code.begin(), file.code.end());
    }
  }

  void read_directives() {
    for (std::size_t i = 0; i < directives_.size(); ++i) {
      const TokenSpan directive = directives_[i];
      if (i > 0) read_fallback(directives_[i - 1], directive);
      if (directive[0].is("if") || directive[0].is("elif")) read_condition(directive.subspan(1));
    }
  }

  /// Returns whether the log names anything new.
  bool read_log(std::string_view log) {
    const std::size_t known = found.size();
    for (const std::string_view line : split(log, '\n')) {
      const std::vector<std::string_view> parts = split(line, '"');
      if (parts.size() == 3 && parts[0].ends_with("identifier ") && parts[2] == " is undefined" &&
          !is_followed(parts[1], [](const Token& next) { return next.is("("); })) {
        add(parts[1], "");
      }
    }
    return found.size() > known;
  }

  std::vector<Tunable> found;

 private:
  template <typename Test>
  bool is_followed(std::string_view name, const Test& test) const {
    return std::ranges::adjacent_find(code_, [&](const Token& token, const Token& next) {
             return token.is(name) && test(next);
           }) != code_.end();
  }

  /// Whether it stands as in `real x` or `(const real* x`, rather than in `N * x`.
  bool is_type(std::string_view name) const {
    return is_followed(name, [](const Token& next) { return next.kind == Token::Kind::word; }) ||
           std::ranges::any_of(declarations(code_), [&](const Declaration& function) {
             return contains(function.parameters, name) && !contains(function.parameters, "[");
           });
  }

  void add(std::string_view name, std::string fallback) {
    if (!reads_(name) || configures_toolkit(name) ||
        std::ranges::count(found, name, &Tunable::name) > 0)
      return;
    found.push_back(
        {std::string(name), std::move(fallback), is_type(name), !contains(code_, name)});
  }

  void read_fallback(TokenSpan condition, TokenSpan definition) {
    if (definition.size() < 3 || !definition[0].is("define")) return;
    const std::string_view name = definition[1].text;
    const bool guarded = condition[0].is("ifndef") || contains(condition, "defined");

    if (!guarded || !contains(condition, name) || takes_arguments(definition) ||
        name.starts_with("M_"))
      return;
    add(name, std::string(extent(definition.subspan(2))));
  }

  void read_condition(TokenSpan condition) {
    if (contains(condition, "defined") || contains(condition, "__has_include")) return;
    for (const Token& token : condition) {
      const bool is_name = token.kind == Token::Kind::word && !token.is("true") &&
                           !token.is("false") && !token.is("and") && !token.is("or") &&
                           !token.is("not") && !token.text.ends_with("_VERSION");
      if (is_name && !index_.macros.contains(token.text)) add(token.text, "");
    }
  }

  SourceIndex index_;
  const ReadsName& reads_;
  std::vector<std::vector<Token>> directives_;
  std::vector<Token> code_;
};

}  // namespace

Compilation compile_with_tunables(Program program, Compiler& compiler, const ReadsName& reads,
                                  bool ask_compiler, std::vector<Tunable>& tunables) {
  Finder finder(*program.sources, reads);
  finder.read_directives();
  Compilation compilation;
  // A log holds only the first errors, and a value of 1 opens the branches of `#if X`.
  do {
    program.macros.clear();
    for (const Tunable& tunable : finder.found) {
      if (!tunable.fallback.empty()) continue;
      program.macros.push_back({tunable.name, tunable.is_type ? "float" : "1", true});
    }
    compilation = BinaryCache().compile(compiler, program, CompileMode::quick);
  } while (ask_compiler && finder.read_log(compilation.log));
  tunables = std::move(finder.found);
  return compilation;
}

}  // namespace varitune
