// What each instruction does, as far as the rewrites have to know.
#pragma once

#include "launch/ptx/syntax/module.hpp"

namespace varitune::ptx {

enum class Effect {
  none,     // the statement is no instruction
  compute,  // its results follow from its operands alone
  load,
  store,
  atomic,
  texture,  // a read of a texture
  fence,
  notice,   // no result, and doing it once serves all copies of a thread: a prefetch, a trap
  barrier,  // for the whole block
  warp,     // works across the lanes of a warp
  branch,
  exit,
  call,
  unknown,
};

Effect effect_of(const Statement& statement);
/// Whether the first operand is written, not read.
bool has_result(const Statement& statement, Effect effect);

enum class Space { generic, global, shared, local, constant, parameter };
Space space_of(const Statement& access);
inline bool may_be_global(Space space) { return space == Space::generic || space == Space::global; }
inline bool is_access(Effect effect) {
  return effect == Effect::load || effect == Effect::store || effect == Effect::atomic;
}

/// The register or symbol in an access's address, with its offset. Null where there is none.
const Operand* address_of(const Statement& access);
std::size_t access_bytes(const Statement& access);
/// Whether a load or a store has no modifier but its type, its width and those in `others`.
bool has_no_modifier_but(const Statement& access, std::string_view others);
/// Whether an access is volatile or has a memory order, as those between running threads are.
bool is_ordered(const Statement& access);
/// Whether it is arithmetic on plain integers of 32 or 64 bits, which wraps round.
bool is_integer_arithmetic(const Statement& statement);

}  // namespace varitune::ptx
