// formats/ reads and writes other tools' files: t1/ converts their spaces, recorded/ reads their
// results, `importing` stores those, and export/ writes ours for them.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/space/space.hpp"

namespace varitune {

/// What `--space` takes: a path, a bundled space or a T1 file. Throws InputError.
/// `warn` hears of the keys of a T1 file that have no effect here, or not quite the same one.
Space load_space(std::string_view word, const std::function<void(const std::string&)>& warn = {});

}  // namespace varitune
