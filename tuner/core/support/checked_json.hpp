// Reading fields of stored JSON. The library casts a real number to a whole one unchecked, which is
// undefined where it does not fit.
#pragma once

#include <limits>
#include <nlohmann/json.hpp>
#include <ranges>

#include <varitune/error.hpp>

#include "core/support/json.hpp"

namespace varitune {

template <typename T>
void require_fit(const Json& json) {
  if constexpr (std::integral<T>) {
    if (!json.is_number_float()) return;
    const double number = json.get<double>();
    if (number < static_cast<double>(std::numeric_limits<T>::lowest()) ||
        number >= static_cast<double>(std::numeric_limits<T>::max())) {
      throw InputError("the number " + json.dump() + " is out of range");
    }
  } else if constexpr (std::ranges::range<T>) {
    for (const Json& item : json) require_fit<std::ranges::range_value_t<T>>(item);
  }
}

/// As `json.get<T>()`. Throws InputError where a number does not fit.
template <typename T>
T checked_get(const Json& json) {
  require_fit<T>(json);
  return json.get<T>();
}

/// As `json.value(key, otherwise)`, likewise.
template <typename T>
T checked_value(const Json& json, const char* key, T otherwise) {
  if (json.contains(key)) require_fit<T>(json[key]);
  return json.value(key, otherwise);
}

}  // namespace varitune
