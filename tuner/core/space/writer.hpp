// Writing space files. Drafts, captures and conversions each build a document, and it is printed
// here.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "core/data/element_type.hpp"
#include "core/support/json.hpp"

namespace varitune {

/// Comments for the reader, by where they belong: above a key ("launch"), or after an item of
/// its list ("arguments[2]").
using SideNotes = std::map<std::string, std::string>;

/// The keys come in the order in which one reads a space, with a line for each parameter, argument
/// and step.
std::string space_text(const Json& document, const SideNotes& notes = {});

/// An expression, which needs no quotes where it is a number.
Json expression_json(const std::string& expression);
Json expression_json(const std::vector<std::string>& expressions);

/// A number, which has to be an expression where it is not finite.
Json number_json(const Value& number);
/// The `value` of a scalar that has these bytes.
Json scalar_json(ElementType type, const std::byte* bytes);

}  // namespace varitune
