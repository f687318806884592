#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace varitune {

/// A 128-bit hash of a sequence of byte strings, the same on every machine. It is not
/// cryptographic. Stored files hold these hashes, so the function must never change.
class Hash {
 public:
  /// Each call adds one field: ("ab", "c") and ("a", "bc") hash differently.
  Hash& add(std::string_view bytes);
  Hash& add(std::uint64_t number);

  /// 32 hexadecimal digits.
  std::string hex() const;

 private:
  void absorb(std::uint64_t first, std::uint64_t second);

  std::uint64_t low_ = 0x243F6A8885A308D3;
  std::uint64_t high_ = 0x13198A2E03707344;
};

}  // namespace varitune
