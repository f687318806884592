#pragma once

#include "core/support/files.hpp"

namespace varitune::injection {

/// Whether the audit library can be put into this program without changing how it runs.
///
/// With any audit library, glibc leaves little room for the thread-local data of a program's
/// libraries, so one with jemalloc or ThreadSanitizer would not start. Hence only a program that
/// nvcc built, and that links nothing but the languages' runtimes, is hookable. Those are also the
/// ones that may be too brief for CUPTI's start.
bool is_hookable(const Path& program);

}  // namespace varitune::injection
