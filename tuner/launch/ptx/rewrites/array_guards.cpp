// Puts a trap before each write that may leave its shared or local array. A GPU faults only far
// outside them, so nothing else shows such a write. A stray read meets poison, or is harmless.
#include "launch/ptx/analysis/named_arrays.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

/// An array without a size is the dynamic shared memory.
void trap_outside(const Variable& array, const Statement& access, const Function& entry,
                  Code& code) {
  Operand base = *address_of(access);
  const std::int64_t offset = std::exchange(base.offset, 0);
  const bool is_wide = type_bytes(entry.registers[base.id].type) == 8;
  const auto compute = [&](const char* opcode, std::vector<Operand> inputs) {
    return code.compute(".b32", opcode, std::move(inputs));
  };
  const Operand distance = compute("sub.s32", {is_wide ? compute("cvt.u32.u64", {base}) : base,
                                               compute("mov.u32", {symbol(array.name)})});
  const Operand size =
      compute("mov.u32", {array.bytes > 0 ? number(static_cast<std::int64_t>(array.bytes))
                                          : special("%dynamic_smem_size")});
  Operand is_outside =
      code.compute(".pred", "setp.ge.u32", {compute("add.s32", {distance, number(offset)}), size});
  if (access.guard) is_outside = code.compute(".pred", "and.pred", {is_outside, *access.guard});
  code.add("trap", {}, is_outside);
}

}  // namespace

bool guard_arrays(Kernel& kernel, std::string_view space) {
  Function& entry = kernel.entry;
  const Flow flow(entry);
  const NamedArrays arrays(kernel, flow, space);
  Code code(entry);
  for (std::size_t at = 0; at < entry.body.size(); ++at) {
    const Statement& statement = entry.body[at];
    const bool is_computed = is_access(flow.effects[at]) && flow.effects[at] != Effect::load &&
                             statement.has(space) && !statement.sequenced &&
                             address_of(statement)->kind == Operand::reg;
    if (const auto array = is_computed ? arrays.accessed_by(statement) : std::nullopt)
      trap_outside(arrays.declarations[*array]->variables[0], statement, entry, code);
    code.add(statement);
  }
  const bool has_guards = code.statements.size() > entry.body.size();
  entry.body = std::move(code.statements);
  return has_guards;
}

}  // namespace varitune::ptx
