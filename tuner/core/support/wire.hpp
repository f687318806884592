// Structs as JSON lists, for messages between two processes of one build. No stored file has them.
#pragma once

#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <variant>

#include "core/support/json.hpp"

namespace varitune {

template <typename T>
concept Nullable = requires(const T& held) { *held; };

template <typename T>
Json to_wire(const T& value) {
  if constexpr (Nullable<T>) {
    return value ? to_wire(*value) : Json();
  } else if constexpr (std::is_same_v<T, std::vector<std::byte>>) {
    const auto* start = reinterpret_cast<const std::uint8_t*>(value.data());
    return Json::binary({start, start + value.size()});
  } else if constexpr (requires { typename T::mapped_type; }) {
    Json json = Json::object();
    for (const auto& [key, item] : value) json[key] = to_wire(item);
    return json;
  } else if constexpr (requires { value.index(); }) {
    return Json::array({value.index(), std::visit([](auto& held) { return Json(held); }, value)});
  } else {
    return value;
  }
}

template <typename T, std::size_t Index = 0>
T from_wire(const Json& json) {
  if constexpr (Nullable<T>) {
    using Held = std::remove_cvref_t<decltype(*T())>;
    if (json.is_null()) return {};
    if constexpr (std::is_same_v<T, std::optional<Held>>)
      return from_wire<Held>(json);
    else
      return std::make_shared<Held>(from_wire<Held>(json));
  } else if constexpr (std::is_same_v<T, std::vector<std::byte>>) {
    const auto bytes = std::as_bytes(std::span(json.get_binary()));
    return {bytes.begin(), bytes.end()};
  } else if constexpr (requires { typename T::mapped_type; }) {
    T map;
    for (const auto& [key, item] : json.items())
      map[key] = from_wire<typename T::mapped_type>(item);
    return map;
  } else if constexpr (requires(T held) { held.index(); }) {
    if constexpr (Index + 1 < std::variant_size_v<T>) {
      if (json.at(0) != Index) return from_wire<T, Index + 1>(json);
    }
    return json.at(1).get<std::variant_alternative_t<Index, T>>();
  } else {
    return json.get<T>();
  }
}

}  // namespace varitune

/// Defines to_json and from_json for a struct. It does not compile unless it names every field.
#define VARITUNE_WIRE(Type, ...)                                                               \
  void to_json(Json& wire, const Type& whole) {                                                \
    const auto& [__VA_ARGS__] = whole;                                                         \
    wire = [](const auto&... field) { return Json::array({to_wire(field)...}); }(__VA_ARGS__); \
  }                                                                                            \
  void from_json(const Json& wire, Type& whole) { /* NOLINT(bugprone-macro-parentheses) */     \
    auto& [__VA_ARGS__] = whole;                                                               \
    [&, next = 0]<typename... Field>(Field&... field) mutable {                                \
      ((field = from_wire<Field>(wire.at(next++))), ...);                                      \
    }(__VA_ARGS__);                                                                            \
  }
