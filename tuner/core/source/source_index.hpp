#pragma once

#include <list>
#include <map>

#include "core/source/declarations.hpp"
#include "core/source/sources.hpp"

namespace varitune {

/// What some sources declare at namespace scope, by name. It points into them.
struct SourceIndex {
  explicit SourceIndex(const Sources& sources);
  SourceIndex(const SourceIndex&) = delete;
  SourceIndex& operator=(const SourceIndex&) = delete;

  std::list<Outline> files;
  std::multimap<std::string_view, Declaration> functions;  // those with a body
  std::multimap<std::string_view, TokenSpan> macros;       // each from its `define`
  std::multimap<std::string_view, TokenSpan> others;       // variables, types and aliases
};

/// What a map of the index holds under one name.
template <typename Held>
std::vector<const Held*> all_named(const std::multimap<std::string_view, Held>& map,
                                   std::string_view name) {
  std::vector<const Held*> found;
  for (auto [each, end] = map.equal_range(name); each != end; ++each)
    found.push_back(&each->second);
  return found;
}

}  // namespace varitune
