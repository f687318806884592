// The PTX of the very code that a program's kernel ran.
#pragma once

#include <functional>
#include <optional>

#include "launch/ptx/ptx.hpp"

namespace varitune::speedup {

struct KernelPtx : ptx::Isolated {
  ptx::Facts facts;
};

/// Compiles the kernel's source to a module of PTX. Nothing where no source is found.
using SourcePtx = std::function<std::optional<std::string>()>;

/// `image` is what the program loaded. PTX for another architecture than the cubin that ran, or
/// from the source, counts only where it assembles to the same instructions. Throws Error with the
/// reason where there is none, or where it cannot be rewritten.
KernelPtx find_ptx(std::string_view image, const std::string& symbol, int arch,
                   const SourcePtx& from_source);

}  // namespace varitune::speedup
