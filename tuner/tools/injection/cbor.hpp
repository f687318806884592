// Traces and replacements hold raw bytes, so their files are CBOR: JSON in binary form.
#pragma once

#include <nlohmann/json.hpp>

#include "core/support/files.hpp"
#include "core/support/json.hpp"
#include "core/variant/rewrite_options.hpp"

namespace varitune::injection {

inline Json read_cbor(const Path& file) { return Json::from_cbor(read_file(file)); }

inline void write_cbor(const Path& file, const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  write_file(file, bytes);
}

template <typename Container>
Json binary_json(const Container& bytes) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
  return Json::binary({first, first + bytes.size()});
}

template <typename Container>
Container read_binary(const Json& json) {
  const auto* first =
      reinterpret_cast<const typename Container::value_type*>(json.get_binary().data());
  return {first, first + json.get_binary().size()};
}

inline Json extent_json(ptx::Extent extent) { return {extent.x, extent.y, extent.z}; }
inline ptx::Extent read_extent(const Json& json) { return {json.at(0), json.at(1), json.at(2)}; }

}  // namespace varitune::injection
