// Launch bounds, in place of the author's. They name the exact block, so ptxas keeps to the
// registers that it can have, and the driver refuses a launch with any other.
#include <fmt/format.h>

#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {

void set_bounds(Function& entry, Extent real_block, std::uint32_t resident_blocks) {
  const std::uint64_t threads = std::uint64_t{real_block.x} * real_block.y * real_block.z;
  if (resident_blocks > 32 || threads * resident_blocks > 2048)
    throw Declined(
        fmt::format("no multiprocessor holds {} blocks of {} threads", resident_blocks, threads));
  std::erase_if(entry.attributes, [](const std::string& attribute) {
    return attribute.starts_with(".maxn") || attribute.starts_with(".reqntid") ||
           attribute.starts_with(".minnctapersm");
  });
  entry.attributes.push_back(
      fmt::format(".reqntid {}, {}, {}", real_block.x, real_block.y, real_block.z));
  if (resident_blocks > 0)
    entry.attributes.push_back(fmt::format(".minnctapersm {}", resident_blocks));
}

}  // namespace varitune::ptx
