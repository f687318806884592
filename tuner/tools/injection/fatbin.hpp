// The code in what a program loads: a fatbin with several parts, or one cubin, or PTX.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace varitune::injection {

struct FatbinHeader {
  static constexpr std::uint32_t expected_magic = 0xBA55ED50;
  std::uint32_t magic;
  std::uint16_t version, header_bytes;
  std::uint64_t bytes;
};

/// It points into the image.
struct Code {
  enum class Packing { none, lz4, zstd };

  bool is_ptx = false;
  int arch = 0;  // 0 where it stands alone
  std::string_view packed;
  Packing packing = Packing::none;
  std::uint64_t unpacked_bytes = 0;

  /// Throws Error where it is damaged, or the library that unpacks it is missing.
  std::string unpack() const;
};

/// Throws Error where the image is cut short.
std::vector<Code> list_code(std::string_view image);

}  // namespace varitune::injection
