// What host code says of a launch, as far as tokens show it: where it is, and where the names in
// it get their values.
#pragma once

#include <optional>

#include "core/source/source_index.hpp"

namespace varitune {

/// An expression, and where it stands.
struct HostExpression {
  TokenSpan tokens;
  const Declaration* function = nullptr;  // null at namespace scope
  int axis = 0;                           // which extent of it is meant, as a dim3

  /// Another in the same function.
  HostExpression with(TokenSpan other, int other_axis = 0) const {
    return {other, function, other_axis};
  }
  /// The extent that is meant, of `dim3(a, b)`. Anything else stays as it is.
  HostExpression component() const;
};

/// A variable, a macro, or one extent of a dim3.
struct HostName {
  std::string name;
  int axis = 0;

  auto operator<=>(const HostName&) const = default;
};

/// The name that the expression is, if it is no more than that: `n`, `block.y`, `size.width`.
std::optional<HostName> as_name(const HostExpression& expression);

/// `kernel<template_arguments><<<shape>>>(arguments)`.
struct LaunchSite {
  const Declaration* function = nullptr;
  std::vector<TokenSpan> template_arguments, shape, arguments;
};
std::vector<LaunchSite> find_launches(const SourceIndex& index, std::string_view kernel);

/// What a name may stand for where `use` has it, the likeliest first: assignments before it, a
/// caller's argument, a macro, a global.
std::vector<HostExpression> find_definitions(const SourceIndex& index, const HostName& name,
                                             const HostExpression& use);

/// The type of `Square{}`, of `2.5f`, or of a variable of its function, without `const` and `*`.
/// Empty where that is not plain to see.
std::string type_of(const HostExpression& expression);

/// The factors of the bytes that `cudaMalloc` or its like gives a pointer. None where it is not
/// found.
std::vector<HostExpression> find_allocation(const SourceIndex& index,
                                            const HostExpression& pointer);

}  // namespace varitune
