#include "core/support/hash.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/support/random.hpp"

namespace varitune {

static_assert(std::endian::native == std::endian::little);

// Two Feistel rounds: a permutation of the 128-bit state, so no earlier input is forgotten.
void Hash::absorb(std::uint64_t first, std::uint64_t second) {
  low_ ^= first;
  high_ ^= second;
  high_ += scramble(low_ + 0x9E3779B97F4A7C15);
  low_ += scramble(high_ + 0xD1B54A32D192ED03);
}

Hash& Hash::add(std::string_view bytes) {
  absorb(bytes.size(), 1);
  for (std::size_t at = 0; at < bytes.size(); at += 16) {
    std::array<std::uint64_t, 2> block{};
    std::memcpy(block.data(), bytes.data() + at, std::min<std::size_t>(16, bytes.size() - at));
    absorb(block[0], block[1]);
  }
  return *this;
}

Hash& Hash::add(std::uint64_t number) {
  absorb(number, 2);
  return *this;
}

std::string Hash::hex() const {
  Hash last = *this;
  last.absorb(0, 3);
  return fmt::format("{:016x}{:016x}", last.high_, last.low_);
}

}  // namespace varitune
