#pragma once

// The parts of a cubin, which is an ELF file. Each function throws Error where it is cut short.

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

#include <varitune/error.hpp>

namespace varitune::elf {

inline std::string_view slice(std::string_view bytes, std::uint64_t at, std::uint64_t size) {
  if (at > bytes.size() || size > bytes.size() - at) throw Error("the cubin is cut short");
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

inline std::map<std::string, Elf64_Shdr> read_sections(std::string_view image) {
  if (!image.starts_with(ELFMAG)) throw Error("the cubin is not an ELF file");
  const auto header = read<Elf64_Ehdr>(image, 0);
  const auto section = [&](std::uint64_t i) {
    return read<Elf64_Shdr>(image, header.e_shoff + i * sizeof(Elf64_Shdr));
  };
  const Elf64_Shdr table = section(header.e_shstrndx);
  const std::string_view names = slice(image, table.sh_offset, table.sh_size);
  std::map<std::string, Elf64_Shdr> sections;
  for (std::uint64_t i = 0; i < header.e_shnum; ++i) {
    sections.emplace(name_at(names, section(i).sh_name), section(i));
  }
  return sections;
}

/// A section's bytes. None where the file has no such section.
inline std::string_view section(std::string_view image, const std::string& name) {
  const auto sections = read_sections(image);
  const auto found = sections.find(name);
  if (found == sections.end()) return {};
  return slice(image, found->second.sh_offset, found->second.sh_size);
}

}  // namespace varitune::elf
