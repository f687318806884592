// Reads from a cubin what the driver reports of it.
#pragma once

#include <elf.h>

#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace varitune::fake {

struct Cubin {
  std::map<std::string, std::vector<std::size_t>> parameter_sizes;  // by kernel
  std::map<std::string, std::size_t> variable_sizes;

  explicit Cubin(const char* image) {
    const auto header = read<Elf64_Ehdr>(image);
    const auto section = [&](std::size_t index) {
      return read<Elf64_Shdr>(image + header.e_shoff + index * header.e_shentsize);
    };
    for (std::size_t index = 0; index < header.e_shnum; ++index) {
      const Elf64_Shdr found = section(index);
      const std::string name = image + section(header.e_shstrndx).sh_offset + found.sh_name;
      const std::string_view content(image + found.sh_offset, found.sh_size);
      constexpr std::string_view prefix = ".nv.info.";
      if (name.starts_with(prefix))
        read_attributes(content, parameter_sizes[name.substr(prefix.size())]);
      if (found.sh_type == SHT_SYMTAB)
        read_symbols(content, image + section(found.sh_link).sh_offset);
    }
  }

 private:
  template <typename T>
  static T read(const char* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
  }

  /// Each attribute is a format, a kind and two bytes, which for one format give a payload's size.
  static void read_attributes(std::string_view list, std::vector<std::size_t>& sizes) {
    constexpr char with_payload = 0x04;
    constexpr char parameter_info = 0x17;
    while (!list.empty()) {
      if (list[1] == parameter_info) {
        const auto ordinal = read<std::uint16_t>(&list[8]);
        if (sizes.size() <= ordinal) sizes.resize(ordinal + 1);
        sizes[ordinal] = read<std::uint32_t>(&list[12]) >> 18;
      }
      list.remove_prefix(4 + (list[0] == with_payload ? read<std::uint16_t>(&list[2]) : 0));
    }
  }

  void read_symbols(std::string_view table, const char* names) {
    for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Sym)) {
      const auto symbol = read<Elf64_Sym>(&table[at]);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
        variable_sizes[names + symbol.st_name] = symbol.st_size;
    }
  }
};

}  // namespace varitune::fake
