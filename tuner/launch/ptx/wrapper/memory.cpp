#include "launch/ptx/wrapper/memory.hpp"

#include <fmt/format.h>

#include <bit>

#include "core/support/text.hpp"
#include "launch/ptx/wrapper/instructions.hpp"

namespace varitune::ptx {
namespace {

/// The function's only local array, where nothing names it but a `mov` of its address.
const Variable* plain_local_array(const Function& function) {
  std::vector<const Variable*> locals;
  for (const Statement& declaration : function.declarations) {
    for (const Variable& variable : declaration.variables) {
      if (variable.space == ".local") locals.push_back(&variable);
    }
  }
  if (locals.size() != 1 || locals[0]->bytes == 0) return nullptr;
  bool is_plain = true;
  for (const Statement& statement : function.body) {
    Statement::each_leaf(statement, [&](const Operand& leaf) {
      if (leaf.kind == Operand::symbol && leaf.text == locals[0]->name)
        is_plain &= statement.text == "mov.u64" && !statement.sequenced && leaf.offset == 0;
    });
  }
  return is_plain ? locals[0] : nullptr;
}

/// Whether one thread may come to see what another has written.
bool synchronises(const Flow& flow) {
  for (std::size_t at = 0; at < flow.effects.size(); ++at) {
    const Effect effect = flow.effects[at];
    if (effect == Effect::barrier || effect == Effect::warp || effect == Effect::fence ||
        effect == Effect::atomic || effect == Effect::call ||
        (is_access(effect) && is_ordered(flow.function.body[at])))
      return true;
  }
  return false;
}

}  // namespace

WrappedMemory::WrappedMemory(const Kernel& kernel, const Flow& flow, bool separate)
    : entry_(kernel.entry),
      flow_(flow),
      origins_(kernel, flow),
      local_(plain_local_array(entry_)),
      bases_(entry_.registers.size()) {
  find_pointers(kernel, separate);
  find_registers();
}

// `__restrict__` lets the optimiser move an access past any `asm`. That is right for a buffer that
// never changes. A written one gets it only where no `asm` and no other thread can be concerned.
void WrappedMemory::find_pointers(const Kernel& kernel, bool separate) {
  Marks wrapped = 0, in_asm = 0, not_promised = origins_.stored;
  for (std::size_t at = 0; at < flow_.effects.size(); ++at) {
    const Marks marks = origins_.of(at);
    const bool has_base = std::has_single_bit(marks) && marks != Origins::elsewhere;
    (has_base && is_ordinary(at) ? wrapped : in_asm) |= marks;
    if (!entry_.body[at].has(".nc")) not_promised |= marks;
  }
  const bool is_alone = kernel.callees.empty() && !synchronises(flow_) &&
                        ((origins_.loaded | origins_.stored) & Origins::elsewhere) == 0;
  for (Marks mark = 1; mark != 0; mark <<= 1) {
    if ((wrapped & mark) == 0) continue;
    const bool is_read_only = (not_promised & mark) == 0;
    const bool is_own = separate && is_alone && (in_asm & mark) == 0;
    pointers_.push_back({origins_.fields(mark).at(0), is_read_only, is_read_only || is_own});
  }
}

void WrappedMemory::find_registers() {
  const Dependence bases(flow_, false, [&](std::size_t at, const Dependence& known) -> Marks {
    const Statement& statement = entry_.body[at];
    if (const auto base = base_taken_by(statement)) return Marks{1} << *base;
    if (statement.name() == "cvta") return statement.has(".global") ? known.of_inputs(at) : 0;
    if (!is_among(statement.name(), "mov add sub mad selp") || statement.operands.size() < 2)
      return 0;
    if (statement.name() == "sub")  // the difference of two pointers is none
      return known.of(statement.operands[1]);
    return statement.name() == "mad" ? known.of(statement.operands.back()) : known.of_inputs(at);
  });
  for (std::size_t id = 0; id < bases_.size(); ++id) {
    const Marks marks = bases.of_register(static_cast<RegisterId>(id));
    if (std::has_single_bit(marks) && type_bytes(entry_.registers[id].type) == 8)
      bases_[id] = std::countr_zero(marks);
  }
}

bool WrappedMemory::is_ordinary(std::size_t at) const {
  const Statement& access = entry_.body[at];
  const Effect effect = flow_.effects[at];
  if ((effect != Effect::load && effect != Effect::store) || access.sequenced ||
      access.operands.size() != 2 || space_of(access) == Space::generic ||
      cxx_type(access.type()).empty() || access_bytes(access) == 0 || access_bytes(access) > 16 ||
      address_of(access)->kind != Operand::reg ||
      type_bytes(entry_.registers[address_of(access)->id].type) != 8)
    return false;
  std::size_t bytes = 0;
  Operand::each_leaf(access.operands[effect == Effect::load ? 0 : 1], [&](const Operand& leaf) {
    if (effect == Effect::load ? leaf.kind == Operand::reg
                               : cxx_value(leaf, access.type()).has_value())
      bytes += type_bytes(access.type());
  });
  return bytes == access_bytes(access) && has_no_modifier_but(access, "global local nc");
}

std::optional<WrappedMemory::Base> WrappedMemory::base_of_access(std::size_t at) const {
  if (!is_ordinary(at)) return std::nullopt;
  if (entry_.body[at].has(".local")) return local_ ? std::optional(pointers_.size()) : std::nullopt;
  const Marks marks = origins_.of(at);
  if (!std::has_single_bit(marks) || marks == Origins::elsewhere) return std::nullopt;
  return std::ranges::find(pointers_, origins_.fields(marks).at(0), &Pointer::field) -
         pointers_.begin();
}

std::optional<WrappedMemory::Base> WrappedMemory::base_taken_by(const Statement& statement) const {
  if (statement.sequenced || statement.operands.size() != 2 ||
      statement.operands[0].kind != Operand::reg)
    return std::nullopt;
  if (local_ && statement.operands[1].kind == Operand::symbol &&
      statement.operands[1].text == local_->name)
    return pointers_.size();
  const auto found = std::ranges::find(pointers_, loaded_field(entry_, statement), &Pointer::field);
  return found == pointers_.end() ? std::nullopt : std::optional<Base>(found - pointers_.begin());
}

std::string WrappedMemory::name_of(Base base) const {
  return base < pointers_.size() ? fmt::format("p{}", base) : "local";
}

std::string WrappedMemory::address(Base base) const {
  return base < pointers_.size() ? "(U64)" + name_of(base) : "(U64)__cvta_generic_to_local(local)";
}

std::string WrappedMemory::distance(const Operand& operand, Base base) const {
  if (operand.kind == Operand::reg && bases_[operand.id] == base)
    return fmt::format("o{}", operand.id);
  Operand plain = operand;
  plain.offset = 0;
  return fmt::format("({} - {})", cxx_value(plain, ".u64").value(), address(base));
}

std::string WrappedMemory::declarations() const {
  std::string text;
  if (local_ != nullptr)
    text = fmt::format("  __align__({}) char local[{}];\n",
                       std::max<std::size_t>(local_->alignment, 16), local_->bytes);
  for (std::size_t id = 0; id < bases_.size(); ++id) {
    if (bases_[id]) text += fmt::format("  U64 o{} = 0;\n", id);
  }
  return text;
}

std::optional<std::string> WrappedMemory::restate(std::size_t at) const {
  const Statement& access = entry_.body[at];
  if (const auto taken = base_taken_by(access))
    return fmt::format("{} = {};", variable_name(access.operands[0].id), address(*taken));
  const std::optional<Base> base = base_of_access(at);
  if (!base) return std::nullopt;

  const bool loads = flow_.effects[at] == Effect::load;
  const std::size_t bytes = type_bytes(access.type()), count = access_bytes(access) / bytes;
  const std::string type =
      fmt::format("U{}{}", 8 * bytes, count > 1 ? fmt::format("x{}", count) : "");
  const Operand& from = *address_of(access);
  const std::string place =
      fmt::format("*({}*)({} + (S64)({} + {}ull))", type, name_of(*base), distance(from, *base),
                  static_cast<std::uint64_t>(from.offset));
  std::string lanes;
  std::size_t next = 0;
  Operand::each_leaf(access.operands[loads ? 0 : 1], [&](const Operand& leaf) {
    const std::string lane = count > 1 ? fmt::format("v.{}", "xyzw"[next++]) : "v";
    lanes +=
        loads ? fmt::format(" {} = ({}){};", variable_name(leaf.id), cxx_type(access.type()), lane)
              : fmt::format(" {} = {};", lane, *cxx_value(leaf, access.type()));
  });
  return loads ? fmt::format("{{ {} v = {};{} }}", type, place, lanes)
               : fmt::format("{{ {} v;{} {} = v; }}", type, lanes, place);
}

std::pair<std::string, std::string> WrappedMemory::follow(std::size_t at) const {
  const Statement& statement = entry_.body[at];
  const std::vector<Operand>& in = statement.operands;
  std::string before, after;
  for (const RegisterId id : flow_.writes[at]) {
    if (!bases_[id]) continue;
    const Base base = *bases_[id];
    const std::string_view name = statement.name();
    const auto is_of_base = [&](const Operand& each) {
      return each.kind == Operand::reg && bases_[each.id] == base;
    };
    const bool is_plain = !statement.sequenced && flow_.effects[at] == Effect::compute &&
                          (type_bytes(statement.type()) == 8 || name == "mad") &&
                          !statement.type().starts_with(".f") && cxx_expression(statement, false);
    // The operand that the result is a fixed distance from, whatever that operand's value.
    const Operand* start = nullptr;
    if (is_plain && is_among(name, "mov cvta sub")) start = &in[1];
    if (is_plain && is_among(name, "add mad"))
      start = is_of_base(in.back()) || name == "mad" ? &in.back() : &in[1];
    if (base_taken_by(statement) == base) {
      after += fmt::format(" o{} = 0;", id);
    } else if (start != nullptr && is_of_base(*start)) {
      Statement step = statement;
      step.operands[start - in.data()] = {.text = "0"};
      before += fmt::format("o{} = {} + (U64)({}); ", id, distance(*start, base),
                            cxx_expression(step, false).value());
    } else if (is_plain && name == "selp") {
      before += fmt::format("o{} = {} ? {} : {}; ", id, cxx_value(in[3], ".pred").value(),
                            distance(in[1], base), distance(in[2], base));
    } else {
      after += fmt::format(" o{} = {} - {};", id, variable_name(id), address(base));
    }
  }
  return {before, after};
}

}  // namespace varitune::ptx
