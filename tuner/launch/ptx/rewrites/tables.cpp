// An array of constants that is indexed by a variable is built anew by each thread, in local
// memory. This makes it one table in global memory, which all threads read.
//
// Conditions: every store to local memory puts a constant at a fixed place, and no two disagree.
// The array's address is used for nothing but those stores and for loads.
#include <fmt/format.h>

#include <charconv>

#include "core/support/text.hpp"
#include "launch/ptx/analysis/named_arrays.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

constexpr std::size_t most_bytes = 512 << 10;  // CUDA allows a thread no more

class Table {
 public:
  Table(const Flow& flow, const Variable& array)
      : flow_(flow), array_(array), bytes_(array.bytes) {}

  void note(const Statement& store) {
    const std::size_t each = type_bytes(store.type());
    const std::optional<std::int64_t> offset = offset_of(*address_of(store));
    const auto refuse = [&](const char* what) {
      throw Declined(fmt::format("{} stores {} of a local array", place_of(store), what));
    };
    if (!offset || store.operands.size() != 2 || each == 0 || each > 8)
      refuse("to a variable place");
    auto at = static_cast<std::size_t>(*offset);
    Operand::each_leaf(store.operands[1], [&](const Operand& value) {
      const std::optional<std::uint64_t> bits = bits_of(value, each);
      if (!bits) refuse("a variable in a place");
      for (std::size_t byte = 0; byte < each; ++byte, ++at) {
        const int wanted = static_cast<int>(*bits >> 8 * byte & 0xFF);
        if (at >= bytes_.size()) refuse("past the end");
        if (bytes_[at].value_or(wanted) != wanted) refuse("a second constant in a place");
        bytes_[at] = wanted;
      }
    });
  }

  Statement declaration(const std::string& name) const {
    std::vector<std::string> values;
    values.reserve(bytes_.size());
    for (const auto& byte : bytes_) values.push_back(std::to_string(byte.value_or(0)));
    const std::size_t alignment = std::max<std::size_t>(array_.alignment, 16);
    return {.kind = Statement::declaration,
            .text = fmt::format(".global .align {} .b8 {}[{}] = {{{}}};", alignment, name,
                                array_.bytes, join(values, ", ")),
            .variables = {{name, ".global", array_.bytes, alignment}}};
  }

 private:
  std::optional<std::int64_t> offset_of(const Operand& address, int depth = 0) const {
    if (address.kind == Operand::symbol)
      return address.text == array_.name ? std::optional(address.offset) : std::nullopt;
    const Statement* source = flow_.definition(address);
    if (source == nullptr || depth > 16 || source->operands.size() < 2) return std::nullopt;
    std::optional<std::int64_t> step;
    if (is_among(source->name(), "mov cvta")) step = 0;
    if (is_among(source->text, "add.u64 add.s64")) step = flow_.constant(source->operands.back());
    const auto start = step ? offset_of(source->operands[1], depth + 1) : std::nullopt;
    if (!start) return std::nullopt;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(*start) + *step + address.offset);
  }

  /// A float is written as its bits, after "0f" or "0d".
  std::optional<std::uint64_t> bits_of(const Operand& value, std::size_t bytes) const {
    if (const auto whole = flow_.constant(value)) return *whole;
    const Statement* source = flow_.definition(value);
    const bool is_moved =
        source != nullptr && source->name() == "mov" && type_bytes(source->type()) == bytes;
    const std::string& text = (is_moved ? source->operands.back() : value).text;
    std::uint64_t bits = 0;
    if (!text.starts_with(bytes == 4 ? "0f" : "0d") || text.size() != 2 + 2 * bytes)
      return std::nullopt;
    std::from_chars(&text[2], text.data() + text.size(), bits, 16);
    return bits;
  }

  const Flow& flow_;
  const Variable& array_;
  std::vector<std::optional<int>> bytes_;
};

bool is_plain_access(const Statement& statement) {
  return is_among(statement.name(), "ld st") && statement.has(".local") &&
         address_of(statement) != nullptr && has_no_modifier_but(statement, "local");
}

/// Whether it only moves an address by some distance, or compares two. Those work on any address.
bool is_address_arithmetic(const Statement& statement) {
  return is_among(statement.name(), "mov cvta add sub or selp setp") &&
         is_among(statement.type(), ".u64 .s64 .b64");
}

void require_no_escape(const Statement& statement, const NamedArrays& arrays) {
  const bool is_plain = is_plain_access(statement);
  bool escapes = statement.has(".local") && !is_plain && statement.name() != "cvta";
  Statement::each_leaf(statement, [&](const Operand& leaf) {
    if (arrays.is_name(leaf) || arrays.may_point_into_any(leaf))
      escapes |= is_plain ? &leaf != address_of(statement) : !is_address_arithmetic(statement);
  });
  if (escapes)
    throw Declined(fmt::format("{} passes on the address of a local array", place_of(statement)));
}

}  // namespace

void share_tables(Kernel& kernel) {
  Function& entry = kernel.entry;
  const Flow flow(entry);
  const NamedArrays arrays(kernel, flow, ".local");
  const auto declared = std::ranges::find_if(entry.declarations, [&](const Statement& each) {
    return arrays.declarations.size() == 1 && &each == arrays.declarations[0];
  });
  if (declared == entry.declarations.end() || declared->variables.size() != 1 ||
      declared->variables[0].bytes == 0 || declared->variables[0].bytes > most_bytes)
    throw Declined("it has no local array of constants");
  const Variable array = declared->variables[0];
  const std::string name = entry.add_label();

  Table table(flow, array);
  Code code(entry);
  for (std::size_t at = 0; at < entry.body.size(); ++at) {
    Statement statement = entry.body[at];
    require_no_escape(statement, arrays);
    if (statement.has(".local") && flow.effects[at] == Effect::store) {
      table.note(statement);
      continue;
    }
    turn_to_read_only_global(statement, ".local");
    Statement::each_leaf(statement, [&](Operand& leaf) {
      if (arrays.is_name(leaf)) leaf.text = name;
    });
    code.add(std::move(statement));
  }
  entry.body = std::move(code.statements);
  entry.declarations.erase(declared);
  kernel.module.declare(table.declaration(name));
}

}  // namespace varitune::ptx
