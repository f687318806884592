// One kernel of a module, in the plain form that the analyses and rewrites work on.
#pragma once

#include "launch/ptx/analysis/flow.hpp"
#include "launch/ptx/ptx.hpp"

namespace varitune::ptx {

/// Each function here has one exit, a label and a `ret` that end it. Its only jumps are `bra`,
/// no barrier or warp operation has a guard, and the only scopes left are those of calls.
struct Kernel {
  Module module;
  Function entry;
  std::vector<Function> callees;  // all that it reaches. They are copies, for analysis alone.
  std::string obstacle;           // why no rewrite can be proved right, if there is a reason

  std::vector<const Function*> functions() const;
};

/// Throws InputError where the module has no such entry.
Kernel prepare_kernel(Module module, std::string_view entry);

/// The module with the kernel as it now is, and without the kernels that are neither `kept` nor
/// named by any code.
std::string write_kernel(Kernel kernel, const std::vector<std::string>& kept = {});

/// The carry flag is one hidden register, so all from its writer to its reader is a sequence. That
/// includes what a rewrite has put between them.
void sequence_carries(std::vector<Statement>& body);

/// The bytes of its own parameters that a statement of the entry loads, if it does so.
std::optional<Field> loaded_field(const Function& entry, const Statement& statement);

Facts facts_of(const Kernel& kernel);

/// "line 12 of the PTX", or "the added code" for a statement that a rewrite made.
std::string place_of(const Statement& statement);

}  // namespace varitune::ptx
