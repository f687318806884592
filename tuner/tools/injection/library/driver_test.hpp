// Whether the driver takes a launch as the callback leaves it.
#pragma once

#include "tools/injection/library/launch_call.hpp"

namespace varitune::injection {

/// Makes a launch like `original` into a graph that never runs, has the callback change it, and
/// reads the node back. `replaced` has so many arguments.
bool driver_obeys(const LaunchCall& original, const LaunchCall& replaced, std::size_t arguments);

/// For the callback: on the thread of that test, what a launch is to become. Elsewhere null.
const LaunchCall* tested_launch();

}  // namespace varitune::injection
