#include "tools/draft/translator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/data/element_type.hpp"
#include "core/support/text.hpp"
#include "tools/draft/guesses.hpp"

namespace varitune {

struct Translator::Term {
  /// How loosely its outermost operator binds. C and space files agree on the order.
  enum Level { atom, product, sum, shift };

  std::string text;
  Level level = atom;
  bool is_real = false;
  bool has_names = false;
  std::string rounded_up;  // of a real quotient: its `ceil`

  std::string within(Level most) const { return level > most ? '(' + text + ')' : text; }
};

/// Reads one expression. Each step gives nothing where it meets what it does not know.
class Translator::Parser {
 public:
  Parser(Translator& translator, const HostExpression& whole)
      : translator_(translator), whole_(whole), rest_(whole.tokens) {}

  std::optional<Term> parse() {
    std::optional<Term> term = binary(Term::shift);
    return rest_.empty() ? term : std::nullopt;
  }

 private:
  TokenSpan take(std::size_t count) {
    count = std::min(count, rest_.size());
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  bool sees(std::size_t at, std::string_view text) const {
    return at < rest_.size() && rest_[at].is(text);
  }

  /// Takes the parentheses at the front, and returns what is between them.
  TokenSpan take_parentheses() {
    const std::size_t close = closing_bracket(rest_, 0);
    return take(close + 1).subspan(1, close - 1);
  }

  std::string take_operator(Term::Level level) {
    if (rest_.empty()) return "";
    const std::string_view mark = rest_[0].text;
    if (level == Term::shift) return is_among(mark, "< >") && sees(1, mark) ? text_of(take(2)) : "";
    return is_among(mark, level == Term::sum ? "+ -" : "* / %") ? text_of(take(1)) : "";
  }

  std::optional<Term> binary(Term::Level level) {
    if (level == Term::atom) return operand();
    const auto tighter = static_cast<Term::Level>(level - 1);
    std::optional<Term> left = binary(tighter);
    for (std::string mark; left && !(mark = take_operator(level)).empty();) {
      const std::optional<Term> right = binary(tighter);
      if (!right) return std::nullopt;
      const bool is_real = left->is_real || right->is_real;
      left = Term{fmt::format("{} {} {}", left->within(level),
                              mark == "/" && !is_real ? "//" : mark, right->within(tighter)),
                  level, is_real, left->has_names || right->has_names,
                  mark == "/" && is_real
                      ? fmt::format("ceil_div(int({}), int({}))", left->text, right->text)
                      : ""};
    }
    return left;
  }

  std::optional<ElementType> type_of(TokenSpan tokens) const {
    const std::string name = element_type_name(translator_.interface_, text_of(tokens));
    return name.empty() ? std::nullopt : std::optional(ElementType::parse(name));
  }

  static std::optional<Term> converted(std::optional<Term> term, std::optional<ElementType> type) {
    if (!term || !type) return std::nullopt;
    if (term->is_real && !type->is_floating())
      return Term{"int(" + term->text + ")", Term::atom, false, term->has_names};
    term->is_real = type->is_floating();
    return term;
  }

  std::optional<Term> inner(TokenSpan tokens) { return translator_.term_of(whole_.with(tokens)); }

  std::optional<Term> operand() {
    if (sees(0, "std") && sees(1, "::")) take(2);
    if (rest_.empty()) return std::nullopt;
    if (rest_[0].kind == Token::Kind::number) return number();
    if (sees(0, "-")) {
      take(1);
      std::optional<Term> term = operand();
      if (term)
        term = Term{'-' + term->within(Term::atom), Term::product, term->is_real, term->has_names};
      return term;
    }
    if (sees(0, "(")) {
      const TokenSpan within = take_parentheses();
      const std::optional<ElementType> type = type_of(within);
      return type ? converted(operand(), type) : inner(within);
    }
    if (rest_[0].kind != Token::Kind::word) return std::nullopt;
    if (sees(0, "static_cast")) {
      const TokenSpan head = take(std::ranges::find(rest_, "(", &Token::text) - rest_.begin());
      return head.size() < 4 ? std::nullopt
                             : converted(operand(), type_of(head.subspan(2, head.size() - 3)));
    }
    if (sees(1, "(")) return call();
    const HostExpression use = whole_.with(take(sees(1, ".")                   ? 3
                                                : sees(1, "-") && sees(2, ">") ? 4
                                                                               : 1));
    const std::optional<HostName> name = as_name(use);
    return name ? translator_.look_up(*name, use) : std::nullopt;
  }

  Term number() {
    std::string text = to_lower(text_of(take(1)));
    const bool is_hex = text.starts_with("0x");
    if (!is_hex && text.ends_with('e'))
      text += to_lower(text_of(take(2)));  // the lexer ends "1e-3" at its sign
    std::erase(text, '\'');
    text.erase(text.find_last_not_of(is_hex ? "ul" : "ulf") + 1);
    return {text, Term::atom, !is_hex && text.find_first_of(".e") != std::string::npos};
  }

  std::optional<Term> call() {
    const TokenSpan name = take(1);
    const std::string function = to_lower(name[0].text);
    const TokenSpan within = take_parentheses();
    if (function == "sizeof") {
      const std::optional<ElementType> type = type_of(within);
      return type ? std::optional(Term{std::to_string(type->size())}) : std::nullopt;
    }
    std::vector<Term> terms;
    for (const TokenSpan argument : split_list(within)) {
      std::optional<Term> term = inner(argument);
      if (!term) return std::nullopt;
      terms.push_back(std::move(*term));
    }
    const bool has_names = std::ranges::any_of(terms, &Term::has_names);
    if (terms.size() == 1 && is_among(function, "ceil ceilf")) {
      return terms[0].rounded_up.empty() ? terms[0]
                                         : Term{terms[0].rounded_up, Term::atom, false, has_names};
    }
    if (terms.size() == 1) return converted(terms[0], type_of(name));
    const bool rounds_up = guess::rounds_up_quotient(function);
    if (terms.size() != 2 || (!rounds_up && !is_among(function, "min max"))) return std::nullopt;
    return Term{
        fmt::format("{}({}, {})", rounds_up ? "ceil_div" : function, terms[0].text, terms[1].text),
        Term::atom, false, has_names};
  }

  Translator& translator_;
  HostExpression whole_;
  TokenSpan rest_;
};

std::optional<std::string> Translator::translate(const HostExpression& expression) {
  steps_ = 0;
  const std::optional<Term> term = term_of(expression);
  return term ? std::optional(term->text) : std::nullopt;
}

std::optional<Translator::Term> Translator::term_of(const HostExpression& expression) {
  constexpr int most_steps = 500;
  if (expression.tokens.empty() || std::ranges::count(open_, expression.tokens.data()) > 0 ||
      ++steps_ > most_steps)
    return std::nullopt;
  const HostExpression part = expression.component();
  const std::optional<HostName> name = as_name(part);
  if (!name && part.axis > 0) return Term{"1"};
  open_.push_back(expression.tokens.data());
  std::optional<Term> term = name ? look_up(*name, part) : Parser(*this, part).parse();
  open_.pop_back();
  return term;
}

std::optional<Translator::Term> Translator::look_up(const HostName& name,
                                                    const HostExpression& use) {
  if (is_among(name.name, "true false")) return Term{name.name};
  const auto known = bound.find(name);
  if (known != bound.end() && (use.function == site_ || index_.macros.contains(name.name))) {
    return Term{known->second, Term::atom, false, true};
  }
  std::optional<Term> term;
  const std::vector<HostExpression> definitions = find_definitions(index_, name, use);
  for (const HostExpression& definition : definitions) {
    term = term_of(definition);
    if (term) break;
  }
  if (name.axis > 0 && definitions.empty() && use.axis > 0) return Term{"1"};
  if (!name_size || name.axis > 0 || (term && (term->has_names || term->is_real))) return term;
  const std::optional<std::string> size =
      name_size(name.name, term ? std::optional(term->text) : std::nullopt);
  return size ? Term{*size, Term::atom, false, true} : term;
}

std::vector<HostName> Translator::aliases(HostExpression expression) const {
  constexpr std::size_t longest_chain = 8;
  std::vector<HostName> names;
  while (expression.function == site_ && names.size() < longest_chain) {
    expression = expression.component();
    const std::optional<HostName> name = as_name(expression);
    if (!name) break;
    names.push_back(*name);
    const std::vector<HostExpression> definitions = find_definitions(index_, *name, expression);
    if (definitions.empty()) break;
    expression = definitions.front();
  }
  return names;
}

}  // namespace varitune
