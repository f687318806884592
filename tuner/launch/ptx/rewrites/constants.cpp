// Scalars and dimensions as constants. It assumes that each launch has those values.
#include <fmt/format.h>

#include "launch/ptx/analysis/warps.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

/// The bits as a load of that type leaves them in a register, which may be wider.
Operand loaded_value(std::uint64_t bits, std::string_view type, std::size_t register_bytes) {
  const std::size_t bytes = type_bytes(type);
  if (type.starts_with(".s") && bytes < 8 && (bits >> (8 * bytes - 1)) != 0)
    bits |= ~std::uint64_t{0} << 8 * bytes;
  if (register_bytes < 8) bits &= (std::uint64_t{1} << 8 * register_bytes) - 1;
  return {.text = fmt::format("{:#x}", bits)};
}

/// The bits of a field, where the constants have all its bytes. Marks those that do as used.
std::optional<std::uint64_t> known_bits(const Field& field, const std::vector<Constant>& constants,
                                        std::vector<bool>& used) {
  std::uint64_t bits = 0;
  std::vector<bool> used_now = used;
  for (std::size_t at = field.offset + field.bytes; at-- > field.offset;) {
    const auto found = std::ranges::find_if(constants, [&](const Constant& constant) {
      const auto [parameter, offset, bytes] = constant.field;
      return parameter == field.parameter && offset <= at && at < offset + bytes;
    });
    if (found == constants.end()) return std::nullopt;
    used_now[found - constants.begin()] = true;
    bits = bits << 8 | (found->bits >> 8 * (at - found->field.offset) & 0xFF);
  }
  used = std::move(used_now);
  return bits;
}

}  // namespace

void fix_scalars(Kernel& kernel, const std::vector<Constant>& constants, Rewritten& result) {
  Function& entry = kernel.entry;
  for (const auto& [field, bits] : constants) {
    const std::size_t size = field.parameter < entry.parameters.size()
                                 ? entry.parameters[field.parameter].variables[0].bytes
                                 : 0;
    if (field.offset >= size || field.bytes > std::min(size - field.offset, sizeof bits))
      throw Declined(fmt::format("its parameter {} has no {} bytes at offset {}", field.parameter,
                                 field.bytes, field.offset));
  }
  std::vector<bool> used(constants.size());
  Code code(entry);
  for (Statement& statement : entry.body) {
    const auto field = loaded_field(entry, statement);
    Code moves(entry);
    if (field && !statement.guard && type_bytes(statement.type()) <= 8) {
      // Each element of a vector is a scalar of its own, which may or may not be fixed.
      const std::size_t each = type_bytes(statement.type());
      std::size_t offset = field->offset;
      Operand::each_leaf(statement.operands[0], [&](const Operand& target) {
        const std::size_t begin = std::exchange(offset, offset + each);
        if (target.kind != Operand::reg) return;
        const std::size_t width = type_bytes(entry.registers[target.id].type);
        if (each == 0 || width < 2 || width > 8) return;
        if (const auto bits = known_bits({field->parameter, begin, each}, constants, used))
          moves.move(target, loaded_value(*bits, statement.type(), width));
      });
    }
    if (moves.statements.empty() || statement.operands[0].kind != Operand::reg)
      code.add(std::move(statement));
    code.add(std::move(moves));
  }
  entry.body = std::move(code.statements);
  for (std::size_t i = 0; i < constants.size(); ++i) {
    if (used[i]) result.assumptions.equal.push_back(constants[i]);
  }
}

void fix_dimensions(Function& entry, const std::string& name, Extent extent) {
  if (!reads_special(entry, name + ".")) return;
  Code code(entry);
  for (const auto& [axis, size] : {std::pair{".x", extent.x}, {".y", extent.y}, {".z", extent.z}}) {
    replace_special(entry, name + axis, code.compute(".b32", "mov.u32", {number(size)}));
  }
  code.prepend();
}

}  // namespace varitune::ptx
