// Compiling a program that has rewrites or a fence, or that is PTX already: to PTX, through
// launch/ptx, and on to a cubin. NVRTC does the last two steps, so they need nothing that a plain
// program does not.
#pragma once

#include <span>

#include "launch/compile/compiler.hpp"
#include "launch/ptx/ptx.hpp"

namespace varitune {

/// Any other program goes straight to `plain`.
std::unique_ptr<Compiler> with_rewriting(std::unique_ptr<Compiler> plain, int arch);

/// The program without its rewrites. The binary's image is its PTX, which all its rewritten forms
/// share through the cache.
Compilation compile_to_ptx(Compiler& compiler, const Program& program, CompileMode mode);

/// With NVRTC to compile wrappers.
ptx::Target rewriting_target(int arch);

/// The cubin of some PTX, with those of a program's options that concern ptxas.
Compilation assemble_ptx(std::string_view text, int arch,
                         std::span<const std::string> options = {});

}  // namespace varitune
