// A cubin is an ELF file. Its section `.nv.info.<kernel>` is a list of attributes, each a format
// byte, a tag byte and 16 bits: the value itself, or in the sized format the length of what
// follows.
#include "compile/cubin.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string>

#include <varitune/error.hpp>

namespace varitune {
namespace {

constexpr std::uint8_t sized_format = 0x04;

enum Tag : std::uint8_t { max_threads = 0x05, parameter = 0x17, large_parameter = 0x45 };

struct Attribute {
  std::uint8_t format, tag;
  std::uint16_t size;
};

struct Parameter {
  std::uint32_t index;
  std::uint16_t ordinal, offset;
  std::uint32_t packed;  // the size is its top 14 bits, or of a large parameter its low 16
};

std::string_view slice(std::string_view bytes, std::uint64_t at, std::uint64_t size) {
  if (at > bytes.size() || size > bytes.size() - at) throw Error("the cubin is cut short");
  return bytes.substr(at, size);
}

template <typename T>
T read(std::string_view bytes, std::uint64_t at) {
  T value;
  std::memcpy(&value, slice(bytes, at, sizeof value).data(), sizeof value);
  return value;
}

std::map<std::string, Elf64_Shdr> read_sections(std::string_view image) {
  if (!image.starts_with(ELFMAG)) throw Error("the cubin is not an ELF file");
  const auto header = read<Elf64_Ehdr>(image, 0);
  const auto section = [&](std::uint64_t i) {
    return read<Elf64_Shdr>(image, header.e_shoff + i * sizeof(Elf64_Shdr));
  };
  const Elf64_Shdr table = section(header.e_shstrndx);
  const std::string_view names = slice(image, table.sh_offset, table.sh_size);
  std::map<std::string, Elf64_Shdr> sections;
  for (std::uint64_t i = 0; i < header.e_shnum; ++i) {
    const std::uint32_t start = section(i).sh_name;
    sections.emplace(slice(names, start, names.find('\0', start) - start), section(i));
  }
  return sections;
}

void read_attribute(KernelInfo& info, std::uint8_t tag, std::string_view value) {
  if (tag == parameter || tag == large_parameter) {
    const auto found = read<Parameter>(value, 0);
    if (found.ordinal >= info.parameter_sizes.size())
      info.parameter_sizes.resize(found.ordinal + 1);
    info.parameter_sizes[found.ordinal] =
        tag == parameter ? found.packed >> 18 : found.packed & 0xFFFF;
  } else if (tag == max_threads) {
    info.most_threads = std::uint64_t{read<std::uint32_t>(value, 0)} *
                        read<std::uint32_t>(value, 4) * read<std::uint32_t>(value, 8);
  }
}

}  // namespace

std::optional<KernelInfo> read_kernel_info(std::string_view image, std::string_view lowered_name) {
  const auto sections = read_sections(image);
  const std::string name(lowered_name);
  const auto found = sections.find(".nv.info." + name);
  if (found == sections.end()) return std::nullopt;

  KernelInfo info;
  const std::string_view list = slice(image, found->second.sh_offset, found->second.sh_size);
  for (std::size_t at = 0; at < list.size();) {
    const auto attribute = read<Attribute>(list, at);
    at += sizeof attribute;
    if (attribute.format != sized_format) continue;
    read_attribute(info, attribute.tag, slice(list, at, attribute.size));
    at += attribute.size;
  }
  if (const auto shared = sections.find(".nv.shared." + name); shared != sections.end()) {
    // From sm_90 on, the section starts with the bytes that the driver keeps for itself.
    constexpr std::uint64_t reserved = 1024;
    const bool holds_reserved =
        sections.contains(".nv.shared.reserved.0") && shared->second.sh_size >= reserved;
    info.static_shared_bytes = shared->second.sh_size - (holds_reserved ? reserved : 0);
  }
  return info;
}

std::optional<std::string> check_cubin(const Variant& variant, const Binary& binary,
                                       const DeviceInfo& device) {
  for (const Step& step : variant.steps) {
    if (!step.clear.empty()) continue;
    const std::string& entry = variant.program.entries[step.entry];
    const auto kernel = read_kernel_info(binary.image, binary.lowered.at(entry));
    if (!kernel) throw InputError(fmt::format("{}: '{}' is not a kernel", variant.file, entry));
    check_signature(variant, step, kernel->parameter_sizes);
    if (volume(step.grid(1)) == 0) continue;
    if (kernel->most_threads && volume(step.block) > *kernel->most_threads) {
      return fmt::format("{}: a block of {} threads is past its __launch_bounds__ of {}", entry,
                         volume(step.block), *kernel->most_threads);
    }
    if (kernel->static_shared_bytes + step.shared_bytes > device.max_shared_bytes) {
      return fmt::format(
          "{}: {} static and {} dynamic bytes of shared memory are past the device's limit of {}",
          entry, kernel->static_shared_bytes, step.shared_bytes, device.max_shared_bytes);
    }
  }
  return std::nullopt;
}

}  // namespace varitune
