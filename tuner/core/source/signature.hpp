// What source text declares, read from its tokens. It serves drafts, so it guesses where a
// compiler would know.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/source/source_index.hpp"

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

  /// The kernel of this name, with or without its namespaces. Null where there is none.
  const KernelSignature* find_kernel(const std::string& name) const;
};

Interface read_interface(const SourceIndex& index);

/// A type's name, and then each that it stands for.
std::vector<std::string> alias_chain(const Interface& interface, const std::string& type);

}  // namespace varitune
