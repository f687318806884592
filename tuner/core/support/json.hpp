// The project's JSON type, declared only. <nlohmann/json.hpp> is slow to compile, so headers
// include this one and just the files that read or write JSON include that.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include <varitune/value.hpp>

namespace varitune {

using Json = nlohmann::ordered_json;

void to_json(Json& json, const Value& value);
void to_json(Json& json, const Values& values);
/// These throw InputError on lists and nulls.
void from_json(const Json& json, Value& value);
void from_json(const Json& json, Values& values);

/// As text, on one line unless indented. Bytes that are not UTF-8, which compiler logs can hold,
/// become U+FFFD.
std::string dump(const Json& json, int indent = -1);

}  // namespace varitune
