#include "launch/ptx/analysis/instructions.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/support/text.hpp"

namespace varitune::ptx {
namespace {

const std::unordered_map<std::string_view, Effect>& effects() {
  static const auto table = [] {
    std::unordered_map<std::string_view, Effect> all;
    const auto add = [&](Effect effect, std::string_view names) {
      for (const std::string_view name : split(names, ' ')) all[name] = effect;
    };
    add(Effect::compute,
        "abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos createpolicy cvt cvta div "
        "dp2a dp4a ex2 fma fns isspacep lg2 lop3 mad mad24 madc max min mov mul mul24 neg not or "
        "popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin slct sqrt sub subc szext tanh "
        "testp xor vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmax vmax2 vmax4 "
        "vmin vmin2 vmin4 vset vset2 vset4 vshl vshr vsub vsub2 vsub4");
    add(Effect::load, "ld ldu");
    add(Effect::store, "st");
    add(Effect::atomic, "atom red");
    add(Effect::texture, "tex tld4 txq");
    add(Effect::fence, "fence membar");
    add(Effect::notice, "brkpt nanosleep prefetch prefetchu trap");
    add(Effect::barrier, "bar barrier");
    add(Effect::warp, "ldmatrix match mma movmatrix redux shfl vote");
    add(Effect::branch, "bra");
    add(Effect::exit, "exit ret");
    add(Effect::call, "call");
    return all;
  }();
  return table;
}

}  // namespace

Effect effect_of(const Statement& statement) {
  if (statement.kind != Statement::instruction) return Effect::none;
  const auto found = effects().find(statement.name());
  if (found == effects().end()) return Effect::unknown;
  const Effect effect = found->second;
  const std::size_t operands = statement.operands.size();
  if (effect == Effect::compute) return operands > 0 ? effect : Effect::unknown;
  // With these modifiers an operation reaches beyond the block, or goes on after the instruction.
  for (const char* modifier : {".async", ".bulk", ".proxy", ".mmio", ".cluster", "::cluster"}) {
    if (statement.has(modifier)) return Effect::unknown;
  }
  if (is_access(effect) && (operands < 2 || address_of(statement) == nullptr))
    return Effect::unknown;
  if (effect == Effect::warp && (!statement.has(".sync") || operands < 2)) return Effect::unknown;
  if (effect == Effect::texture && operands < 2) return Effect::unknown;
  if (effect == Effect::barrier && statement.has(".warp")) return Effect::warp;
  if (effect == Effect::barrier && operands < (statement.has(".red") ? 3U : 1U))
    return Effect::unknown;
  return effect;
}

bool has_result(const Statement& statement, Effect effect) {
  switch (effect) {
    case Effect::compute:
    case Effect::load:
    case Effect::texture: return true;
    case Effect::atomic: return statement.name() == "atom";
    case Effect::barrier: return statement.has(".red");
    case Effect::warp: return !statement.has(".warp");
    default: return false;
  }
}

Space space_of(const Statement& access) {
  if (access.has(".global")) return Space::global;
  if (access.has(".shared")) return Space::shared;
  if (access.has(".local")) return Space::local;
  if (access.has(".const")) return Space::constant;
  return access.has(".param") ? Space::parameter : Space::generic;
}

const Operand* address_of(const Statement& access) {
  const auto found = std::ranges::find(access.operands, Operand::address, &Operand::kind);
  return found == access.operands.end() ? nullptr : found->parts.data();
}

std::size_t access_bytes(const Statement& access) {
  const std::size_t count = access.has(".v2")   ? 2
                            : access.has(".v4") ? 4
                            : access.has(".v8") ? 8
                                                : 1;
  return count * type_bytes(access.type());
}

bool has_no_modifier_but(const Statement& access, std::string_view others) {
  return std::ranges::all_of(split(access.text, '.'), [&](std::string_view part) {
    return is_among(part, "ld st v2 v4") || is_among(part, others) ||
           part == access.type().substr(1);
  });
}

bool is_ordered(const Statement& access) {
  return std::ranges::any_of(std::array{".volatile", ".relaxed", ".acquire", ".release", ".cv"},
                             [&](const char* modifier) { return access.has(modifier); });
}

bool is_integer_arithmetic(const Statement& statement) {
  const std::string_view name = statement.name();
  if (name.empty() || statement.guard) return false;
  return std::ranges::all_of(
      split(std::string_view(statement.text).substr(name.size()), '.'), [](std::string_view part) {
        return part.empty() || is_among(part, "lo wide b32 u32 s32 b64 u64 s64");
      });
}

}  // namespace varitune::ptx
