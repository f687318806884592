// Turns a configuration's automatic parameters into what the compiler and the launch need.
#pragma once

#include "core/space/automatic.hpp"
#include "core/variant/variant.hpp"

namespace varitune {

ptx::Extent as_extent(const Dim3& extents);

/// Whether the space lists a scalar as `varying`. "view" stands for "view.pitch" too.
bool is_varying(const Space& space, const std::string& name);

/// Why no rewrite can be applied to a step, or nothing.
std::optional<std::string> why_not_rewritable(const Variant& variant, const Step& step);
/// Whether a step is passed one buffer twice, so that its pointers cannot be taken to be separate.
bool passes_a_buffer_twice(const Variant& variant, const Step& step);

/// Throws InputError where a step cannot have its rewrites.
void apply_rewrites(Variant& variant, const Space& space, const Configuration& configuration);

/// Extents that are past every device's limit stand for what CUDA cannot launch.
std::pair<Dim3, Dim3> rewritten_extents(const Dim3& grid, const Dim3& block,
                                        const ptx::Geometry& geometry);

}  // namespace varitune
