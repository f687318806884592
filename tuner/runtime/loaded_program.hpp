#pragma once

#include <atomic>
#include <map>

#include "device/cuda/module.hpp"

namespace varitune {

/// What the application has given to set_symbol, by name.
using SymbolValues = std::map<std::string, Bytes, std::less<>>;

/// Whether a symbol's content has to come from the application. The space gives that of scalars,
/// and of structs without pointers.
bool needs_content(const Argument& symbol);

/// A variant's code in the current context, with its symbols. For one thread at a time.
class LoadedProgram {
 public:
  struct Symbol {
    Address address = 0;
    std::size_t size = 0;
    std::atomic<std::size_t> bytes_set = 0;  // launches read this on any thread
  };

  /// Equal for variants that can share one: the same code, and the same values in its symbols.
  static std::string key(const Variant& variant);

  LoadedProgram(const Binary& binary, const Variant& variant, const SymbolValues& values);

  cuda::CudaModule& module() { return module_; }
  /// Null where this variant does without it.
  const Symbol* find(std::string_view name) const;

  /// Throws InputError where `size` bytes are too many for the symbol.
  void check_fits(std::string_view name, std::size_t size) const;
  /// Returns once the bytes are on the device. Does nothing where this variant has no such symbol.
  void set(std::string_view name, const Bytes& bytes);

 private:
  std::string file_;
  cuda::CudaModule module_;
  std::map<std::string, Symbol, std::less<>> symbols_;
};

}  // namespace varitune
