// Pins how products are rounded, so that the other rewrites keep the output's bits.
//
// ptxas may fuse a `mul` and an `add` that name no rounding. It does so where every use of the
// product is an addition. Those additions have to be in the same block, unless a factor is a
// constant or a parameter. Sharing an instruction, folding a constant or unrolling a loop would
// change those facts. So this makes the choice that ptxas would make for the author's code, and
// writes it down as `fma.rn`, or as `mul.rn` and `add.rn`. The rules were read off the output of
// ptxas 12.4 and 13, for sm_80 to sm_120.
#include <array>
#include <climits>
#include <map>
#include <set>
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

/// Approximate quotients end in a multiplication too.
bool is_product(const Statement& statement) {
  if (statement.text == "rcp.approx.f32") return statement.operands.size() == 2;
  return is_among(statement.name(), "mul div") && is_unrounded(statement);
}

bool are_alike(const Statement& one, const Statement& other) {
  return one.type() == other.type() && one.has(".ftz") == other.has(".ftz");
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

  struct Product {
    bool is_rounded = false;  // something needs it so, and no further sum takes it whole
    bool is_fused = false;    // into any sum
    int sums = 0;
    bool split_off = false;  // its block has ended since
  };
  struct Term {
    std::size_t product;
    bool negative = false;
  };
  struct Sum {
    std::array<std::optional<Term>, 2> terms;
    std::optional<std::size_t> fused;  // which of them
  };
  // Both by the statement's index.
  std::map<std::size_t, Product> products;
  std::map<std::size_t, Sum> sums;

 private:
  void round(const Term& term) { products[term.product].is_rounded = true; }

  bool takes_no_register(const Operand& factor) const {
    const Statement* source = flow_.definition(factor);
    if (source == nullptr) return factor.kind != Operand::reg;
    if (source->name() == "mov") return source->operands.back().kind == Operand::immediate;
    const Operand* address = source->name() == "ld" ? address_of(*source) : nullptr;
    return loaded_field(flow_.function, *source) ||
           (address != nullptr && address->kind == Operand::symbol && source->has(".const"));
  }

  bool has_constant_factor(const Statement& product) const {
    if (product.name() == "rcp") return false;
    const Operand &first = product.operands[1], &second = product.operands[2];
    if (product.name() == "mul") return takes_no_register(first) || takes_no_register(second);
    return second.kind == Operand::immediate ||
           (product.text == "div.approx.ftz.f32" && takes_no_register(first));
  }

  /// The blocks that start with the value that a register has at the end of `from`. Nothing where
  /// another value may reach any of them, or where one of them comes earlier.
  std::optional<std::set<int>> reached_alone(int from, RegisterId id) const {
    std::set<int> reached, passing{from};
    for (std::vector<int> open{from}; !open.empty();) {
      const int block = open.back();
      open.pop_back();
      for (const int next : flow_.blocks[block].successors) {
        if (!flow_.blocks[next].is_live_in(id) || !reached.insert(next).second) continue;
        if (next <= from) return std::nullopt;
        const auto is_in_next = [&](std::size_t at) { return flow_.block_of[at] == next; };
        if (std::ranges::any_of(flow_.writers[id], is_in_next)) continue;
        passing.insert(next);
        open.push_back(next);
      }
    }
    for (const int block : reached) {
      for (const int before : flow_.blocks[block].predecessors) {
        if (!passing.contains(before)) return std::nullopt;
      }
    }
    return reached;
  }

  /// ptxas carries a product into other blocks only if it has a constant factor.
  void pass_on(int block) {
    for (const auto& [id, term] : held_) {
      const auto is_here = [&](std::size_t at) { return flow_.block_of[at] == block; };
      if (!flow_.is_live_out(block, id) || std::ranges::none_of(flow_.writers[id], is_here))
        continue;
      const auto reached =
          has_constant_factor(body_[term.product]) ? reached_alone(block, id) : std::nullopt;
      if (!reached) round(term);
      for (const int later : reached.value_or(std::set<int>{})) held_at_start_[later][id] = term;
    }
  }

  std::optional<Term> held_in(const Operand& operand) const {
    const auto found = operand.kind == Operand::reg ? held_.find(operand.id) : held_.end();
    return found == held_.end() ? std::nullopt : std::optional(found->second);
  }

  /// Whether it copies or negates a product, and does no more to it.
  bool passes_product_on(const Statement& statement) const {
    if (statement.guard || statement.operands.size() != 2 ||
        statement.operands[0].kind != Operand::reg)
      return false;
    const std::optional<Term> term = held_in(statement.operands[1]);
    return term && (statement.name() == "mov" ||
                    (statement.name() == "neg" && are_alike(body_[term->product], statement)));
  }

  void note_sum(std::size_t at) {
    const Statement& statement = body_[at];
    const auto left = held_in(statement.operands[1]), right = held_in(statement.operands[2]);
    sums[at] = {{left, right}};
    for (const auto& term : {left, right}) {
      if (!term) continue;
      const Statement& product = body_[term->product];
      ++products[term->product].sums;
      if (products[term->product].split_off || (left && right && left->product == right->product) ||
          product.guard || product.has(".sat") || !are_alike(product, statement))
        round(*term);
    }
  }

  void follow_products(int block) {
    held_ = std::move(held_at_start_[block]);
    for (std::size_t at = flow_.blocks[block].first; at < flow_.blocks[block].end; ++at) {
      const Statement& statement = body_[at];
      const std::string_view name = statement.name();
      std::optional<Term> result;
      if ((name == "add" || name == "sub") && is_unrounded(statement)) {
        note_sum(at);
      } else if (passes_product_on(statement)) {
        result = held_in(statement.operands[1]);
        result->negative ^= name == "neg";
      } else {
        for (const RegisterId id : flow_.reads[at]) {
          if (const auto term = held_in(reg(id))) round(*term);
        }
      }
      if (splits_block(statement) || name == "call") {
        for (const auto& [id, term] : held_)
          products[term.product].split_off |= !has_constant_factor(body_[term.product]);
      }
      if (is_product(statement)) {
        products[at] = {};
        result = Term{at};
      }
      for (const RegisterId id : flow_.writes[at]) {
        const auto old = held_in(reg(id));
        if (old && statement.guard) round(*old);
        held_.erase(id);
        if (result) held_[id] = *result;
      }
    }
    pass_on(block);
  }

  /// Products with one use go first. Of two in a sum, that with fewer uses wins, or else the left.
  void choose() {
    for (const int most_uses : {1, INT_MAX}) {
      for (auto& [at, sum] : sums) {
        const auto uses = [&terms = sum.terms, this](std::size_t side) {
          const Product* product = terms[side] ? &products[terms[side]->product] : nullptr;
          return product != nullptr && !product->is_rounded ? product->sums : INT64_MAX;
        };
        const std::size_t side = uses(1) < uses(0) ? 1 : 0;
        if (sum.fused || uses(side) > most_uses) continue;
        sum.fused = side;
        products[sum.terms[side]->product].is_fused = true;
        if (const auto& other = sum.terms[1 - side]) round(*other);
      }
    }
  }

  const Flow& flow_;
  const std::vector<Statement>& body_;
  using Held = std::unordered_map<RegisterId, Term>;
  Held held_;
  std::map<int, Held> held_at_start_;  // by block
};

/// ptxas scales a divisor at either end of the range, and the dividend with it, and then multiplies
/// by the reciprocal.
std::pair<Operand, Operand> factors_of_quotient(const Statement& quotient, Code& code) {
  const auto real = [](const char* bits) { return Operand{.text = bits}; };
  const Operand one = real("0f3F800000"), &divisor = quotient.operands.back();
  const Operand size = code.compute(".f32", "abs.f32", {divisor});
  Operand scale = one;
  const auto scale_where = [&](const char* test, const char* limit, const char* by) {
    scale = code.compute(".f32", "selp.f32",
                         {real(by), scale, code.compute(".pred", test, {size, real(limit)})});
  };
  const bool divides = quotient.name() == "div", flushes = quotient.has(".ftz");
  if (!flushes) scale_where("setp.lt.f32", "0f00800000", "0f4B800000");
  if (!divides || quotient.has(".full")) scale_where("setp.gt.f32", "0f7E800000", "0f3E800000");
  const auto scaled = [&](const Operand& value) {
    if (scale.kind != Operand::reg) return code.compute(".f32", "mov.f32", {value});
    return code.compute(".f32", flushes ? "mul.rn.ftz.f32" : "mul.rn.f32", {value, scale});
  };
  return {divides ? scaled(quotient.operands[1]) : scale,
          code.compute(".f32", "rcp.approx.ftz.f32", {scaled(divisor)})};
}

/// The type of a register that holds an instruction's result. Halves have none of their own.
const char* register_type(const Statement& statement) {
  if (statement.type() == ".f32") return ".f32";
  if (statement.type() == ".f64") return ".f64";
  const std::size_t bytes = type_bytes(statement.type());
  return bytes == 2 ? ".b16" : bytes == 4 ? ".b32" : ".b64";
}

/// Copies, since their registers may change before the sum.
std::pair<Operand, Operand> factors_of(const Statement& product, Code& code) {
  if (product.name() != "mul") return factors_of_quotient(product, code);
  const char* type = register_type(product);
  return {code.compute(type, std::string("mov") + type, {product.operands[1]}),
          code.compute(type, std::string("mov") + type, {product.operands[2]})};
}

}  // namespace

void pin_rounding(Function& entry) {
  const Flow flow(entry);
  const RoundingPlan plan(flow);
  std::map<std::size_t, std::pair<Operand, Operand>> factors;
  Code code(entry);
  for (std::size_t at = 0; at < entry.body.size(); ++at) {
    Statement& statement = entry.body[at];
    if (const auto product = plan.products.find(at); product != plan.products.end()) {
      if (product->second.is_fused) factors[at] = factors_of(statement, code);
      if (statement.name() == "mul") statement.text.insert(3, ".rn");
    } else if (const auto sum = plan.sums.find(at); sum != plan.sums.end() && sum->second.fused) {
      const auto negative = [&](const Operand& value) {
        if (statement.type() == ".f32x2")  // it has no `neg`
          return code.compute(".b64", "xor.b64", {value, {.text = "0x8000000080000000"}});
        return code.compute(register_type(statement), "neg" + std::string(statement.type()),
                            {value});
      };
      const bool on_left = sum->second.fused == 0U, subtracts = statement.name() == "sub";
      const RoundingPlan::Term& term = *sum->second.terms[on_left ? 0 : 1];
      auto [a, b] = factors.at(term.product);
      Operand addend = statement.operands[on_left ? 2 : 1];
      if (term.negative != (subtracts && !on_left)) a = negative(a);
      if (subtracts && on_left) addend = negative(addend);
      statement.text.replace(0, 3, "fma.rn");
      statement.operands = {statement.operands[0], a, b, addend};
    } else if (sum != plan.sums.end()) {
      statement.text.insert(3, ".rn");
    }
    code.add(std::move(statement));
  }
  entry.body = std::move(code.statements);
}

}  // namespace varitune::ptx
