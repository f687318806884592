#include "arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune::ptx::rig {
namespace {

using Binary = Bits (*)(Bits, Bits);

float as_float(Bits bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }
Bits as_bits(float value) { return std::bit_cast<std::uint32_t>(value); }
bool is_less(Bits a, Bits b, const Type& type) {
  if (type.is_float) return as_float(a) < as_float(b);
  a = type.extend(a), b = type.extend(b);
  return type.is_signed ? static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b) : a < b;
}

Arithmetic comparison(const Statement& statement, const Type& type) {
  const std::string_view test = split(statement.text, '.')[1].substr(0, 2);  // no value is a NaN
  const bool less = is_among(test, "lt le ne"), equal = is_among(test, "le ge eq"),
             greater = is_among(test, "gt ge ne");
  return [=](const Bits* in, bool&) -> Bits {
    return is_less(in[0], in[1], type) ? less : is_less(in[1], in[0], type) ? greater : equal;
  };
}

Arithmetic on_floats(std::string_view name) {
  static const std::map<std::string_view, float (*)(float, float, float)> all{
      {"add", [](float a, float b, float) { return a + b; }},
      {"sub", [](float a, float b, float) { return a - b; }},
      {"mul", [](float a, float b, float) { return a * b; }},
      {"div", [](float a, float b, float) { return a / b; }},
      {"neg", [](float a, float, float) { return -a; }},
      {"abs", [](float a, float, float) { return std::abs(a); }},
      {"fma", [](float a, float b, float c) { return std::fma(a, b, c); }}};
  if (!all.contains(name)) return {};
  return [apply = all.at(name)](const Bits* in, bool&) {
    return as_bits(apply(as_float(in[0]), as_float(in[1]), as_float(in[2])));
  };
}

Arithmetic product(const Statement& statement, const Type& type) {
  const unsigned shift = statement.has(".hi") ? type.width : 0;
  return [=](const Bits* in, bool&) {  // the third input of a `mul` is 0
    const auto wide = [&](Bits bits) -> __uint128_t {
      bits = type.extend(bits);
      return type.is_signed ? __int128_t{static_cast<std::int64_t>(bits)} : __int128_t{bits};
    };
    return static_cast<Bits>(wide(in[0]) * wide(in[1]) >> shift) + in[2];
  };
}

Arithmetic on_integers(const Statement& statement, std::string_view name, const Type& type) {
  static const std::map<std::string_view, Binary> plain{
      {"add", [](Bits a, Bits b) { return a + b; }},
      {"sub", [](Bits a, Bits b) { return a - b; }},
      {"and", [](Bits a, Bits b) { return a & b; }},
      {"or", [](Bits a, Bits b) { return a | b; }},
      {"xor", [](Bits a, Bits b) { return a ^ b; }},
      {"not", [](Bits a, Bits) { return ~a; }},
      {"neg", [](Bits a, Bits) { return 0 - a; }},
      {"shl", [](Bits a, Bits b) { return b < 64 ? a << b : 0; }}};
  if (name == "addc" || statement.has(".cc")) {
    return [=, adds_carry = name == "addc"](const Bits* in, bool& carry) {
      const Bits sum = type.extend(in[0]) + type.extend(in[1]) + (adds_carry && carry);
      carry = (sum >> 32) != 0;
      return sum;
    };
  }
  if (plain.contains(name))
    return [apply = plain.at(name)](const Bits* in, bool&) { return apply(in[0], in[1]); };
  if (name == "mul" || name == "mad") return product(statement, type);
  if (name == "min" || name == "max") {
    return [=, least = name == "min"](const Bits* in, bool&) {
      return is_less(in[0], in[1], type) == least ? in[0] : in[1];
    };
  }
  if (name == "div" || name == "rem") {
    return [=, divides = name == "div"](const Bits* in, bool&) {
      const Bits a = type.extend(in[0]), b = type.extend(in[1]);
      if (b == 0) return ~Bits{0};
      const Bits quotient =
          type.is_signed ? static_cast<std::int64_t>(a) / static_cast<std::int64_t>(b) : a / b;
      return divides ? quotient : a - quotient * b;
    };
  }
  if (name == "shr" || (name == "bfe" && !type.is_signed)) {
    return [=, extracts = name == "bfe"](const Bits* in, bool&) {
      const Bits value = type.extend(in[0]), by = std::min<Bits>(in[1], 63);
      const Bits shifted = type.is_signed ? static_cast<std::int64_t>(value) >> by : value >> by;
      return extracts ? shifted & ((Bits{1} << in[2]) - 1) : shifted;
    };
  }
  if (name != "bfi") return {};
  return [](const Bits* in, bool&) {
    const Bits mask = ((Bits{1} << in[3]) - 1) << in[2];
    return (in[1] & ~mask) | (in[0] << in[2] & mask);
  };
}

}  // namespace

Type::Type(std::string_view name)
    : width(name == ".pred" ? 1 : 8 * static_cast<unsigned>(type_bytes(name))),
      is_signed(name.starts_with(".s")),
      is_float(name.starts_with(".f")) {}

Bits Type::extend(Bits bits) const {
  if (width == 0 || width >= 64) return bits;
  const Bits sign = Bits{1} << (width - 1);
  bits &= 2 * sign - 1;
  return is_signed ? (bits ^ sign) - sign : bits;
}

Arithmetic arithmetic_of(const Statement& statement) {
  const std::vector<std::string_view> parts = split(statement.text, '.');
  const std::string_view name = is_among(parts[0], "atom red") ? parts[parts.size() - 2] : parts[0];
  const Type type(statement.type());
  if (name == "mov" || name == "cvta") return [](const Bits* in, bool&) { return in[0]; };
  if (name == "selp") return [](const Bits* in, bool&) { return in[2] != 0 ? in[0] : in[1]; };
  if (name == "setp" && parts.size() == 3) return comparison(statement, type);
  if (name == "cvt" && !type.is_float) {
    return [=, to = Type("." + std::string(parts[parts.size() - 2]))](const Bits* in, bool&) {
      const auto value = static_cast<std::int64_t>(type.extend(in[0]));
      return to.is_float ? as_bits(static_cast<float>(value)) : to.extend(value);
    };
  }
  Arithmetic found = type.is_float ? on_floats(name) : on_integers(statement, name, type);
  if (!found) throw Error("the interpreter lacks " + statement.text);
  return found;
}

}  // namespace varitune::ptx::rig
