#include "launch/ptx/analysis/warps.hpp"

#include "core/support/text.hpp"
#include "launch/ptx/analysis/dependence.hpp"

namespace varitune::ptx {
namespace {

/// What the lowest five bits of a value are known to be.
enum class LowBits { unknown, zero, lane };

/// Finds the values in which the lanes of a warp differ. An index such as `tid.x` differs only in
/// its lowest five bits, so `tid.x / 32` and `tid.x < 64` do not differ at all.
class LaneAnalysis {
 public:
  static constexpr Marks in_low_bits = 1, anyhow = 2;

  LaneAnalysis(const Flow& flow, Extent block)
      : flow_(flow), block_(block), low_(flow.readers.size()) {
    for (const Statement& statement : flow.function.body) {
      if (!statement.operands.empty() && flow.definition(statement.operands[0]) == &statement)
        low_[statement.operands[0].id] = low_bits_from(statement);
    }
  }

  Marks marks_from(std::size_t at, const Dependence& known) const {
    const Statement& statement = flow_.function.body[at];
    const Effect effect = flow_.effects[at];
    if (is_own_to_thread(statement)) return anyhow;
    if (effect == Effect::barrier) return 0;
    if (effect == Effect::warp) return is_broadcast(statement) ? 0 : anyhow;
    Marks marks = known.of_inputs(at);
    Statement::each_leaf(statement, [&](const Operand& leaf) {
      if (leaf.kind == Operand::special) marks |= marks_of_special(leaf.text);
    });
    if (effect == Effect::compute && low_bits_of(statement.operands[0]) == LowBits::lane)
      return marks;
    if (effect == Effect::compute && drops_low_bits(statement)) return marks & anyhow;
    return marks != 0 ? anyhow : 0;
  }

 private:
  Marks marks_of_special(std::string_view name) const {
    const bool whole_rows = block_.x % 32 == 0;
    if (name == "%laneid" || (name == "%tid.x" && whole_rows)) return in_low_bits;
    if (name == "%tid.y") return whole_rows || block_.y == 1 ? 0 : anyhow;
    if (name == "%tid.z") return block_.x * block_.y % 32 == 0 || block_.z == 1 ? 0 : anyhow;
    return name == "%tid.x" || name.starts_with("%lanemask") ? anyhow : 0;
  }

  LowBits low_bits_of(const Operand& operand) const {
    if (operand.offset != 0) return LowBits::unknown;
    if (operand.kind == Operand::special)
      return marks_of_special(operand.text) == in_low_bits ? LowBits::lane : LowBits::unknown;
    if (operand.kind == Operand::reg) return low_[operand.id];
    return flow_.constant(operand).value_or(1) % 32 == 0 ? LowBits::zero : LowBits::unknown;
  }

  LowBits low_bits_from(const Statement& statement) const {
    if (!is_integer_arithmetic(statement)) return LowBits::unknown;
    const std::string_view name = statement.name();
    const std::size_t inputs = statement.operands.size() - 1;
    const auto input = [&](std::size_t i) { return low_bits_of(statement.operands[i]); };
    const auto sum = [](LowBits a, LowBits b) {
      return a == LowBits::zero ? b : b == LowBits::zero ? a : LowBits::unknown;
    };
    if (inputs == 1 && is_among(name, "mov cvt")) return input(1);
    if (inputs < 2) return LowBits::unknown;
    const LowBits product =
        input(1) == LowBits::zero || input(2) == LowBits::zero ? LowBits::zero : LowBits::unknown;
    if (name == "add" || name == "or") return sum(input(1), input(2));
    if (name == "mul") return product;
    if (name == "mad" && inputs == 3) return sum(product, input(3));
    if (name == "shl" && flow_.constant(statement.operands[2]) >= 5) return LowBits::zero;
    return LowBits::unknown;
  }

  bool drops_low_bits(const Statement& statement) const {
    const std::vector<Operand>& operands = statement.operands;
    if (operands.size() != 3 || low_bits_of(operands[1]) != LowBits::lane ||
        statement.type().starts_with(".f"))
      return false;
    const auto value = flow_.constant(operands[2]);
    const bool multiple = low_bits_of(operands[2]) == LowBits::zero;
    const std::string_view name = statement.name();
    if (name == "shr") return value >= 5;
    if (name == "and") return multiple;
    if (name == "div") return multiple && statement.type().starts_with(".u");
    if (name != "setp") return false;
    if (statement.has(".lt") || statement.has(".ge")) return multiple;
    return (statement.has(".gt") || statement.has(".le")) && value && (*value & 31) == 31;
  }

  /// Whether a warp operation gives all 32 lanes the same result.
  bool is_broadcast(const Statement& statement) const {
    const std::vector<Operand>& operands = statement.operands;
    if (static_cast<std::uint32_t>(flow_.constant(operands.back()).value_or(0)) != ~0U)
      return false;
    if (statement.name() == "shfl")
      return statement.has(".idx") && operands.size() == 5 && flow_.constant(operands[2]) &&
             flow_.constant(operands[3]) == 31;
    return is_among(statement.name(), "vote redux");
  }

  const Flow& flow_;
  Extent block_;
  std::vector<LowBits> low_;
};

}  // namespace

bool is_own_to_thread(const Statement& statement) {
  const Effect effect = effect_of(statement);
  return statement.sequenced || effect == Effect::atomic ||
         (effect == Effect::load && (is_ordered(statement) || space_of(statement) == Space::local ||
                                     space_of(statement) == Space::generic));
}

std::vector<bool> find_warp_statements(const Function& function) {
  std::vector<Effect> effects;
  bool fences = false;
  for (const Statement& statement : function.body) {
    fences |= effects.emplace_back(effect_of(statement)) == Effect::fence;
  }
  // Volatile global memory beside a fence is how blocks hand over results, and is no such code.
  const auto is_handed_over = [&](std::size_t at) {
    const Statement& statement = function.body[at];
    return is_access(effects[at]) && statement.has(".volatile") &&
           space_of(statement) != Space::local && (!fences || space_of(statement) != Space::global);
  };
  bool loads = false, stores = false;
  for (std::size_t at = 0; at < effects.size(); ++at) {
    if (is_handed_over(at)) (effects[at] == Effect::load ? loads : stores) = true;
  }
  std::vector<bool> found(effects.size());
  for (std::size_t at = 0; at < effects.size(); ++at) {
    found[at] = effects[at] == Effect::warp || (loads && stores && is_handed_over(at));
  }
  return found;
}

bool depends_on_warps(const Function& function) {
  return reads_special(function, "%lane") ||
         std::ranges::any_of(find_warp_statements(function), std::identity());
}

std::vector<bool> find_lane_branches(const Flow& flow, Extent block) {
  const LaneAnalysis lanes(flow, block);
  const Dependence differs(flow, true, [&](std::size_t at, const Dependence& known) {
    return lanes.marks_from(at, known);
  });
  std::vector<bool> found(flow.blocks.size());
  for (int index = 0; index < flow.exit(); ++index) found[index] = differs.of_branch(index) != 0;
  return found;
}

bool reads_special(const Function& function, std::string_view prefix) {
  bool found = false;
  for (const Statement& statement : function.body) {
    Statement::each_leaf(statement, [&](const Operand& leaf) {
      found |= leaf.kind == Operand::special && leaf.text.starts_with(prefix);
    });
  }
  return found;
}

}  // namespace varitune::ptx
