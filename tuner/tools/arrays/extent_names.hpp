// Which of a call's sizes an array's extents are, where the caller has not said.
#pragma once

#include "tools/arrays/strided_view.hpp"

namespace varitune {

/// Names an array's extents by the sizes that equal them, or that equal a run of them multiplied.
/// It works from the last of both, where a tie is most often right. It is only a guess: a size
/// at which it is wrong fails the check, and is then tuned by itself.
std::vector<std::string> named_extents(const std::string& array, const Shape& shape,
                                       Problem& sizes);

/// Whether names that were guessed for an earlier call suit this shape too. Those of them that
/// stand for no size get their values.
bool take_extents(const std::vector<std::string>& names, const Shape& shape, Problem& sizes);

/// The same for a view. An array of one row suits it, although nothing shows its stride.
bool take_view(const StridedView& view, const Array& array, bool is_written, Problem& sizes);

}  // namespace varitune
