#include "launch/ptx/syntax/module.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "core/support/text.hpp"

namespace varitune::ptx {

std::string_view Statement::name() const {
  return kind == instruction ? std::string_view(text).substr(0, text.find('.')) : "";
}

bool Statement::has(std::string_view modifier) const {
  for (auto at = text.find(modifier); at != std::string::npos; at = text.find(modifier, at + 1)) {
    const std::size_t end = at + modifier.size();
    if (end == text.size() || text[end] == '.' || text[end] == ':') return kind == instruction;
  }
  return false;
}

std::string_view Statement::type() const {
  const std::size_t dot = text.rfind('.');
  return dot == std::string::npos ? "" : std::string_view(text).substr(dot);
}

RegisterId Function::add_register(std::string type) {
  registers.push_back({fmt::format("%{}{}", fresh, registers.size()), std::move(type)});
  return static_cast<RegisterId>(registers.size() - 1);
}

std::string Function::add_label() { return fmt::format("${}{}", fresh, fresh_labels++); }

bool Statement::is_header() const {
  return is_among(text.substr(0, text.find_first_of(" \t")), ".version .target .address_size");
}

void Module::declare(Statement statement) {
  const auto is_header = [](const auto& item) {
    const auto* line = std::get_if<Statement>(&item);
    return line != nullptr && line->is_header();
  };
  items.insert(std::ranges::find_if_not(items, is_header), std::move(statement));
}

const Function* Module::find(std::string_view name) const {
  for (const auto& item : items) {
    const auto* function = std::get_if<Function>(&item);
    if (function != nullptr && function->has_body && function->name == name) return function;
  }
  return nullptr;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text == "WARP_SZ") return 32;
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.ends_with('U')) text.remove_suffix(1);
  int base = text.starts_with('0') ? 8 : 10;
  if (text.starts_with("0x") || text.starts_with("0X")) base = 16;
  if (text.starts_with("0b") || text.starts_with("0B")) base = 2;
  if (base == 16 || base == 2) text.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return static_cast<std::int64_t>(negative ? 0 - value : value);
}

std::size_t type_bytes(std::string_view type) {
  static const std::unordered_map<std::string_view, std::size_t> sizes{
      {".b8", 1},  {".u8", 1},  {".s8", 1},    {".b16", 2},    {".u16", 2},
      {".s16", 2}, {".f16", 2}, {".bf16", 2},  {".b32", 4},    {".u32", 4},
      {".s32", 4}, {".f32", 4}, {".f16x2", 4}, {".bf16x2", 4}, {".b64", 8},
      {".u64", 8}, {".s64", 8}, {".f64", 8},   {".b128", 16}};
  const auto found = sizes.find(type);
  return found == sizes.end() ? 0 : found->second;
}

}  // namespace varitune::ptx
