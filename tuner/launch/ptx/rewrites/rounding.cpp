// Pins how products are rounded, so that the other rewrites keep the output's bits.
//
// ptxas may fuse a `mul` and an `add` that name no rounding. It does so where every use of the
// product is an addition, and of two products it fuses the left one. Those additions have to be in
// the same block, unless a factor is a constant or a parameter. Sharing an instruction, folding a
// constant or unrolling a loop would change those facts. So this makes the choice that ptxas would
// make for the author's code, and writes it down as `fma.rn` or `mul.rn`.
#include <map>
#include <unordered_map>

#include "core/support/text.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

bool is_unrounded(const Statement& statement) {
  return statement.operands.size() == 3 && statement.operands[0].kind == Operand::reg &&
         is_among(statement.type(), ".f32 .f64 .f16 .f16x2 .bf16 .bf16x2 .f32x2") &&
         !statement.has(".rn") && !statement.has(".rz") && !statement.has(".rm") &&
         !statement.has(".rp");
}

/// ptxas turns these into a call or a branch before it fuses, which ends the block.
bool splits_block(const Statement& statement) {
  if (!is_among(statement.name(), "div rem sqrt rcp")) return false;
  return statement.type().starts_with(".f") ? !statement.has(".approx") && !statement.has(".full")
                                            : type_bytes(statement.type()) == 8;
}

class RoundingPlan {
 public:
  explicit RoundingPlan(const Flow& flow) : flow_(flow), body_(flow.function.body) {
    for (int block = 0; block < flow.exit(); ++block) follow_products(block);
    choose();
  }

  enum class Fate { fused, rounded, left_to_ptxas };
  struct Product {
    Fate fate = Fate::fused;
    int sums = 0;
    bool split_off = false;  // its block has ended since
  };
  struct Term {
    std::size_t product;
    bool negative = false;
  };
  struct Sum {
    std::optional<Term> left, right;
  };
  // Both by the statement's index.
  std::map<std::size_t, Product> products;
  std::map<std::size_t, Sum> sums;

 private:
  void settle(std::size_t product, Fate fate) {
    if (products[product].fate == Fate::fused) products[product].fate = fate;
  }

  bool takes_no_register(const Operand& factor) const {
    const Statement* source = flow_.definition(factor);
    if (source == nullptr) return factor.kind != Operand::reg;
    if (source->name() == "mov") return source->operands[1].kind != Operand::reg;
    return source->name() == "ld" && (source->has(".param") || source->has(".const")) &&
           address_of(*source)->kind == Operand::symbol;
  }

  /// Whether a register holds a product that ptxas carries into other blocks.
  bool lasts(RegisterId id) const {
    const Statement* product = flow_.definition(reg(id));
    return product != nullptr && product->name() == "mul" && is_unrounded(*product) &&
           (takes_no_register(product->operands[1]) || takes_no_register(product->operands[2])) &&
           std::ranges::all_of(flow_.readers[id],
                               [&](std::size_t at) { return at > flow_.writers[id][0]; });
  }

  std::optional<Term> held_in(const Operand& operand) const {
    const auto found = operand.kind == Operand::reg ? held_.find(operand.id) : held_.end();
    return found == held_.end() ? std::nullopt : std::optional(found->second);
  }

  void note_sum(std::size_t at) {
    const Statement& statement = body_[at];
    const Sum sum{held_in(statement.operands[1]), held_in(statement.operands[2])};
    if (sum.left || sum.right) sums[at] = sum;
    for (const auto& term : {sum.left, sum.right}) {
      if (!term) continue;
      const Statement& product = body_[term->product];
      ++products[term->product].sums;
      if (products[term->product].split_off ||
          (sum.left && sum.right && sum.left->product == sum.right->product))
        settle(term->product, Fate::rounded);
      if (statement.guard || product.guard || product.name() != "mul" || product.has(".sat") ||
          product.type() != statement.type() || product.has(".ftz") != statement.has(".ftz") ||
          !is_among(product.type(), ".f32 .f64"))
        unusual_.push_back(term->product);
    }
  }

  void follow_products(int block) {
    std::erase_if(held_, [&](const auto& each) { return !lasts(each.first); });
    for (std::size_t at = flow_.blocks[block].first; at < flow_.blocks[block].end; ++at) {
      const Statement& statement = body_[at];
      const std::string_view name = statement.name();
      std::optional<Term> result;
      if ((name == "add" || name == "sub") && is_unrounded(statement)) {
        note_sum(at);
      } else if ((name == "mov" || (name == "neg" && statement.type().starts_with(".f"))) &&
                 !statement.guard && statement.operands.size() == 2 &&
                 statement.operands[0].kind == Operand::reg && held_in(statement.operands[1])) {
        result = held_in(statement.operands[1]);
        result->negative ^= name == "neg";
      } else {
        for (const RegisterId id : flow_.reads[at]) {
          if (const auto term = held_in(reg(id))) settle(term->product, Fate::rounded);
        }
      }
      if (splits_block(statement) || name == "call") {
        for (const auto& [id, term] : held_) products[term.product].split_off |= !lasts(id);
      }
      // An approximate division ends in a multiplication.
      if ((name == "mul" || name == "div") && is_unrounded(statement)) {
        products[at] = {};
        result = Term{at};
      }
      for (const RegisterId id : flow_.writes[at]) {
        const auto old = held_in(reg(id));
        if (old && statement.guard) settle(old->product, Fate::rounded);
        held_.erase(id);
        if (result) held_[id] = *result;
      }
    }
    for (const auto& [id, term] : held_) {
      if (flow_.is_live_out(block, id) && !lasts(id)) settle(term.product, Fate::rounded);
    }
  }

  void choose() {
    for (const std::size_t product : unusual_) settle(product, Fate::left_to_ptxas);
    // Two products that meet in a sum compete. The winner is known where neither has other uses.
    for (bool changed = true; changed;) {
      changed = false;
      for (const auto& [at, sum] : sums) {
        if (!sum.left || !sum.right) continue;
        Product &left = products[sum.left->product], &right = products[sum.right->product];
        if (left.fate == Fate::rounded || right.fate == Fate::rounded) continue;
        if (left.fate == Fate::left_to_ptxas && right.fate == Fate::left_to_ptxas) continue;
        changed = true;
        if (left.fate == right.fate && left.sums == 1 && right.sums == 1) {
          right.fate = Fate::rounded;
        } else {
          left.fate = right.fate = Fate::left_to_ptxas;
        }
      }
    }
  }

  const Flow& flow_;
  const std::vector<Statement>& body_;
  std::unordered_map<RegisterId, Term> held_;
  std::vector<std::size_t> unusual_;
};

}  // namespace

void approximate(Function& entry) {
  for (Statement& statement : entry.body) {
    if (is_among(statement.name(), "div rcp sqrt") && statement.type() == ".f32" &&
        statement.has(".rn"))
      statement.text.replace(statement.text.find(".rn"), 3,
                             statement.name() == "div" ? ".full" : ".approx");
  }
}

bool pin_rounding(Function& entry) {
  using Fate = RoundingPlan::Fate;
  const Flow flow(entry);
  RoundingPlan plan(flow);
  std::map<std::size_t, std::pair<Operand, Operand>> factors;
  bool certain = true;
  Code code(entry);
  for (std::size_t at = 0; at < entry.body.size(); ++at) {
    Statement& statement = entry.body[at];
    std::vector<Operand>& operands = statement.operands;
    const std::string type(statement.type());
    const auto apply = [&](const char* name, const Operand& value) {
      return code.compute(type.c_str(), name + type, {value});
    };
    if (const auto product = plan.products.find(at); product != plan.products.end()) {
      const Fate fate = product->second.sums == 0 ? Fate::rounded : product->second.fate;
      certain &= fate != Fate::left_to_ptxas;
      // The factors are copied, since their registers may change before the sum.
      if (fate == Fate::fused) factors[at] = {apply("mov", operands[1]), apply("mov", operands[2])};
      if (fate == Fate::rounded && statement.name() == "mul") statement.text.insert(3, ".rn");
    } else if (const auto sum = plan.sums.find(at); sum != plan.sums.end()) {
      const bool on_left = sum->second.left && factors.contains(sum->second.left->product);
      const auto& term = on_left ? sum->second.left : sum->second.right;
      if (term && factors.contains(term->product)) {
        const bool subtracts = statement.name() == "sub";
        auto [a, b] = factors[term->product];
        Operand addend = operands[on_left ? 2 : 1];
        if (term->negative != (subtracts && !on_left)) a = apply("neg", a);
        if (subtracts && on_left) addend = apply("neg", addend);
        statement.text.replace(0, 3, "fma.rn");
        operands = {operands[0], a, b, addend};
      }
    }
    code.add(std::move(statement));
  }
  entry.body = std::move(code.statements);
  return certain;
}

}  // namespace varitune::ptx
