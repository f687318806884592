// Reading space files. Every mistake is an InputError with the file, the place and the cause.
#pragma once

#include <optional>
#include <string_view>

#include "core/space/space.hpp"

namespace varitune {

/// The file that a user's word stands for: a path, or a bundled space with or without `.json`.
std::optional<Path> find_space(std::string_view word);

Space read_space(const Path& path);

/// `file` names the text in messages and gives the default `name`.
Space parse_space(std::string_view text, std::string file, Path folder);

/// Reads a document made from another format. `place` turns one of its keys, such as
/// "arguments[1].fill", into the place that messages give.
Space parse_converted_space(const Json& document, std::string file, Path folder,
                            const std::function<std::string(const std::string& key)>& place);

/// Parses JSON as people write it: with comments and trailing commas, in any usual encoding.
/// A repeated key is an error.
Json parse_json(std::string_view text, std::string_view file);

}  // namespace varitune
