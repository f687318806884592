#include "launch/ptx/wrapper/instructions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/support/text.hpp"
#include "launch/ptx/syntax/code.hpp"

namespace varitune::ptx {

const char* const wrapper_preamble = R"(typedef unsigned char U8;
typedef unsigned short U16;
typedef unsigned U32;
typedef unsigned long long U64;
typedef signed char S8;
typedef short S16;
typedef int S32;
typedef long long S64;
typedef uchar2 U8x2;
typedef uchar4 U8x4;
typedef ushort2 U16x2;
typedef ushort4 U16x4;
typedef uint2 U32x2;
typedef uint4 U32x4;
typedef ulonglong2 U64x2;
#define F32(bits) __uint_as_float(bits)
#define F64(bits) __longlong_as_double(bits)
#define BITS32(real) __float_as_uint(real)
#define BITS64(real) ((U64)__double_as_longlong(real))
)";

namespace {

using Expression = std::optional<std::string>;

/// An instruction that is being restated, with its inputs as C++.
struct Operation {
  std::string_view name, type;
  std::string modifiers;  // between those two, such as ".lo"
  std::size_t bits;
  std::string a, b, c;

  bool is_signed() const { return type.starts_with(".s"); }
  /// An input as an unsigned integer that C++ does not promote, so that arithmetic wraps round.
  std::string wrapping(const std::string& input) const {
    return fmt::format("(U{}){}", std::max<std::size_t>(bits, 32), input);
  }
  std::string real(const std::string& input) const { return fmt::format("F{}({})", bits, input); }
};

Expression comparison(const Operation& op, bool is_real) {
  static const std::map<std::string_view, std::string_view> tests{
      {".eq", "{0} == {1}"},    {".ne", "({0} < {1} || {0} > {1})"},
      {".lt", "{0} < {1}"},     {".le", "{0} <= {1}"},
      {".gt", "{0} > {1}"},     {".ge", "{0} >= {1}"},
      {".neu", "{0} != {1}"},   {".ltu", "!({0} >= {1})"},
      {".leu", "!({0} > {1})"}, {".gtu", "!({0} <= {1})"},
      {".geu", "!({0} < {1})"}};
  const auto test = tests.find(!is_real && op.modifiers == ".ne" ? ".neu" : op.modifiers);
  if (test == tests.end()) return std::nullopt;
  return fmt::format(fmt::runtime(test->second), is_real ? op.real(op.a) : op.a,
                     is_real ? op.real(op.b) : op.b);
}

/// Only what IEEE 754 defines, so that the optimiser gets the GPU's bits where it folds constants.
Expression on_reals(const Operation& op) {
  static const std::map<std::string_view, char> signs{
      {"add", '+'}, {"sub", '-'}, {"mul", '*'}, {"div", '/'}};
  if (op.name == "setp") return comparison(op, true);
  if (op.modifiers != ".rn") return std::nullopt;
  if (op.name == "fma") {
    return fmt::format("BITS{}({}({}, {}, {}))", op.bits, op.bits == 32 ? "__fmaf_rn" : "__fma_rn",
                       op.real(op.a), op.real(op.b), op.real(op.c));
  }
  if (!signs.contains(op.name)) return std::nullopt;
  return fmt::format("BITS{}({} {} {})", op.bits, op.real(op.a), signs.at(op.name), op.real(op.b));
}

Expression product(const Operation& op, bool has_fixed_last) {
  const std::string addend = op.name == "mad" ? " + " + op.c : "";
  if (op.modifiers == ".lo") return op.wrapping(op.a) + " * " + op.wrapping(op.b) + addend;
  const std::string whole = fmt::format("(U64)(S64){} * (U64)(S64){}", op.a, op.b);
  if (op.bits < 64 && op.modifiers == ".wide") return whole + addend;
  if (op.bits == 32 && op.modifiers == ".hi" && op.name == "mul" && has_fixed_last)
    return fmt::format("({} >> 32)", whole);
  return std::nullopt;
}

/// PTX gives a result for any shift and any divisor, and C++ does not.
Expression shift_or_quotient(const Operation& op) {
  if (op.name == "shl")
    return fmt::format("{0} < {1} ? {2} << {0} : 0", op.b, op.bits, op.wrapping(op.a));
  if (op.name == "shr" && op.is_signed())
    return fmt::format("{2} >> ({0} < {1} ? {0} : {1} - 1)", op.b, op.bits, op.a);
  if (op.name == "shr") return fmt::format("{0} < {1} ? {2} >> {0} : 0", op.b, op.bits, op.a);
  if (!is_among(op.name, "div rem")) return std::nullopt;
  const std::string by_minus_one =
      op.is_signed() ? fmt::format("{} == -1 ? {} : ", op.b,
                                   op.name == "div" ? "0 - " + op.wrapping(op.a) : "0")
                     : "";
  return fmt::format(
      "{0} == 0 ? ~{1} : {2}{3}", op.b, op.wrapping("0"), by_minus_one,
      op.wrapping(fmt::format("({} {} {})", op.a, op.name == "div" ? '/' : '%', op.b)));
}

Expression on_integers(const Operation& op, bool has_fixed_last) {
  static const std::map<std::string_view, char> signs{
      {"add", '+'}, {"sub", '-'}, {"and", '&'}, {"or", '|'}, {"xor", '^'}};
  if (op.name == "setp") return comparison(op, false);
  if (is_among(op.name, "mul mad")) return product(op, has_fixed_last);
  if (!op.modifiers.empty()) return std::nullopt;
  const std::string a = op.wrapping(op.a);
  if (signs.contains(op.name))
    return fmt::format("{} {} {}", a, signs.at(op.name), op.wrapping(op.b));
  if (op.name == "not") return (op.type == ".pred" ? "!" : "~") + a;
  if (op.name == "neg") return "0 - " + a;
  if (op.name == "abs") return fmt::format("{0} < 0 ? 0 - {1} : {1}", op.a, a);
  if (is_among(op.name, "min max"))
    return fmt::format("{0} {2} {1} ? {0} : {1}", op.a, op.b, op.name == "min" ? '<' : '>');
  return has_fixed_last ? shift_or_quotient(op) : std::nullopt;
}

Expression conversion(const Operation& op) {
  const std::string to =
      op.modifiers.substr(std::min(op.modifiers.rfind('.'), op.modifiers.size()));
  const std::string rounding = op.modifiers.substr(0, op.modifiers.size() - to.size());
  const bool from_real = op.type.starts_with(".f"), to_real = to.starts_with(".f");
  if (cxx_type(to).empty()) return std::nullopt;
  if (!from_real && !to_real && rounding.empty()) return fmt::format("({}){}", cxx_type(to), op.a);
  const bool widens = op.type == ".f32" && to == ".f64";
  if (!to_real || to == op.type || rounding != (widens ? "" : ".rn")) return std::nullopt;
  return fmt::format("BITS{}(({}){})", to.substr(2), to == ".f32" ? "float" : "double",
                     from_real ? op.real(op.a) : op.a);
}

/// `bfe` and `bfi`, where the position and the length are numbers.
Expression bit_field(const Operation& op, const std::vector<Operand>& operands) {
  const auto position = parse_integer(operands[operands.size() - 2].text),
             length = parse_integer(operands.back().text);
  if (op.is_signed() || !(position >= 0 && position < 64 && length > 0 && length < 64) ||
      static_cast<std::size_t>(*position + *length) > op.bits)
    return std::nullopt;
  const std::uint64_t mask = (std::uint64_t{1} << *length) - 1;
  if (op.name == "bfe") return fmt::format("{} >> {} & (U{}){}ull", op.a, *position, op.bits, mask);
  return fmt::format("({0} & ~(U{3}){2}ull) | ({1} << {4} & (U{3}){2}ull)", op.b, op.a,
                     mask << *position, op.bits, *position);
}

/// The type in which an instruction reads the input at a position, from 1.
std::string input_type(const Statement& statement, std::size_t position) {
  const std::string_view name = statement.name();
  if (name == "selp" && position == 3) return ".pred";
  if (is_among(name, "shl shr") && position == 2) return ".u32";
  if (name == "mad" && position == 3)
    return type_bytes(statement.type()) * (statement.has(".wide") ? 2 : 1) == 8 ? ".u64" : ".u32";
  return std::string(statement.type());
}

/// Gathers the operands of an `asm`, and writes instructions in terms of them.
class AsmWriter {
 public:
  AsmWriter(const Function& function, std::span<const Statement> statements)
      : function_(function), is_sequence_(statements[0].sequenced) {
    for (const Statement& statement : statements) {
      if (!has_result(statement, effect_of(statement))) continue;
      Operand::each_leaf(statement.operands[0], [&](const Operand& leaf) {
        if (leaf.kind == Operand::reg) place_in(outputs_, leaf.id);
      });
    }
    for (const Statement& statement : statements) add(statement);
  }

  std::string finish(bool is_pure, bool touches_memory) const {
    std::string before, after, declarations, copies;
    std::vector<std::string> outputs, inputs;
    for (const RegisterId id : outputs_) {
      const std::size_t number = outputs.size();
      if (!is_predicate(id)) {
        outputs.push_back(
            fmt::format("\"{}{}\"({})", is_sequence_ ? '+' : '=', letter(id), variable_name(id)));
        continue;
      }
      outputs.push_back(fmt::format("\"+r\"(flag{})", number));
      declarations +=
          fmt::format("U32 flag{} = {}; ", number, is_sequence_ ? variable_name(id) : "0");
      copies += fmt::format(" {} = flag{};", variable_name(id), number);
      before += take_predicate(number);
      after += fmt::format(" selp.u32 %{0}, 1, 0, flag{0};", number);
    }
    for (const RegisterId id : inputs_) {
      if (is_predicate(id)) before += take_predicate(outputs.size() + inputs.size());
      inputs.push_back(fmt::format("\"{}\"({}{})", letter(id), is_predicate(id) ? "(U32)" : "",
                                   variable_name(id)));
    }
    const std::string code = before.empty() ? text_ : "{" + before + text_ + after + " }";
    // Without any operand, a compiler would not read `%%` as `%`.
    if (outputs.empty() && inputs.empty()) inputs.emplace_back("\"n\"(0)");
    const std::string statement = fmt::format(
        "asm{}({} : {} : {}{});", is_pure ? "" : " volatile", string_literal(trim(code)),
        join(outputs, ", "), join(inputs, ", "), touches_memory ? " : \"memory\"" : "");
    return copies.empty() ? statement : "{ " + declarations + statement + copies + " }";
  }

 private:
  static std::size_t place_in(std::vector<RegisterId>& list, RegisterId id) {
    const std::size_t place = std::ranges::find(list, id) - list.begin();
    if (place == list.size()) list.push_back(id);
    return place;
  }

  static std::string take_predicate(std::size_t number) {
    return fmt::format(" .reg .pred flag{0}; setp.ne.u32 flag{0}, %{0}, 0;", number);
  }

  bool is_predicate(RegisterId id) const { return function_.registers[id].type == ".pred"; }

  char letter(RegisterId id) const {
    const std::size_t bytes = type_bytes(function_.registers[id].type);
    return bytes == 2 ? 'h' : bytes == 8 ? 'l' : 'r';
  }

  void add(Statement statement) {
    if (statement.kind == Statement::directive) return;
    if (!is_sequence_) statement.guard.reset();  // C++ tests it
    const auto restate = [&](Operand& leaf, bool is_result) {
      if (leaf.text.starts_with('%')) leaf.text.insert(0, "%");
      if (leaf.kind != Operand::reg) return;
      const bool is_output =
          is_result || (is_sequence_ && std::ranges::count(outputs_, leaf.id) > 0);
      const std::size_t number =
          is_output ? place_in(outputs_, leaf.id) : outputs_.size() + place_in(inputs_, leaf.id);
      leaf.kind = Operand::symbol;
      leaf.text += fmt::format("{}{}", is_predicate(leaf.id) ? "flag" : "%", number);
    };
    if (statement.guard) restate(*statement.guard, false);
    const bool writes = has_result(statement, effect_of(statement));
    for (Operand& operand : statement.operands) {
      Operand::each_leaf(operand, [&](Operand& leaf) {
        restate(leaf, writes && &operand == statement.operands.data());
      });
    }
    text_ += ' ' + write_statement(statement);
  }

  const Function& function_;
  const bool is_sequence_;
  std::vector<RegisterId> outputs_, inputs_;
  std::string text_;
};

}  // namespace

std::string variable_name(RegisterId id) { return fmt::format("r{}", id); }

std::string variable_type(const Register& declared) { return cxx_type(plain_type(declared)); }

std::string cxx_type(std::string_view type) {
  if (type == ".pred") return "bool";
  if (!is_among(type, ".b8 .b16 .b32 .b64 .u8 .u16 .u32 .u64 .s8 .s16 .s32 .s64 .f32 .f64"))
    return "";
  return (type[1] == 's' ? "S" : "U") + std::string(type.substr(2));
}

std::optional<std::string> cxx_value(const Operand& operand, std::string_view type) {
  const std::string& text = operand.text;
  std::string value;
  if (operand.kind == Operand::reg && text.empty()) {
    value = (operand.negated ? "!" : "") + variable_name(operand.id);
  } else if (text.starts_with("%tid.") || text.starts_with("%ctaid.")) {
    value = (text[1] == 't' ? "threadIdx." : "blockIdx.") + text.substr(text.size() - 1);
  } else if (operand.kind != Operand::immediate) {
    return std::nullopt;
  } else if (text.starts_with(type_bytes(type) == 8 ? "0d" : "0f") &&
             text.size() == 2 + 2 * type_bytes(type)) {
    value = fmt::format("0x{}ull", text.substr(2));
  } else if (const auto number = parse_integer(text); number && !type.starts_with(".f")) {
    value = fmt::format("{}{}ull", *number < 0 ? "-" : "",
                        *number < 0 ? 0 - static_cast<std::uint64_t>(*number) : *number);
  }
  if (value.empty() || operand.offset != 0) return std::nullopt;
  return fmt::format("({}){}", cxx_type(type), value);
}

std::optional<std::string> cxx_expression(const Statement& statement, bool has_fixed_last) {
  const std::vector<Operand>& operands = statement.operands;
  Operation op{statement.name(), statement.type()};
  if (cxx_type(op.type).empty() || operands.size() < 2 || operands[0].kind != Operand::reg)
    return std::nullopt;
  op.modifiers = statement.text.substr(op.name.size(),
                                       statement.text.size() - op.name.size() - op.type.size());
  op.bits = 8 * type_bytes(op.type);
  const std::size_t inputs = is_among(op.name, "mov cvta cvt not neg abs") ? 1
                             : is_among(op.name, "selp mad fma bfe")       ? 3
                             : op.name == "bfi"                            ? 4
                                                                           : 2;
  if (operands.size() != 1 + inputs) return std::nullopt;
  std::size_t position = 1;
  for (std::string* input : {&op.a, &op.b, &op.c}) {
    if (position > inputs) break;
    const auto value = cxx_value(operands[position], input_type(statement, position));
    if (!value) return std::nullopt;
    *input = *value;
    ++position;
  }
  // An address in global memory is the same number as the generic one.
  if (op.name == "mov" || (op.name == "cvta" && statement.has(".global"))) return op.a;
  if (op.name == "selp") return fmt::format("{} ? {} : {}", op.c, op.a, op.b);
  if (op.name == "cvt") return conversion(op);
  if (is_among(op.name, "bfe bfi")) return bit_field(op, operands);
  return op.type.starts_with(".f") ? on_reals(op) : on_integers(op, has_fixed_last);
}

std::string as_asm(const Function& function, std::span<const Statement> statements) {
  const Statement& first = statements[0];
  const Effect effect = first.sequenced ? Effect::call : effect_of(first);
  const Space space = space_of(first);
  const bool is_pure =
      effect == Effect::compute ||
      (effect == Effect::load && (space == Space::parameter || space == Space::constant));
  // C++ never touches shared memory here, and one volatile `asm` does not pass another.
  const bool is_shared = is_access(effect) && space == Space::shared && !is_ordered(first);
  return AsmWriter(function, statements).finish(is_pure, !is_pure && !is_shared);
}

}  // namespace varitune::ptx
