#pragma once

#include <string_view>

#include "space/space.hpp"

namespace varitune {

/// What `--space` takes: a path, a bundled space or a T1 file. Throws InputError.
Space load_space(std::string_view word);

}  // namespace varitune
