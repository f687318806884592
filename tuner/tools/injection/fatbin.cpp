#include "tools/injection/fatbin.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include "launch/compile/elf.hpp"

namespace varitune::injection {
namespace {

struct PartHeader {
  static constexpr std::uint16_t ptx = 1, cubin = 2;
  static constexpr std::uint64_t lz4_flag = 0x2000, zstd_flag = 0x8000;

  std::uint16_t kind, version;
  std::uint32_t header_bytes;
  std::uint64_t bytes;
  std::uint32_t packed_bytes, options_offset, code_version, arch, name_offset, name_bytes;
  std::uint64_t flags, reserved, unpacked_bytes;
};

/// Every Linux has both libraries, and most lack their headers.
template <typename Function>
Function* unpacker(const char* library, const char* name) {
  void* opened = dlopen(library, RTLD_LAZY);
  void* found = opened != nullptr ? dlsym(opened, name) : nullptr;
  if (found == nullptr)
    throw Error(fmt::format("its code is compressed, and {} was not found", library));
  return reinterpret_cast<Function*>(found);
}

}  // namespace

std::string Code::unpack() const {
  constexpr std::uint64_t most_bytes = 1 << 30;
  if (std::max<std::uint64_t>(unpacked_bytes, packed.size()) > most_bytes)
    throw Error("its code is larger than the limit of 1 GiB");
  std::string bytes =
      packing == Packing::none ? std::string(packed) : std::string(unpacked_bytes, '\0');
  std::size_t got = bytes.size();
  if (packing == Packing::lz4) {
    got = unpacker<int(const char*, char*, int, int)>("liblz4.so.1", "LZ4_decompress_safe")(
        packed.data(), bytes.data(), static_cast<int>(packed.size()),
        static_cast<int>(bytes.size()));
  } else if (packing == Packing::zstd) {
    got = unpacker<std::size_t(void*, std::size_t, const void*, std::size_t)>(
        "libzstd.so.1", "ZSTD_decompress")(bytes.data(), bytes.size(), packed.data(),
                                           packed.size());
  }
  if (got != bytes.size()) throw Error("its compressed code is damaged");
  if (is_ptx) bytes.erase(std::min(bytes.find('\0'), bytes.size()));
  return bytes;
}

std::vector<Code> list_code(std::string_view image) {
  if (image.size() < sizeof(FatbinHeader)) return {};
  const auto header = elf::read<FatbinHeader>(image, 0);
  if (header.magic != FatbinHeader::expected_magic) return {{!image.starts_with(ELFMAG), 0, image}};
  std::vector<Code> all;
  for (std::string_view rest = elf::slice(image, header.header_bytes, header.bytes);
       !rest.empty();) {
    const auto part = elf::read<PartHeader>(rest, 0);
    const std::string_view bytes =
        elf::slice(rest, std::max<std::size_t>(part.header_bytes, sizeof part), part.bytes);
    rest.remove_prefix(bytes.data() + bytes.size() - rest.data());
    if (part.kind != PartHeader::ptx && part.kind != PartHeader::cubin) continue;
    Code& code =
        all.emplace_back(Code{part.kind == PartHeader::ptx, static_cast<int>(part.arch), bytes});
    if ((part.flags & (PartHeader::lz4_flag | PartHeader::zstd_flag)) == 0) continue;
    code.packing =
        (part.flags & PartHeader::zstd_flag) != 0 ? Code::Packing::zstd : Code::Packing::lz4;
    code.packed = elf::slice(bytes, 0, part.packed_bytes);
    code.unpacked_bytes = part.unpacked_bytes;
  }
  return all;
}

}  // namespace varitune::injection
