#pragma once

namespace varitune::ptx::rig {

/// Times a fixed recipe of variants on a few typical kernels, and prints the best of each. False
/// where one leaves other bits than its original, or a kernel gains less than its bar.
bool time_recipe(bool print_all);

}  // namespace varitune::ptx::rig
