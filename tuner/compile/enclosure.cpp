#include "compile/enclosure.hpp"

#include <algorithm>
#include <initializer_list>

#include "variant/scan.hpp"

namespace varitune {
namespace {

using Tokens = std::span<const Token>;

bool is_any(const Token& token, std::initializer_list<std::string_view> texts) {
  return std::ranges::find(texts, token.text) != texts.end();
}

/// Whether the token sees the enclosing scope or reaches out of it. `extern __shared__` does too:
/// all such arrays of a unit share one alignment.
bool is_unsafe(const Token& token) {
  return is_any(token, {"extern", "friend", "namespace", "##", "_Pragma", "__COUNTER__", "__func__",
                        "__FUNCTION__", "__PRETTY_FUNCTION__", "__builtin_FUNCTION", "assert",
                        "__managed__", "__has_include", "source_location"});
}

int nesting(const Token& token) {
  return is_any(token, {"(", "[", "{"}) ? 1 : is_any(token, {")", "]", "}"}) ? -1 : 0;
}

/// Whether a macro with this text leaves the structure around it as the tokens show it.
bool is_contained(Tokens tokens) {
  int depth = 0;
  for (const Token& token : tokens) {
    depth += nesting(token);
    if (depth < 0 || is_unsafe(token)) return false;
  }
  return depth == 0;
}

/// Words that stand where a declared name could, and are none.
bool is_annotation(const Token& token) {
  return is_any(
      token, {"__launch_bounds__", "__cluster_dims__", "__maxnreg__", "__align__", "__attribute__",
              "alignas", "const", "decltype", "noexcept", "requires", "sizeof", "static_assert"});
}

class Reader {
 public:
  Reader(const Program& program, const std::string& source) : program_(program), source_(source) {
    result_.text = source;
  }

  std::optional<Enclosure> read() {
    const std::vector<Token> tokens = tokenize(source_);
    for (Tokens rest = tokens; !rest.empty();) {
      const auto next = std::find_if(rest.begin() + 1, rest.end(), [&](const Token& token) {
        return opens_directive(rest[0]) ? token.starts_line : opens_directive(token);
      });
      const Tokens part(rest.begin(), next);
      if (!(opens_directive(part[0]) ? read_directive(part) : read_code(part))) return std::nullopt;
      rest = rest.subspan(part.size());
    }
    const auto is_plain = [&](const std::string& entry) { return is_plain_entry(entry); };
    if (depth_ != 0 || !conditions_.empty() || !std::ranges::all_of(program_.entries, is_plain))
      return std::nullopt;
    return std::move(result_);
  }

 private:
  bool read_directive(Tokens line) {
    if (line.size() < 2) return false;
    const Token& verb = line[1];
    const Tokens rest = line.subspan(2);
    if (verb.is("include")) return read_include(line);
    leading_ = false;
    if (!is_contained(rest)) return false;
    if (is_any(verb, {"define", "undef"}) && !rest.empty()) {
      result_.macros.emplace(rest[0].text);
      return true;
    }
    if (is_any(verb, {"if", "ifdef", "ifndef"})) {
      conditions_.push_back(depth_);
      return true;
    }
    if (is_any(verb, {"elif", "else", "endif"})) {
      // Every branch must close what it opens, or the depth would depend on the macros.
      if (conditions_.empty() || conditions_.back() != depth_) return false;
      if (verb.is("endif")) conditions_.pop_back();
      return true;
    }
    return verb.is("error") || (verb.is("pragma") && !rest.empty() && rest[0].is("unroll"));
  }

  bool read_include(Tokens line) {
    if (!leading_ || line.size() != 3 || line[2].kind != Token::Kind::header) return false;
    const Include include{line[2].text};
    if (program_.resolve(program_.main, include.name(), include.quoted())) return false;
    result_.includes.emplace_back(include.name());
    blank(line);
    return true;
  }

  bool read_code(Tokens code) {
    leading_ = false;
    for (; !code.empty(); code = code.subspan(1)) {
      const auto then = [&](std::size_t ahead, std::string_view text) {
        return code.size() > ahead && code[ahead].is(text);
      };
      if (then(0, "extern") && then(1, "\"C\"") && then(2, "__global__")) {
        blank(code.first(2));
        code = code.subspan(1);
      } else if (!(then(0, "namespace") && then(2, "="))) {  // an alias is a name like any other
        if (is_unsafe(code[0]) || (depth_ == 0 && !read_top_level(code[0]))) return false;
        depth_ += nesting(code[0]);
        if (depth_ < 0) return false;
      }
    }
    return true;
  }

  bool read_top_level(const Token& token) {
    if (is_any(token, {"operator", "enum", "asm", "__asm__", "union"})) return false;
    if (is_any(token, {"(", "[", "{", "=", ";", ",", ":", "final"}) && !candidate_.empty())
      result_.declared.emplace(candidate_);
    if (is_any(token, {"=", ";", ",", ">", "{"})) in_initialiser_ = token.is("=");
    const bool may_declare = token.kind == Token::Kind::word && !in_initialiser_;
    candidate_ = may_declare && !is_annotation(token) ? token.text : "";
    return !may_declare || !is_macro(token.text);  // which could declare anything
  }

  /// Entries are looked up at the end of the unit, where the macros are another variant's.
  bool is_plain_entry(const std::string& entry) const {
    const std::vector<Token> tokens = tokenize(entry);
    return !tokens.empty() && result_.declared.contains(std::string(tokens[0].text)) &&
           std::none_of(tokens.begin() + 1, tokens.end(), [](const Token& token) {
             return token.kind == Token::Kind::word &&
                    !is_any(token, {"true", "false", "int", "unsigned", "float", "double"});
           });
  }

  bool is_macro(std::string_view word) const {
    return result_.macros.contains(std::string(word)) ||
           std::ranges::count(program_.macros, word, &Program::Macro::name) > 0;
  }

  void blank(Tokens tokens) {
    for (const Token& token : tokens) {
      const auto start = static_cast<std::size_t>(token.text.data() - source_.data());
      result_.text.replace(start, token.text.size(), token.text.size(), ' ');
    }
  }

  const Program& program_;
  const std::string& source_;
  Enclosure result_;
  bool leading_ = true;          // nothing but includes has come so far
  int depth_ = 0;                // in brackets of any kind
  std::vector<int> conditions_;  // the depth at each open `#if`
  std::string_view candidate_;   // the last token at the top level, if it could be a new name
  bool in_initialiser_ = false;
};

}  // namespace

std::optional<Enclosure> enclose(const Program& program) {
  const auto is_harmless = [](const Program::Macro& macro) {
    return is_contained(tokenize(macro.value));
  };
  if (!program.symbols.empty() || !program.pre_includes.empty() ||
      !std::ranges::all_of(program.macros, is_harmless)) {
    return std::nullopt;
  }
  return Reader(program, program.sources->at(program.main)).read();
}

}  // namespace varitune
