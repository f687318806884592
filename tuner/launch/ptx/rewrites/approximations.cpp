// The GPU's approximations, such as `rcp.approx`, are not correctly rounded. ptxas works them out
// more exactly where it knows the operand, which the other rewrites may let it.
#include <fmt/format.h>

#include <span>

#include "core/support/text.hpp"
#include "launch/ptx/analysis/dependence.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

// A value that has both is one that only a rewrite could make known.
constexpr Marks may_be_known = 1, needs_a_rewrite = 2;

/// Scalars and dimensions may become constants. Loops may be unrolled, branches be decided, and
/// local arrays go to registers.
Marks marks_of_result(const Flow& flow, std::size_t at, const Dependence& known) {
  const Statement& statement = flow.function.body[at];
  if (loaded_field(flow.function, statement) || statement.has(".local"))
    return may_be_known | needs_a_rewrite;
  if (flow.effects[at] != Effect::compute || statement.operands.empty()) return 0;
  Marks marks = known.of_inputs(at) & needs_a_rewrite;
  for (const RegisterId id : flow.writes[at])
    marks |= flow.writers[id].size() > 1 ? needs_a_rewrite : 0;
  int unknown = 0;
  bool is_last_unknown = false;
  for (const Operand& input : std::span(statement.operands).subspan(1)) {
    Operand::each_leaf(input, [&](const Operand& leaf) {
      if (leaf.kind == Operand::special) marks |= needs_a_rewrite;
      is_last_unknown = leaf.kind == Operand::reg ? (known.of(leaf) & may_be_known) == 0
                                                  : leaf.text == "%ctaid.x";
      unknown += is_last_unknown ? 1 : 0;
    });
  }
  const bool may_choose_known = statement.name() == "selp" && unknown == 1 && !is_last_unknown;
  return unknown == 0 || may_choose_known ? marks | may_be_known : marks;
}

}  // namespace

void approximate(Function& entry) {
  for (Statement& statement : entry.body) {
    if (is_among(statement.name(), "div rcp sqrt") && statement.type() == ".f32" &&
        statement.has(".rn"))
      statement.text.replace(statement.text.find(".rn"), 3,
                             statement.name() == "div" ? ".full" : ".approx");
  }
}

void keep_approximations_on_the_gpu(Function& entry) {
  const auto is_approximation = [](const Statement& statement) {
    return (statement.has(".approx") || statement.has(".full")) && statement.operands.size() > 1;
  };
  if (std::ranges::none_of(entry.body, is_approximation)) return;
  const Flow flow(entry);
  const Dependence sources(flow, false, std::bind_front(marks_of_result, std::cref(flow)));
  Code code(entry);
  for (Statement& statement : entry.body) {
    if (is_approximation(statement) &&
        sources.of(statement.operands.back()) == (may_be_known | needs_a_rewrite)) {
      const Operand count = code.compute(".b32", "mov.u32", {special("%nsmid")});
      const Operand always = code.compute(".pred", "setp.ne.u32", {count, number(0)});
      const std::string type = fmt::format(".b{}", 8 * type_bytes(statement.type()));
      Operand& operand = statement.operands.back();
      operand = code.compute(type.c_str(), "selp" + type, {operand, number(0), always});
    }
    code.add(std::move(statement));
  }
  entry.body = std::move(code.statements);
}

}  // namespace varitune::ptx
