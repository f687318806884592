#include "tools/formats/recorded/recorded.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>

#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune::recorded {

std::string gunzip(std::string_view bytes, const std::string& file, std::size_t most) {
  constexpr int gzip_format = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_format) != Z_OK) throw Error("zlib could not start");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, inflateEnd);
  std::string text;
  std::array<char, 1 << 16> block;
  while (true) {
    const auto offered = static_cast<uInt>(std::min<std::size_t>(bytes.size(), UINT_MAX));
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw InputError(fmt::format("{}: cannot unpack it: {}; gunzip may recover a part", file,
                                   stream.msg != nullptr ? stream.msg : "it is cut short"));
    }
    bytes.remove_prefix(offered - stream.avail_in);
    text.append(block.data(), block.size() - stream.avail_out);
    if (text.size() > most) {
      throw InputError(
          fmt::format("{}: it unpacks to more than the limit of {}", file, format_bytes(most)));
    }
    if (status == Z_OK) continue;
    if (bytes.find_first_not_of('\0') == bytes.npos) return text;
    inflateReset(&stream);  // files that were joined with `cat` follow one another
  }
}

}  // namespace varitune::recorded
