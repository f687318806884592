// A cubin is an ELF file. Its section `.nv.info.<kernel>` is a list of attributes, each a format
// byte, a tag byte and 16 bits: the value itself, or in the sized format the length of what
// follows.
#include "launch/compile/cubin.hpp"

#include <algorithm>
#include <map>
#include <string>
#include "launch/compile/elf.hpp"

namespace varitune {
namespace {

using elf::read;
using elf::slice;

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

/// The architecture, which moved within the header's flags in version 8 of the format.
int arch_of(std::string_view image) {
  const auto header = read<Elf64_Ehdr>(image, 0);
  return static_cast<int>(header.e_flags >> (header.e_ident[EI_ABIVERSION] < 8 ? 0 : 8) & 0xFF);
}

class CubinFunction final : public Function {
 public:
  CubinFunction(std::string_view attributes, std::uint64_t static_shared_bytes)
      : usage_{.static_shared_bytes = static_shared_bytes,
               .max_threads = DeviceInfo().max_threads_per_block} {
    for (std::size_t at = 0; at < attributes.size();) {
      const auto attribute = read<Attribute>(attributes, at);
      at += sizeof attribute;
      if (attribute.format != sized_format) continue;
      take(attribute.tag, slice(attributes, at, attribute.size));
      at += attribute.size;
    }
  }

  std::vector<std::size_t> parameter_sizes() const override { return sizes_; }
  Usage usage() const override { return usage_; }
  int blocks_per_sm(std::uint64_t, std::uint64_t) const override { return 0; }

 private:
  void take(std::uint8_t tag, std::string_view value) {
    if (tag == parameter || tag == large_parameter) {
      const auto found = read<Parameter>(value, 0);
      if (found.ordinal >= sizes_.size()) sizes_.resize(found.ordinal + 1);
      sizes_[found.ordinal] = tag == parameter ? found.packed >> 18 : found.packed & 0xFFFF;
    } else if (tag == max_threads) {
      usage_.max_threads = read<int>(value, 0) * read<int>(value, 4) * read<int>(value, 8);
    }
  }

  std::vector<std::size_t> sizes_;
  Usage usage_;
};

class Cubin final : public Module {
 public:
  explicit Cubin(Binary binary) : binary_(std::move(binary)), arch_(arch_of(binary_.image)) {
    elf::read_sections(binary_.image);  // refuses a damaged file
  }

  const Function& function(const std::string& entry) override {
    const std::string& name = binary_.lowered.at(entry);
    const auto attributes = elf::find_section(binary_.image, ".nv.info." + name);
    if (!attributes) throw InputError("'" + entry + "' is not a kernel");
    const auto shared = elf::find_section(binary_.image, ".nv.shared." + name);
    std::uint64_t bytes = shared ? shared->header.sh_size : 0;
    // From sm_90 on, the section starts with the bytes that the driver keeps for itself.
    constexpr std::uint64_t reserved = 1024;
    if (arch_ >= 90 && bytes >= reserved) bytes -= reserved;
    return functions_.try_emplace(entry, attributes->bytes(binary_.image), bytes).first->second;
  }

  Symbol symbol(const std::string& name) override {
    for (const elf::Symbol& each : elf::symbols(binary_.image)) {
      if (each.name == binary_.lowered.at(name)) return {0, each.st_size};
    }
    throw LaunchError("the cubin has no symbol " + name);
  }

 private:
  Binary binary_;
  int arch_;
  std::map<std::string, CubinFunction> functions_;
};

}  // namespace

std::unique_ptr<Module> read_cubin(const Binary& binary) { return std::make_unique<Cubin>(binary); }

}  // namespace varitune
