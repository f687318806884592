// The source of a PyTorch extension, which has its kernels beside the code that binds them.
#pragma once

#include "core/variant/bundle.hpp"

namespace varitune {

/// As make_bundle. Where the sources include PyTorch's host interface and the kernel uses nothing
/// of it, those includes and the code that needs them are blanked, so that a variant compiles in
/// milliseconds and not in a minute. An empty `kernel` stands for every one.
Bundle make_bundle_without_bindings(Space space, const std::string& kernel);

}  // namespace varitune
