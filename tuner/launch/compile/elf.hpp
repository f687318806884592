// The parts of an ELF file: a cubin, or an object for `host`. Each function throws Error where the
// file is cut short.
#pragma once

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include <varitune/error.hpp>

namespace varitune::elf {

inline std::string_view slice(std::string_view bytes, std::uint64_t at, std::uint64_t size) {
  if (at > bytes.size() || size > bytes.size() - at) throw Error("the compiled code is cut short");
  return bytes.substr(at, size);
}

template <typename T>
T read(std::string_view bytes, std::uint64_t at) {
  T value;
  std::memcpy(&value, slice(bytes, at, sizeof value).data(), sizeof value);
  return value;
}

inline std::string_view name_at(std::string_view names, std::uint64_t start) {
  return slice(names, start, names.find('\0', start) - start);
}

struct Section {
  std::string_view name;
  Elf64_Shdr header;

  std::string_view bytes(std::string_view image) const {
    return slice(image, header.sh_offset, header.sh_size);
  }
};

inline std::vector<Section> read_sections(std::string_view image) {
  if (!image.starts_with(ELFMAG)) throw Error("the compiled code is not an ELF file");
  const auto header = read<Elf64_Ehdr>(image, 0);
  const auto at = [&](std::uint64_t i) {
    return Section{{}, read<Elf64_Shdr>(image, header.e_shoff + i * sizeof(Elf64_Shdr))};
  };
  const std::string_view names = at(header.e_shstrndx).bytes(image);
  std::vector<Section> all(header.e_shnum);
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = {name_at(names, at(i).header.sh_name), at(i).header};
  return all;
}

inline std::optional<Section> find_section(std::string_view image, std::string_view name) {
  for (const Section& each : read_sections(image)) {
    if (each.name == name) return each;
  }
  return std::nullopt;
}

/// A section's bytes. None where the file has no such section.
inline std::string_view section(std::string_view image, std::string_view name) {
  const auto found = find_section(image, name);
  return found ? found->bytes(image) : std::string_view();
}

struct Symbol : Elf64_Sym {
  std::string_view name;
};

inline std::vector<Symbol> symbols(std::string_view image) {
  const std::string_view table = section(image, ".symtab"), names = section(image, ".strtab");
  std::vector<Symbol> all;
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Sym)) {
    const auto symbol = read<Elf64_Sym>(table, at);
    all.push_back({symbol, name_at(names, symbol.st_name)});
  }
  return all;
}

}  // namespace varitune::elf
