#include "runtime/loaded_program.hpp"

#include <fmt/core.h>

#include "support/hash.hpp"

namespace varitune {

bool needs_content(const Argument& symbol) {
  if (symbol.kind != ArgumentKind::buffer) return !symbol.pointers.empty();
  return symbol.role == Role::in || symbol.role == Role::inout;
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
    } else if (!needs_content(argument)) {
      set(argument.name, argument.value);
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
  // On a stream of its own, since the default one would join any graph that is being captured.
  const cuda::Driver& api = cuda::driver();
  constexpr std::string_view action = "setting a symbol";
  cuda::Owned<CUstream, &cuda::Driver::cuStreamDestroy> stream;
  cuda::check(api.cuStreamCreate(stream.put(), CU_STREAM_NON_BLOCKING), action);
  cuda::check(
      api.cuMemcpyHtoDAsync(found->second.address, bytes.data(), bytes.size(), stream.get()),
      action);
  cuda::check(api.cuStreamSynchronize(stream.get()), action);
  found->second.bytes_set = bytes.size();
}

}  // namespace varitune
