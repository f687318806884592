#include "launch/embed/precompile.hpp"

namespace varitune {

std::string pack_with_cubins(const Bundle& /*bundle*/, std::span<const Path> /*winner_files*/,
                             std::span<const int> /*archs*/) {
  throw Error("PRECOMPILE takes the component `runtime`, and this Varitune has `lookup` alone");
}

}  // namespace varitune
