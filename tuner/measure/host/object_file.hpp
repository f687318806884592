#pragma once

#include <elf.h>
#include <cstdint>

#include <string>
#include <string_view>
#include <vector>

#include "measure/host/builtins/abi.h"

namespace varitune::host {

/// A relocatable ELF object with a section for each function and variable, so that its relocations
/// say what each kernel can reach.
class ObjectFile {
 public:
  /// Throws Error where the bytes are no such object.
  explicit ObjectFile(std::string bytes);

  /// The thread-local variables that it uses and does not define: `extern __shared__` arrays.
  std::vector<std::string> dynamic_shared_names() const;
  bool needs_cxx_library() const;
  /// Of the kernel that the symbol `entry` describes.
  varitune_host::KernelFacts facts(std::string_view entry) const;

 private:
  template <typename T>
  std::vector<T> read(std::uint64_t offset, std::uint64_t bytes) const;
  std::string_view name(const Elf64_Sym& symbol) const;
  bool is_dynamic_shared(const Elf64_Sym& symbol) const;
  /// By section: whether a chain of relocations leads to it from `start`.
  std::vector<bool> reachable(std::size_t start) const;

  std::string bytes_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Elf64_Sym> symbols_;
  std::vector<std::vector<std::size_t>> references_;  // by section: the symbols that it uses
  std::uint64_t names_ = 0;
  std::uint64_t no_op_bytes_ = 1;
};

}  // namespace varitune::host
