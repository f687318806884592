#include "measure/host/object_file.hpp"

#include <algorithm>

#include <varitune/error.hpp>

namespace varitune::host {
namespace {

bool is_dynamic_shared(const elf::Symbol& symbol) {
  return symbol.st_shndx == SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_TLS &&
         symbol.name != "_TLS_MODULE_BASE_";  // the linker's, where TLS goes by descriptors
}

}  // namespace

ObjectFile::ObjectFile(std::string bytes)
    : bytes_(std::move(bytes)), references_(sections_.size()) {
  for (const elf::Section& section : sections_) {
    for (std::size_t at = 0; section.header.sh_type == SHT_RELA && at < section.header.sh_size;
         at += sizeof(Elf64_Rela)) {
      const auto relocation = elf::read<Elf64_Rela>(section.bytes(bytes_), at);
      references_.at(section.header.sh_info).push_back(ELF64_R_SYM(relocation.r_info));
    }
  }
}

std::vector<std::string> ObjectFile::dynamic_shared_names() const {
  std::vector<std::string> names;
  for (const elf::Symbol& symbol : symbols_) {
    if (is_dynamic_shared(symbol)) names.emplace_back(symbol.name);
  }
  return names;
}

bool ObjectFile::needs_cxx_library() const {
  return std::ranges::any_of(symbols_, [&](const elf::Symbol& symbol) {
    return symbol.st_shndx == SHN_UNDEF && !is_dynamic_shared(symbol) &&
           (symbol.name.starts_with("_Z") || symbol.name.starts_with("__cxa"));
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
  const auto root = std::ranges::find(symbols_, entry, &elf::Symbol::name);
  if (root == symbols_.end()) throw Error("the compiled code lacks its kernel");
  const std::vector<bool> reached = reachable(root->st_shndx);

  varitune_host::KernelFacts facts{};
  for (std::size_t i = 0; i < sections_.size(); ++i) {
    if (!reached[i]) continue;
    if ((sections_[i].header.sh_flags & SHF_TLS) != 0 &&
        sections_[i].header.sh_type == SHT_NOBITS) {
      facts.static_shared_bytes += sections_[i].header.sh_size;
      facts.uses_shared = 1;
    }
    for (const std::size_t used : references_[i]) {
      if (is_dynamic_shared(symbols_[used])) facts.uses_shared = 1;
    }
  }
  const int no_op_bytes = elf::read<Elf64_Ehdr>(bytes_, 0).e_machine == EM_X86_64 ? 1 : 4;
  // A function starts its section, unless __launch_bounds__ put no-ops in front of it.
  for (const elf::Symbol& symbol : symbols_) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx < reached.size() &&
        reached[symbol.st_shndx] && symbol.st_value != 0) {
      facts.launch_bound = symbol.st_value / no_op_bytes;
    }
  }
  return facts;
}

}  // namespace varitune::host
