#pragma once

#include "core/support/files.hpp"

namespace varitune::injection {

/// Whether the audit library can be put into this program without changing how it runs.
///
/// With any audit library, glibc leaves a program's libraries only as much room for thread-local
/// data as it leaves those that are opened later, so one with jemalloc or ThreadSanitizer would not
/// start. Hence a program is hookable if it links CUDA or has kernels, and its other libraries are
/// the languages' runtimes. CUDA's libraries are built for `dlopen`, so they fit.
bool is_hookable(const Path& program);

}  // namespace varitune::injection
