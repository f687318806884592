#include "launch/ptx/analysis/low_bits.hpp"

#include <bit>

#include "core/support/text.hpp"

namespace varitune::ptx {
namespace {

LowestBits lowest(int known, std::uint64_t value) {
  known = std::clamp(known, 0, LowestBits::most);
  return {known, value & ((std::uint64_t{1} << known) - 1)};
}

int zeros_of(LowestBits bits) { return std::min(bits.known, std::countr_zero(bits.value)); }

LowestBits sum_of(LowestBits a, LowestBits b) {
  return lowest(std::min(a.known, b.known), a.value + b.value);
}

LowestBits product_of(LowestBits a, LowestBits b) {
  return lowest(std::min(a.known + zeros_of(b), b.known + zeros_of(a)), a.value * b.value);
}

LowestBits either_of(LowestBits a, LowestBits b) {
  return lowest(std::min({a.known, b.known, std::countr_zero(a.value ^ b.value)}), a.value);
}

}  // namespace

KnownLowBits::KnownLowBits(const Flow& flow,
                           const std::function<std::optional<LowestBits>(const Statement&)>& given)
    : registers_(flow.readers.size()) {
  const auto is_seen = [&](RegisterId id) { return registers_[id].has_value(); };
  const auto settle = [&] {
    for (bool changed = true; std::exchange(changed, false);) {
      for (std::size_t at = 0; at < flow.writes.size(); ++at) {
        const Statement& statement = flow.function.body[at];
        if (flow.writes[at].empty() || !std::ranges::all_of(flow.reads[at], is_seen)) continue;
        const LowestBits bits = flow.writes[at].size() == 1
                                    ? given(statement).value_or(result_of(statement))
                                    : LowestBits{};
        for (const RegisterId id : flow.writes[at]) {
          const LowestBits both = either_of(registers_[id].value_or(bits), bits);
          changed |= std::exchange(registers_[id], both) != both;
        }
      }
    }
  };
  settle();
  // What waits for a register that is never set has to have its say too.
  for (std::optional<LowestBits>& bits : registers_) bits = bits.value_or(LowestBits{});
  settle();
}

LowestBits KnownLowBits::of(const Operand& operand) const {
  if (operand.kind == Operand::reg && operand.text.empty())
    return sum_of(*registers_[operand.id], lowest(LowestBits::most, operand.offset));
  const auto number =
      operand.kind == Operand::immediate ? parse_integer(operand.text) : std::nullopt;
  return number ? lowest(LowestBits::most, *number) : LowestBits{};
}

LowestBits KnownLowBits::result_of(const Statement& statement) const {
  const std::vector<Operand>& in = statement.operands;
  const std::string_view name = statement.name();
  if (in.size() < 2) return {};
  const LowestBits a = of(in[1]);
  if (name == "cvta" && statement.has(".global")) return a;
  if (!is_integer_arithmetic(statement)) return {};
  if (is_among(name, "mov cvt")) return a;
  if (in.size() < 3) return {};
  const LowestBits b = of(in[2]);
  if (name == "add") return sum_of(a, b);
  if (name == "sub") return sum_of(a, {b.known, 0 - b.value});
  if (name == "mul") return product_of(a, b);
  if (name == "mad") return sum_of(product_of(a, b), of(in.back()));
  if (is_among(name, "selp min max")) return either_of(a, b);
  const int both = std::min(a.known, b.known);
  if (name == "and") return lowest(std::max({both, zeros_of(a), zeros_of(b)}), a.value & b.value);
  if (name == "or") return lowest(both, a.value | b.value);
  if (in[2].kind != Operand::immediate || b.known == 0) return {};
  const auto by = parse_integer(in[2].text).value_or(-1);
  if (by < 0 || by > 31) return {};
  if (name == "shl") return lowest(a.known + static_cast<int>(by), a.value << by);
  return name == "shr" ? lowest(a.known - static_cast<int>(by), a.value >> by) : LowestBits{};
}

}  // namespace varitune::ptx
