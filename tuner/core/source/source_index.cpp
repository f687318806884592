#include "core/source/source_index.hpp"

#include "core/support/text.hpp"

namespace varitune {

SourceIndex::SourceIndex(const Sources& sources) {
  for (const auto& [key, text] : sources) {
    const Outline& file = files.emplace_back(outline(text));
    for (const TokenSpan directive : file.directives) {
      if (directive.size() > 1 && directive[0].is("define"))
        macros.emplace(directive[1].text, directive);
    }
    for (const Declaration& declaration : declarations(file.code)) {
      const TokenSpan tokens = declaration.tokens;
      if (declaration.is_function()) {
        if (tokens.back().is("}")) functions.emplace(declaration.name(), declaration);
        continue;
      }
      for (std::size_t i = 1; i < tokens.size(); ++i) {
        if (tokens[i - 1].kind == Token::Kind::word && is_among(tokens[i].text, "= ; , : [ {")) {
          others.emplace(tokens[i - 1].text, tokens);
        }
        if (is_among(tokens[i].text, "( [ {")) i = closing_bracket(tokens, i);
      }
    }
  }
}

}  // namespace varitune
