#pragma once

#include <atomic>
#include <map>

#include "launch/device/cuda/module.hpp"
#include "launch/runtime/scratch.hpp"

namespace varitune {

/// What the application has given to set_symbol, by name.
using SymbolValues = std::map<std::string, Bytes, std::less<>>;

/// Whether a symbol's content has to come from the application. The space gives that of scalars,
/// and of structs with no pointer to a buffer of the application's.
bool needs_content(const Variant& variant, const Argument& symbol);

/// Whether the library provides a handle: it is absent, scratch, a view of scratch or a pointer
/// list.
bool is_provided(const Variant& variant, std::size_t argument);

/// A variant's code in the current context, with its symbols. But for `find` and `take_turn`, it is
/// for one thread at a time.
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

  /// Symbols that point to scratch memory serve one stream at a time. The turn is `stream`'s while
  /// the lock is held. Where it was another's, this first waits for the device.
  std::unique_lock<std::mutex> take_turn(CUstream stream);

 private:
  std::string file_;
  cuda::CudaModule module_;
  std::map<std::string, Symbol, std::less<>> symbols_;
  std::mutex turn_;
  std::optional<ScratchPool::StreamKey> last_stream_;
};

}  // namespace varitune
