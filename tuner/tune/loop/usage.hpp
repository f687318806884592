#pragma once

#include "core/variant/instance.hpp"

namespace varitune {

/// How to use a configuration: by hand, with its macros and launches, and through the library.
std::string describe_usage(const Instance& instance, const Configuration& configuration);

}  // namespace varitune
