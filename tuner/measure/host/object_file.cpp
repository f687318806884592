#include "measure/host/object_file.hpp"

#include <algorithm>
#include <cstring>

#include <varitune/error.hpp>

namespace varitune::host {
namespace {

[[noreturn]] void throw_malformed() { throw Error("the compiler wrote no valid object file"); }

}  // namespace

template <typename T>
std::vector<T> ObjectFile::read(std::uint64_t offset, std::uint64_t bytes) const {
  if (offset > bytes_.size() || bytes > bytes_.size() - offset) throw_malformed();
  std::vector<T> items(bytes / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes_.data() + offset, items.size() * sizeof(T));
  return items;
}

ObjectFile::ObjectFile(std::string bytes) : bytes_(std::move(bytes)) {
  const Elf64_Ehdr header = read<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr)).front();
  if (!bytes_.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) throw_malformed();
  no_op_bytes_ = header.e_machine == EM_X86_64 ? 1 : 4;
  sections_ = read<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  references_.resize(sections_.size());
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type == SHT_SYMTAB) {
      symbols_ = read<Elf64_Sym>(section.sh_offset, section.sh_size);
      names_ = sections_.at(section.sh_link).sh_offset;
    } else if (section.sh_type == SHT_RELA) {
      for (const Elf64_Rela& relocation : read<Elf64_Rela>(section.sh_offset, section.sh_size)) {
        references_.at(section.sh_info).push_back(ELF64_R_SYM(relocation.r_info));
      }
    }
  }
}

std::string_view ObjectFile::name(const Elf64_Sym& symbol) const {
  if (names_ + symbol.st_name >= bytes_.size()) throw_malformed();
  return bytes_.c_str() + names_ + symbol.st_name;
}

bool ObjectFile::is_dynamic_shared(const Elf64_Sym& symbol) const {
  return symbol.st_shndx == SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_TLS &&
         name(symbol) != "_TLS_MODULE_BASE_";  // the linker's, where TLS goes by descriptors
}

std::vector<std::string> ObjectFile::dynamic_shared_names() const {
  std::vector<std::string> names;
  for (const Elf64_Sym& symbol : symbols_) {
    if (is_dynamic_shared(symbol)) names.emplace_back(name(symbol));
  }
  return names;
}

bool ObjectFile::needs_cxx_library() const {
  return std::ranges::any_of(symbols_, [&](const Elf64_Sym& symbol) {
    return symbol.st_shndx == SHN_UNDEF && !is_dynamic_shared(symbol) &&
           (name(symbol).starts_with("_Z") || name(symbol).starts_with("__cxa"));
  });
}

std::vector<bool> ObjectFile::reachable(std::size_t start) const {
  std::vector<bool> reached(sections_.size());
  for (std::vector<std::size_t> pending{start}; !pending.empty();) {
    const std::size_t section = pending.back();
    pending.pop_back();
    if (section == SHN_UNDEF || section >= reached.size() || reached[section]) continue;
    reached[section] = true;
    for (const std::size_t used : references_[section]) {
      pending.push_back(symbols_.at(used).st_shndx);
    }
  }
  return reached;
}

varitune_host::KernelFacts ObjectFile::facts(std::string_view entry) const {
  const auto root =
      std::ranges::find_if(symbols_, [&](const Elf64_Sym& each) { return name(each) == entry; });
  if (root == symbols_.end()) throw_malformed();
  const std::vector<bool> reached = reachable(root->st_shndx);

  varitune_host::KernelFacts facts{};
  for (std::size_t i = 0; i < sections_.size(); ++i) {
    if (!reached[i]) continue;
    if ((sections_[i].sh_flags & SHF_TLS) != 0 && sections_[i].sh_type == SHT_NOBITS) {
      facts.static_shared_bytes += sections_[i].sh_size;
      facts.uses_shared = 1;
    }
    for (const std::size_t used : references_[i]) {
      if (is_dynamic_shared(symbols_[used])) facts.uses_shared = 1;
    }
  }
  // A function starts its section, unless __launch_bounds__ put no-ops in front of it.
  for (const Elf64_Sym& symbol : symbols_) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx < reached.size() &&
        reached[symbol.st_shndx] && symbol.st_value != 0) {
      facts.launch_bound = symbol.st_value / no_op_bytes_;
    }
  }
  return facts;
}

}  // namespace varitune::host
