// Making a caller's arrays fit another problem.
#pragma once

#include "core/variant/instance.hpp"

namespace varitune {

/// Cuts or extends an array along each axis. Throws Error where it has no form at that size.
std::shared_ptr<const Bytes> resized(const std::shared_ptr<const Bytes>& content,
                                     const arg::Buffer& buffer, const arg::Buffer& wanted);

/// An index past its array would fault in every variant, at the cost of a worker each. So where
/// arrays shrink, whole numbers move closer together. They keep their order, and stay distinct if
/// they are, since kernels rely on both. Negative ones stay, as they often mark a gap.
std::shared_ptr<const Bytes> with_indices_in_bounds(std::shared_ptr<const Bytes> content,
                                                    ElementType type,
                                                    const std::vector<Argument>& own,
                                                    const std::vector<Argument>& wanted);

}  // namespace varitune
