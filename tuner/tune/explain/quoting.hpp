#pragma once

#include <varitune/explanation.hpp>

#include "core/variant/instance.hpp"

namespace varitune {

/// Gives each blamed line its text. A cause that lies in the launch gets the space file's line.
void quote_lines(Explanation& explanation, const Instance& instance);

}  // namespace varitune
