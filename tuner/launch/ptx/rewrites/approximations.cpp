// The GPU's approximations, such as `rcp.approx`, are not correctly rounded. ptxas works them out
// more exactly where it knows the operand, which the other rewrites may let it.
#include <fmt/format.h>

#include "core/support/text.hpp"
#include "launch/ptx/analysis/dependence.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

constexpr Marks may_become_known = 1, stays_unknown = 2;

/// Scalars and dimensions may become constants, and so may the counter of a loop that is unrolled.
Dependence find_sources(const Flow& flow) {
  return {flow, false, [&flow](std::size_t at, const Dependence& known) -> Marks {
            const Statement& statement = flow.function.body[at];
            if (loaded_field(flow.function, statement) || statement.has(".local"))
              return may_become_known | known.of_inputs(at);
            Marks marks = flow.effects[at] == Effect::compute ? known.of_inputs(at) : stays_unknown;
            Statement::each_leaf(statement, [&](const Operand& leaf) {
              if (leaf.kind == Operand::special)
                marks |= leaf.text == "%ctaid.x" ? stays_unknown : may_become_known;
              if (leaf.kind == Operand::reg && flow.writers[leaf.id].size() > 1)
                marks |= may_become_known;
            });
            return marks;
          }};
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
  const Flow flow(entry);
  const Dependence sources = find_sources(flow);
  Code code(entry);
  for (Statement& statement : entry.body) {
    if ((statement.has(".approx") || statement.has(".full")) && statement.operands.size() > 1 &&
        sources.of(statement.operands.back()) == may_become_known) {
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
