#pragma once

#include "core/store/winners.hpp"
#include "core/variant/instance.hpp"

namespace varitune {

/// How to use a finalist: by hand, with its macros, launches and needs, and through the library.
std::string describe_usage(const Instance& instance, const Finalist& finalist);

}  // namespace varitune
