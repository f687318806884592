#pragma once

#include <variant>

namespace varitune {

/// Calls the one of `cases` that takes what `held` holds. It does not compile where one is missing.
template <typename Held, typename... Cases>
decltype(auto) match(Held&& held, Cases... cases) {
  struct Overloaded : Cases... {
    using Cases::operator()...;
  };
  return std::visit(Overloaded{cases...}, std::forward<Held>(held));
}

}  // namespace varitune
