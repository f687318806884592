#include "launch/ptx/analysis/strides.hpp"

#include <cmath>

#include "core/support/text.hpp"

namespace varitune::ptx {
namespace {

/// By how much each register grows from one thread to the next, in one pass down the function.
class Strides {
 public:
  Strides(const Flow& flow, std::string_view index)
      : flow_(flow), index_(index), strides_(flow.readers.size()) {}

  double of(const Operand& operand) const {
    if (operand.kind == Operand::special) return operand.text == index_ ? 1 : 0;
    return operand.kind == Operand::reg ? strides_[operand.id] : 0;
  }

  void step(std::size_t at) {
    if (flow_.writes[at].empty()) return;
    const double stride = std::clamp(result(at), -unknown_stride, unknown_stride);
    for (const RegisterId id : flow_.writes[at]) strides_[id] = stride;
  }

 private:
  double product(const Operand& a, const Operand& b) const {
    const auto factor = [&](const Operand& operand) {
      const auto value = flow_.constant(operand);
      return value ? static_cast<double>(*value) : unknown_stride;
    };
    return std::abs(of(a)) >= std::abs(of(b)) ? of(a) * factor(b) : of(b) * factor(a);
  }

  double result(std::size_t at) const {
    const Statement& statement = flow_.function.body[at];
    const std::vector<Operand>& in = statement.operands;
    const std::string_view name = statement.name();
    if (in.size() == 2 && is_among(name, "mov cvt cvta")) return of(in[1]);
    if (in.size() >= 3) {
      if (name == "add" || name == "or") return of(in[1]) + of(in[2]);
      if (name == "sub") return of(in[1]) - of(in[2]);
      if (name == "mul") return product(in[1], in[2]);
      if (name == "mad") return product(in[1], in[2]) + of(in.back());
      if (name == "shl")
        return std::ldexp(of(in[1]), static_cast<int>(flow_.constant(in[2]).value_or(32) & 63));
      // A quotient seldom changes between neighbours, while a remainder or a clamp follows them.
      if (name == "div" || name == "shr") return std::abs(of(in[1])) > 4 ? of(in[1]) : 0;
      if (is_among(name, "rem and min max selp"))
        return std::abs(of(in[1])) >= std::abs(of(in[2])) ? of(in[1]) : of(in[2]);
    }
    const auto varies = [&](RegisterId id) { return strides_[id] != 0; };
    return std::ranges::any_of(flow_.reads[at], varies) ? unknown_stride : 0;
  }

  const Flow& flow_;
  std::string_view index_;
  std::vector<double> strides_;
};

}  // namespace

std::vector<double> estimate_strides(const Flow& flow, std::string_view index) {
  Strides strides(flow, index);
  std::vector<double> all(flow.effects.size());
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (is_access(flow.effects[at]))
      all[at] = std::abs(strides.of(*address_of(flow.function.body[at])));
    strides.step(at);
  }
  return all;
}

AxisUse estimate_axis_use(const Flow& flow, const Origins& origins, std::string_view index) {
  const std::vector<double> strides = estimate_strides(flow, index);
  AxisUse use;
  for (std::size_t at = 0; at < flow.effects.size(); ++at) {
    if (origins.of(at) != 0) {
      const Statement& access = flow.function.body[at];
      const double stride = strides[at];
      const bool near = stride <= static_cast<double>(access_bytes(access));
      double& share = stride == 0 ? use.same : near ? use.contiguous : use.scattered;
      share += std::pow(8, std::min(flow.blocks[flow.block_of[at]].loop_depth, 4));
    }
  }
  const double total = std::max(use.contiguous + use.scattered + use.same, 1.0);
  return {use.contiguous / total, use.scattered / total, use.same / total};
}

}  // namespace varitune::ptx
