// Leaves a gap after each row of a shared array, so that a column lies in many banks.
//
// Every access works out its place as before, and then skips the gaps below that place. So it does
// not matter how the source indexes the array, even through a flat pointer.
//
// Conditions: each access to shared memory comes from one array by name, in the kernel itself, and
// the gap is a multiple of its size.
#include <fmt/format.h>

#include <bit>

#include "launch/ptx/analysis/low_bits.hpp"
#include "launch/ptx/analysis/named_arrays.hpp"
#include "launch/ptx/analysis/strides.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

class Padder {
 public:
  Padder(Kernel& kernel, std::uint32_t gap) : kernel_(kernel), entry_(kernel.entry), gap_(gap) {
    for (Statement* declaration : named_.declarations) arrays_.push_back({declaration});
  }

  void run(const char* lane_index) {
    check_uses();
    const std::vector<Array*> accessed = find_arrays();
    const std::vector<double> strides = estimate_strides(flow_, lane_index);
    for (std::size_t at = 0; at < accessed.size(); ++at) {
      if (accessed[at] != nullptr) choose_row(*accessed[at], entry_.body[at], strides[at]);
    }
    for (Array& array : arrays_) {
      if (gap_ % array.widest_access != 0 || array.variable().bytes <= array.row) array.row = 0;
    }
    if (std::ranges::count(arrays_, 0U, &Array::row) == std::ssize(arrays_))
      throw Declined("neighbouring threads read no shared array of fixed size down its columns");

    const KnownLowBits from_start(flow_, [&](const Statement& statement) {
      const bool names_array =
          statement.name() == "mov" && named_.is_name(statement.operands.back());
      return names_array && statement.operands.back().offset == 0
                 ? std::optional(LowestBits{LowestBits::most, 0})
                 : std::nullopt;
    });
    Code code(entry_);
    for (std::size_t at = 0; at < accessed.size(); ++at) {
      if (accessed[at] != nullptr && accessed[at]->row > 0)
        move_access(entry_.body[at], *accessed[at], from_start, code);
      code.add(std::move(entry_.body[at]));
    }
    entry_.body = std::move(code.statements);
    enlarge();
  }

 private:
  struct Array {
    Statement* declaration;
    std::size_t row = 0, widest_access = 1;  // in bytes. With no row, it stays as it is.

    Variable& variable() const { return declaration->variables[0]; }
  };

  void check_uses() const {
    for (const Function* function : kernel_.functions()) {
      for (const Statement& statement : function->body) {
        bool names_array = false;
        Statement::each_leaf(statement,
                             [&](const Operand& leaf) { names_array |= named_.is_name(leaf); });
        const bool is_plain = is_access(effect_of(statement)) && statement.has(".shared");
        if ((names_array || statement.has(".shared")) &&
            (function != &entry_ || statement.sequenced ||
             !(is_plain || statement.name() == "mov")))
          throw Declined(fmt::format("{} uses shared memory in a way that hides which array",
                                     place_of(statement)));
      }
    }
  }

  /// For each statement, the array that it accesses, or null.
  std::vector<Array*> find_arrays() {
    std::vector<Array*> accessed(entry_.body.size());
    for (std::size_t at = 0; at < accessed.size(); ++at) {
      const Statement& statement = entry_.body[at];
      if (flow_.effects[at] == Effect::store &&
          named_.may_point_into_any(statement.operands.back()))
        throw Declined(fmt::format("{} keeps the address of a shared array", place_of(statement)));
      if (!is_access(flow_.effects[at]) || !statement.has(".shared")) continue;
      const std::optional<std::size_t> array = named_.accessed_by(statement);
      if (!array)
        throw Declined(fmt::format("{} may access any shared array", place_of(statement)));
      accessed[at] = &arrays_[*array];
    }
    return accessed;
  }

  /// Threads that are a multiple of 32 bytes apart share at most four banks.
  static void choose_row(Array& array, const Statement& access, double stride) {
    array.widest_access = std::max(array.widest_access, access_bytes(access));
    if (stride == 0 || stride >= unknown_stride) return;
    const std::size_t row = std::size_t{1} << std::countr_zero(static_cast<std::uint64_t>(stride));
    if (row >= 32) array.row = array.row == 0 ? row : std::min(array.row, row);
  }

  void move_access(Statement& access, const Array& array, const KnownLowBits& from_start,
                   Code& code) const {
    Operand& address =
        std::ranges::find(access.operands, Operand::address, &Operand::kind)->parts[0];
    const int shift = std::countr_zero(array.row);
    const auto row = static_cast<std::int64_t>(array.row);
    Operand base = address;
    base.offset = 0;
    const auto within_row = base.kind == Operand::symbol ? std::optional<std::uint64_t>(0)
                                                         : from_start.of(base).modulo(array.row);
    // The part of the offset that may or may not cross into the next row goes into the register.
    const std::int64_t uncertain = within_row ? 0 : address.offset & (row - 1);
    const std::int64_t rows =
        (address.offset + static_cast<std::int64_t>(within_row.value_or(0))) >> shift;
    address.offset += rows * gap_;
    if (base.kind == Operand::symbol) return;
    const bool is_wide = type_bytes(entry_.registers[base.id].type) == 8;
    const std::string type = is_wide ? ".s64" : ".s32";
    const auto compute = [&](const char* name, std::vector<Operand> inputs) {
      return code.compute(is_wide ? ".b64" : ".b32", name + type, std::move(inputs));
    };
    const Operand start = compute("mov", {symbol(array.variable().name)});
    const Operand place = compute("add", {compute("sub", {base, start}), number(uncertain)});
    address.id = compute("mad.lo", {compute("shr", {place, number(shift)}), number(gap_), base}).id;
  }

  void enlarge() {
    std::size_t total = 0;
    for (const Array& array : arrays_) {
      Variable& variable = array.variable();
      if (array.row > 0) {
        variable.bytes += (variable.bytes + array.row - 1) / array.row * gap_;
        array.declaration->text = fmt::format(".shared .align {} .b8 {}[{}];",
                                              std::max<std::size_t>(variable.alignment, 16),
                                              variable.name, variable.bytes);
      }
      total += variable.bytes;
    }
    if (total > 48 << 10) throw Declined("with the gaps, its shared arrays would pass 48 KiB");
  }

  Kernel& kernel_;
  Function& entry_;
  const std::uint32_t gap_;
  const Flow flow_{entry_};
  const NamedArrays named_{kernel_, flow_, ".shared"};
  std::vector<Array> arrays_;
};

}  // namespace

void pad_shared_arrays(Kernel& kernel, std::uint32_t bytes, bool lanes_along_y) {
  Padder(kernel, bytes).run(lanes_along_y ? "%tid.y" : "%tid.x");
}

}  // namespace varitune::ptx
