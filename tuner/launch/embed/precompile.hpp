#pragma once

#include "core/lookup/embedded.hpp"

namespace varitune {

/// The content of an Embedded, with the cubin of every variant that a GPU of these architectures
/// may be served. Throws Error where none compiles.
std::string pack_with_cubins(const Bundle& bundle, std::span<const Path> winner_files,
                             std::span<const int> archs);

}  // namespace varitune
