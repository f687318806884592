#include "launch/runtime/loaded_program.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/support/hash.hpp"
#include "launch/runtime/context.hpp"

namespace varitune {

bool is_provided(const Variant& variant, std::size_t argument) {
  const Argument& target = variant.arguments[argument];
  if (!target.present || target.has_role(Role::scratch) || target.as<arg::PointerList>())
    return true;
  return target.as<arg::Texture>() != nullptr &&
         is_provided(variant, target.as<arg::Texture>()->source);
}

bool needs_content(const Variant& variant, const Argument& symbol) {
  return !std::ranges::all_of(symbol.pointers, [&](const Argument::Pointer& pointer) {
    return is_provided(variant, pointer.argument);
  });
}

std::string LoadedProgram::key(const Variant& variant) {
  Hash hash;
  hash.add(variant.program.hash());
  for (const Argument& argument : variant.arguments) {
    if (!argument.symbol || !argument.present) continue;
    hash.add({reinterpret_cast<const char*>(argument.value.data()), argument.value.size()});
  }
  return hash.hex();
}

LoadedProgram::LoadedProgram(const Binary& binary, const Variant& variant,
                             const SymbolValues& values)
    : file_(variant.file), module_(binary) {
  for (const Argument& argument : variant.arguments) {
    if (!argument.symbol || !argument.present) continue;
    const Module::Symbol found = module_.symbol(argument.name);
    Symbol& symbol = symbols_[argument.name];
    symbol.address = found.address;
    symbol.size = found.size;
    if (const auto given = values.find(argument.name); given != values.end()) {
      set(argument.name, given->second);
    } else if (!needs_content(variant, argument) && argument.value.size() == found.size) {
      set(argument.name, argument.value);  // LaunchPlan refuses any other size
    }
  }
}

const LoadedProgram::Symbol* LoadedProgram::find(std::string_view name) const {
  const auto found = symbols_.find(name);
  return found == symbols_.end() ? nullptr : &found->second;
}

void LoadedProgram::check_fits(std::string_view name, std::size_t size) const {
  const Symbol* symbol = find(name);
  if (symbol == nullptr || size <= symbol->size) return;
  throw InputError(fmt::format("{}: the symbol {} has {} bytes, and cannot take {}", file_, name,
                               symbol->size, size));
}

void LoadedProgram::set(std::string_view name, const Bytes& bytes) {
  const auto found = symbols_.find(name);
  if (found == symbols_.end() || bytes.empty()) return;
  check_fits(name, bytes.size());
  upload_now(found->second.address, bytes, "setting a symbol");
  found->second.bytes_set = bytes.size();
}

std::unique_lock<std::mutex> LoadedProgram::take_turn(CUstream stream) {
  std::unique_lock lock(turn_);
  if (is_capturing(stream)) return lock;  // nothing runs now
  const ScratchPool::StreamKey key = ScratchPool::key_of(stream);
  if (std::exchange(last_stream_, key).value_or(key) != key) {
    cuda::check(cuda::driver().cuCtxSynchronize(), "waiting for the device");
  }
  return lock;
}

}  // namespace varitune
