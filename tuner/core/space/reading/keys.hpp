// The keys that each kind of object may have. A test holds schema/space.schema.json to these.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace varitune::reading {

using Keys = std::vector<std::string>;

/// By the name of the object's definition in the schema.
inline const std::map<std::string, Keys>& known_keys() {
  static const std::map<std::string, Keys> keys{
      {"space",
       {"$schema", "version", "name", "description", "kernel", "problems", "parameters", "defines",
        "constraints", "arguments", "launch", "reference", "tolerance", "metrics", "timing",
        "search", "automatic", "inexact", "varying"}},
      {"kernel", {"source", "code", "entry", "options", "include_dirs", "compiler"}},
      {"computed", {"expression"}},
      {"range", {"range", "step"}},
      {"parameter", {"values", "when", "default", "define"}},
      {"scalar", {"name", "type", "value", "when", "symbol"}},
      {"struct", {"name", "fields", "when", "symbol"}},
      {"buffer",
       {"name", "type", "shape", "role", "fill", "tolerance", "compare", "when", "symbol"}},
      {"texture", {"name", "texture", "layout", "address", "filter", "normalized", "when"}},
      {"surface", {"name", "surface", "when"}},
      {"tensor_map", {"name", "tensor_map", "box", "swizzle", "out_of_bounds", "when"}},
      {"pointer_list", {"name", "pointers", "when"}},
      {"scalar_field", {"name", "type", "count", "value"}},
      {"struct_field", {"name", "fields"}},
      {"list_field", {"name", "pointers"}},
      {"operand", {"name", "type", "value"}},
      {"compare", {"shape", "order"}},
      {"fill",
       {"constant", "uniform", "normal", "values", "expression", "file", "kernel", "seed",
        "sample"}},
      {"step",
       {"entry", "block", "grid", "cluster", "shared_bytes", "cooperative", "overlap", "arguments",
        "when", "source"}},
      {"clear", {"clear", "when"}},
      {"steps", {"source", "steps"}},
      {"trusted", {"parameters"}},
      {"expected", {"files", "fills"}},
      {"tolerance", {"abs", "rel"}},
      {"metrics", {"bytes", "flops"}},
      {"timing", {"cache", "sustained"}},
      {"search", {"strategy", "trials", "seconds", "fraction"}},
  };
  return keys;
}

inline const Keys& keys_of(const std::string& object) { return known_keys().at(object); }

/// For an object whose kind is not known yet, so that a misspelt key gets the right suggestion.
inline Keys keys_of_any(std::initializer_list<const char*> objects) {
  Keys all;
  for (const char* object : objects) {
    all.insert(all.end(), keys_of(object).begin(), keys_of(object).end());
  }
  return all;
}

}  // namespace varitune::reading
