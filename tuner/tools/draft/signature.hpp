// What source text declares, read from its tokens. It serves drafts, so it guesses where a
// compiler would know.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/source/declarations.hpp"
#include "core/variant/bundle.hpp"

namespace varitune {

/// "blur" for "image::blur".
inline std::string unqualified(const std::string& name) { return name.substr(name.rfind(':') + 1); }

/// A parameter, a field or a variable.
struct Variable {
  std::string name;
  std::string type;  // without qualifiers and stars: "unsigned int"
  bool is_pointer = false;
  bool is_const = false;             // of a pointer: what it points to
  std::vector<std::string> extents;  // of an array
  std::string initial;               // what follows `=`
};

struct KernelSignature {
  std::string name;  // with its namespaces
  std::vector<Variable> template_parameters;
  std::vector<Variable> parameters;
  /// The factors of the thread count in `__launch_bounds__`, where each is a plain name.
  std::vector<std::string> bound;

  std::string plain_name() const { return unqualified(name); }
};

struct Interface {
  std::vector<KernelSignature> kernels;
  std::vector<Variable> constants;         // __constant__ variables without an initialiser
  std::vector<Variable> device_variables;  // all that the host may set, those included
  std::map<std::string, std::vector<Variable>> structs;
  /// The text that typedefs, `using`, macros and named constants stand for.
  std::map<std::string, std::string> aliases;
};

/// Tokens as text, with a space only between two words.
std::string text_of(TokenSpan tokens);

Interface read_interface(const Sources& sources);

/// A type's name, and then each that it stands for.
std::vector<std::string> alias_chain(const Interface& interface, const std::string& type);

/// The space file's name for a C++ type, such as `float32x4`; empty where it has none.
std::string element_type_name(const Interface& interface, const std::string& type);

}  // namespace varitune
