// T1, the tuning-problem format of Kernel Tuner and KTT, turned into a space file.
#pragma once

#include <functional>
#include <string>

#include "core/space/space.hpp"

namespace varitune::t1 {

bool is_t1(const Json& document);

/// Messages give `file` and the T1 key concerned, also those that come of using the space later.
Space convert(const Json& document, const std::string& file, const Path& folder,
              const std::function<void(const std::string&)>& warn);

}  // namespace varitune::t1
