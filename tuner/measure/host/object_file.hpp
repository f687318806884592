#pragma once

#include <string>

#include "launch/compile/elf.hpp"
#include "measure/host/builtins/abi.h"

namespace varitune::host {

/// A relocatable ELF object with a section for each function and variable, so that its relocations
/// say what each kernel can reach.
class ObjectFile {
 public:
  /// Throws Error where the bytes are no such object.
  explicit ObjectFile(std::string bytes);
  ObjectFile(const ObjectFile&) = delete;
  ObjectFile& operator=(const ObjectFile&) = delete;

  /// The thread-local variables that it uses and does not define: `extern __shared__` arrays.
  std::vector<std::string> dynamic_shared_names() const;
  bool needs_cxx_library() const;
  /// Of the kernel that the symbol `entry` describes.
  varitune_host::KernelFacts facts(std::string_view entry) const;

 private:
  /// By section: whether a chain of relocations leads to it from `start`.
  std::vector<bool> reachable(std::size_t start) const;

  std::string bytes_;
  std::vector<elf::Section> sections_ = elf::read_sections(bytes_);
  std::vector<elf::Symbol> symbols_ = elf::symbols(bytes_);
  std::vector<std::vector<std::size_t>> references_;  // by section: the symbols that it uses
};

}  // namespace varitune::host
