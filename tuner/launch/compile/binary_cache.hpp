#pragma once

#include <cstdint>

#include "launch/compile/compiler.hpp"

namespace varitune {

/// Compiled programs on disk, by content hash, shared among processes and threads.
/// It only saves time: where the folder is unwritable or an entry is damaged, nothing fails.
class BinaryCache {
 public:
  /// Under the user's cache folder, with the bound that `$VARITUNE_BINARY_CACHE_MB` gives.
  BinaryCache();
  BinaryCache(Path folder, std::uint64_t most_bytes);

  /// `identity` is the compiler's. A binary compiled alone also answers for `quick`.
  std::shared_ptr<const Binary> find(std::string_view identity, const Program& program,
                                     CompileMode mode) const;
  /// The entry is found only for as long as the `headers` stay as they are now.
  void store(std::string_view identity, const Program& program, const Binary& binary,
             std::span<const Path> headers = {}) const;

  /// Finds the program, or compiles and stores it.
  Compilation compile(Compiler& compiler, const Program& program, CompileMode mode) const;

 private:
  Path folder_;
  std::uint64_t most_bytes_;
};

}  // namespace varitune
