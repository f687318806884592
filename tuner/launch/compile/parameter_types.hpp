// The exact types of a kernel's parameters. Every compiler here instantiates one variable template
// for each entry, with the kernel's type as its argument. Its mangled name ends up in the binary,
// and tells the types even of an `extern "C"` kernel.
#pragma once

#include "core/variant/variant.hpp"
#include "launch/compile/compiler.hpp"

namespace varitune {

/// The template, for a GPU compiler.
inline constexpr std::string_view types_template =
    "template <int, class> __device__ char varitune_types;\n";

/// Its instance for one of a program's entries, as a C++ name.
std::string types_variable(const Program& program, std::size_t entry);
/// The mangled name of that instance in compiled code. Empty where it is not there.
std::string types_symbol(std::string_view image, std::size_t entry);

struct ParameterType {
  std::string text;  // "float const*"
  std::string base;  // "float"
  int pointers = 0;
  bool is_const = false;  // of a pointer: what it points to
};

/// Nothing where the binary does not say.
std::optional<std::vector<ParameterType>> parameter_types(const Binary& binary, std::size_t entry);

/// The element type that a C++ type such as `unsigned short` or `float4` is, if any.
std::optional<ElementType> element_type_of(std::string_view cxx_type);

/// A sentence for each argument that a kernel would read as another kind of number.
std::vector<std::string> find_type_mismatches(const Variant& variant, const Binary& binary);

}  // namespace varitune
