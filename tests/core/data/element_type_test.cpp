#include "core/data/element_type.hpp"

#include <cmath>
#include <limits>

#include <varitune/error.hpp>

#include "testing/testing.hpp"

namespace varitune {
namespace {

std::uint64_t bits_of(std::string_view type, const Value& value) {
  std::uint64_t bits = 0;
  ElementType::parse(type).encode(value, reinterpret_cast<std::byte*>(&bits));
  return bits;
}

Value value_of(ElementType type, std::uint64_t bits) {
  return type.decode(reinterpret_cast<const std::byte*>(&bits));
}

TEST(ElementType, HasCudasSizesAndAlignments) {
  const std::tuple<const char*, std::size_t, std::size_t> layouts[] = {
      {"bool", 1, 1},       {"uint8x3", 3, 1},     {"uint8x4", 4, 4},     {"bfloat16x2", 4, 4},
      {"float32x3", 12, 4}, {"float32x4", 16, 16}, {"float64x4", 32, 16}, {"int64", 8, 8}};
  for (const auto& [name, size, alignment] : layouts) {
    const ElementType type = ElementType::parse(name);
    EXPECT_EQ(type.name(), name);
    EXPECT_EQ(type.size(), size) << name;
    EXPECT_EQ(type.alignment(), alignment) << name;
  }
}

TEST(ElementType, TakesCNamesAndSuggestsTheNearestOther) {
  EXPECT_EQ(ElementType::parse("double").name(), "float64");
  EXPECT_EQ(ElementType::parse("float4").name(), "float32x4");
  EXPECT_ERROR(InputError, ElementType::parse("unit16"), "int16'");
  EXPECT_ERROR(InputError, ElementType::parse("float32x5"), "unknown type");
}

TEST(ElementType, IntegersFitExactlyOrNotAtAll) {
  EXPECT_EQ(bits_of("int8", -128), 0x80);
  EXPECT_EQ(bits_of("uint16", 65535.0), 0xffff);
  EXPECT_EQ(bits_of("uint64", UINT64_MAX), UINT64_MAX);
  EXPECT_EQ(bits_of("int64", INT64_MIN), 0x8000000000000000);
  EXPECT_EQ(bits_of("bool", true), 1);
  EXPECT_EQ(value_of(ElementType::parse("int16"), 0xfffe), Value(-2));
  EXPECT_EQ(value_of(ElementType::parse("uint64"), UINT64_MAX), Value(UINT64_MAX));
  const std::pair<const char*, Value> misfits[] = {
      {"int8", 128},         {"int8", -129},     {"uint32", -1},
      {"int32", 0.5},        {"bool", 2},        {"int32", "a"},
      {"int64", UINT64_MAX}, {"uint64", 0x1p64}, {"int32", std::nan("")}};
  for (const auto& misfit : misfits) {
    EXPECT_ERROR(InputError, bits_of(misfit.first, misfit.second), misfit.first,
                 misfit.second.text());
  }
}

TEST(ElementType, ShortFloatsHaveTheirStandardBits) {
  EXPECT_EQ(bits_of("float16", 1), 0x3c00);
  EXPECT_EQ(bits_of("float16", -0.0), 0x8000);
  EXPECT_EQ(bits_of("float16", 65519.9), 0x7bff);
  EXPECT_EQ(bits_of("float16", 0x1p-24), 1);
  EXPECT_EQ(bits_of("float16", 1e-300), 0);
  EXPECT_EQ(bits_of("float16", -std::numeric_limits<double>::infinity()), 0xfc00);
  EXPECT_EQ(bits_of("bfloat16", 3.14159), 0x4049);
  EXPECT_TRUE(std::isnan(
      value_of(ElementType::parse("bfloat16"), bits_of("bfloat16", std::nan(""))).as_double()));
  EXPECT_EQ(bits_of("float8_e4m3", -448), 0xfe);
  EXPECT_EQ(bits_of("float8_e4m3", 0x1p-9), 1);
  EXPECT_EQ(bits_of("float8_e5m2", 57344), 0x7b);
  EXPECT_ERROR(InputError, bits_of("float8_e4m3", 480), "does not fit float8_e4m3");
  EXPECT_ERROR(InputError, bits_of("float16", 65520), "65520 does not fit float16");
  EXPECT_ERROR(InputError, bits_of("bfloat16", 1e300), "does not fit bfloat16");
  EXPECT_ERROR(InputError, bits_of("float32", 1e39), "does not fit float32");
}

TEST(ElementType, EveryGapBetweenShortFloatsRoundsToNearestEven) {
  for (const auto& [name, largest] : {std::pair{"float16", 0x7bff},
                                      {"bfloat16", 0x7f7f},
                                      {"float8_e4m3", 0x7e},
                                      {"float8_e5m2", 0x7b}}) {
    const ElementType type = ElementType::parse(name);
    const auto round = [&](double value) {
      std::uint16_t bits = 0;
      type.encode(value, reinterpret_cast<std::byte*>(&bits));
      return bits;
    };
    for (int bits = 0; bits < largest; ++bits) {
      const double low = value_of(type, bits).as_double();
      const double high = value_of(type, bits + 1).as_double();
      const double middle = (low + high) / 2;
      ASSERT_EQ(round(low), bits);
      ASSERT_EQ(round(std::nextafter(middle, low)), bits);
      ASSERT_EQ(round(middle), bits + bits % 2);
      ASSERT_EQ(round(std::nextafter(middle, high)), bits + 1);
    }
  }
}

TEST(Shape, CountsWithoutOverflow) {
  EXPECT_EQ(element_count({}), 1);
  EXPECT_EQ(byte_count(ElementType::parse("uint8x3"), {240, 320}), 230400);
  EXPECT_ERROR(InputError, element_count({1ULL << 32, 1ULL << 32}), "[4294967296, 4294967296]");
  EXPECT_ERROR(InputError, byte_count(ElementType::parse("int64"), {1ULL << 62}), "too many");
}

}  // namespace
}  // namespace varitune
