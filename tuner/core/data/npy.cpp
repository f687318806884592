// NumPy's .npy format, versions 1 to 3: a signature, a Python dictionary, and the elements.
#include <fmt/format.h>

#include <charconv>
#include <cstring>

#include "core/data/codecs.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

constexpr std::size_t most_extents = 64;  // as in NumPy

struct Header {
  ElementType type;
  Shape shape;
  bool big_endian = false;
  bool fortran_order = false;
  std::size_t size = 0;
};

/// Reads the little of Python's syntax that a header uses.
class Literals {
 public:
  explicit Literals(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) fail("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      std::uint64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || shape.size() == most_extents) fail("an extent or ')'");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      shape.push_back(extent);
      accept("L");  // Python 2's long
      accept(",");
    }
    return shape;
  }

 private:
  [[noreturn]] static void fail(std::string_view wanted) {
    throw InputError(fmt::format("the .npy header is damaged: expected {}", wanted));
  }

  std::string_view rest_;
};

ElementType type_of(std::string_view code) {
  using enum NumberKind;
  // NumPy has no bfloat16; ml_dtypes saves it as two opaque bytes.
  constexpr std::pair<std::string_view, ElementType> types[] = {{"b1", {boolean, 1}},
                                                                {"i1", {signed_integer, 1}},
                                                                {"i2", {signed_integer, 2}},
                                                                {"i4", {signed_integer, 4}},
                                                                {"i8", {signed_integer, 8}},
                                                                {"u1", {unsigned_integer, 1}},
                                                                {"u2", {unsigned_integer, 2}},
                                                                {"u4", {unsigned_integer, 4}},
                                                                {"u8", {unsigned_integer, 8}},
                                                                {"f2", {ieee, 2}},
                                                                {"f4", {ieee, 4}},
                                                                {"f8", {ieee, 8}},
                                                                {"V2", {bfloat, 2}},
                                                                {"V1", {unsigned_integer, 1}},
                                                                {"c8", {ieee, 4, 2}},
                                                                {"c16", {ieee, 8, 2}}};
  for (const auto& [known, type] : types) {
    if (code == known) return type;
  }
  throw InputError(fmt::format("its type '{}' is not a number type that a kernel can take", code));
}

void read_descriptor(Literals& literals, Header& header) {
  if (literals.accept("[")) throw InputError("it holds records; save each field as a plain array");
  std::string_view code = literals.string();
  header.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  header.type = type_of(code);
}

void read_dictionary(std::string_view text, Header& header) {
  Literals literals(text);
  bool has_type = false;
  bool has_shape = false;
  literals.expect("{");
  while (!literals.accept("}")) {
    const std::string_view key = literals.string();
    literals.expect(":");
    if (key == "descr") {
      read_descriptor(literals, header);
      has_type = true;
    } else if (key == "shape") {
      header.shape = literals.tuple();
      has_shape = true;
    } else if (key == "fortran_order") {
      header.fortran_order = literals.boolean();
    } else {
      throw InputError(fmt::format("the .npy header has the unknown key '{}'", key));
    }
    literals.accept(",");
  }
  if (!has_type || !has_shape) throw InputError("the .npy header lacks 'descr' or 'shape'");
}

Header read_header(std::string_view start) {
  if (!start.starts_with(npy_signature) || start.size() < 12) throw InputError("not a .npy file");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) {
    throw InputError(fmt::format("it is of .npy version {}; versions 1 to 3 are read", version));
  }
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, start.data() + 8, length_bytes);
  Header header;
  header.size = 8 + length_bytes + length;
  if (header.size > start.size()) throw InputError("the .npy header is cut short");
  read_dictionary(start.substr(8 + length_bytes, length), header);
  return header;
}

Bytes to_c_order(const Bytes& from, const Shape& shape, std::size_t element) {
  std::vector<std::size_t> strides;
  for (std::size_t stride = element; const std::uint64_t extent : shape) {
    strides.push_back(stride);
    stride *= extent;
  }
  Bytes to(from.size());
  Shape index(shape.size());
  for (std::size_t source = 0, target = 0; target < to.size(); target += element) {
    std::memcpy(&to[target], &from[source], element);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      source += strides[axis];
      if (++index[axis] < shape[axis]) break;
      source -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return to;
}

Shape with_lanes(Shape shape, ElementType type) {
  if (type.lanes > 1) shape.push_back(type.lanes);
  return shape;
}

}  // namespace

Shape npy_shape(std::string_view start) {
  const Header header = read_header(start);
  return with_lanes(header.shape, header.type);
}

Array decode_npy(std::string_view content) {
  const Header header = read_header(content);
  Array array{header.type.scalar(), with_lanes(header.shape, header.type),
              take_bytes(content.substr(header.size), byte_count(header.type, header.shape))};
  if (header.fortran_order) array.bytes = to_c_order(array.bytes, header.shape, header.type.size());
  if (header.big_endian) swap_byte_order(array);
  return array;
}

std::string encode_npy(ElementType type, const Shape& shape, std::span<const std::byte> bytes) {
  if (bytes.size() != byte_count(type, shape) || shape.size() > most_extents) {
    throw InputError(fmt::format("{} cannot be saved as {} {}", plural(bytes.size(), "byte"),
                                 type.name(), to_string(shape)));
  }
  std::string extents;
  for (const std::uint64_t extent : with_lanes(shape, type)) extents += fmt::format("{}, ", extent);
  constexpr char letters[] = "biufuuu";  // by NumberKind; what NumPy lacks travels as its bits
  std::string dictionary =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}",
                  type.scalar_bytes == 1 ? '|' : '<', letters[static_cast<std::size_t>(type.kind)],
                  type.scalar_bytes, extents);
  // The elements start at a multiple of 64 bytes.
  dictionary.append(63 - (10 + dictionary.size()) % 64, ' ').push_back('\n');

  std::string content(npy_signature);
  content += {'\1', '\0', char(dictionary.size() & 0xff), char(dictionary.size() >> 8)};
  content += dictionary;
  return content.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

}  // namespace varitune
