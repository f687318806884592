#include "core/data/array_file.hpp"

#include <png.h>

#include <numeric>

#include <varitune/error.hpp>

#include "testing/testing.hpp"

namespace varitune {
namespace {

using namespace std::string_literals;
using Numbers = std::vector<double>;

ElementType type(std::string_view name) { return ElementType::parse(name); }

Numbers numbers(const Array& array) {
  Numbers all;
  for (std::size_t at = 0; at < array.bytes.size(); at += array.type.scalar_bytes) {
    all.push_back(array.type.decode(&array.bytes[at]).as_double());
  }
  return all;
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                bool fortran = false, char version = 1) {
  const std::string header = "{'descr': " + descr +
                             ", 'fortran_order': " + (fortran ? "True" : "False") +
                             ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

class ArrayFile : public ::testing::Test {
 protected:
  /// Also checks that the header alone gives the same shape.
  Array read(const char* name, const std::string& content) {
    const Path path = scratch.write(name, content);
    Array array = read_array(path);
    EXPECT_EQ(file_shape(path), array.shape);
    return array;
  }

  Path png(const char* name, png_uint_32 format, const void* pixels,
           const void* palette = nullptr) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = 2,
                       .height = 1,
                       .format = format,
                       .colormap_entries = palette != nullptr ? 2U : 0U};
    Path path = scratch.path() / name;
    EXPECT_TRUE(png_image_write_to_file(&image, path.c_str(), 0, pixels, 0, palette));
    return path;
  }

  test::Scratch scratch;
};

TEST_F(ArrayFile, ReadsEachNpyVersionInEitherByteOrder) {
  for (const char version : {1, 2, 3}) {
    EXPECT_EQ(numbers(read("a.npy", npy("'<i2'", "(2,)", "\1\2\xfe\xff", false, version))),
              (Numbers{513, -2}));
    EXPECT_EQ(numbers(read("a.npy", npy("'>f4'", "()", "\x3f\xc0\0\0"s, false, version))),
              Numbers{1.5});
  }
}

TEST_F(ArrayFile, TurnsFortranOrderIntoCOrder) {
  std::string data(12, '\0');
  std::iota(data.begin(), data.end(), 0);
  const Array array = read("a.npy", npy("'|u1'", "(2L, 3L, 2L)", data, true));
  EXPECT_EQ(array.shape, (Shape{2, 3, 2}));
  EXPECT_EQ(numbers(array), (Numbers{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}));
  EXPECT_TRUE(read("a.npy", npy("'<f8'", "(0, 3)", "", true)).bytes.empty());
}

TEST_F(ArrayFile, ReadsComplexNumbersAsPairs) {
  const Array array = read("a.npy", npy("'>c8'", "(1,)", "\x3f\x80\0\0\x40\0\0\0"s));
  EXPECT_EQ(array.shape, (Shape{1, 2}));
  EXPECT_EQ(numbers(array), (Numbers{1, 2}));
}

TEST_F(ArrayFile, NamesWhatIsWrongWithAnNpyFile) {
  EXPECT_ERROR(InputError, read("a.npy", "1, 2, 3, 4, 5, 6"), "a.npy", "not a .npy file");
  EXPECT_ERROR(InputError, read("a.npy", npy("'<i4'", "(3,)", "1234")), "12 bytes", "are 4");
  EXPECT_ERROR(InputError, read("a.npy", npy("'|O'", "(1,)", "x")), "type 'O'");
  EXPECT_ERROR(InputError, read("a.npy", npy("[('x', '<i4')]", "(1,)", "1234")), "records");
  EXPECT_ERROR(InputError, read("a.npy", npy("'|u1'", "(-1,)", "")), "header is damaged");
  EXPECT_ERROR(InputError, read("a.npy", npy("'|u1'", "(1,)", "1", false, 4)), "version 4");
  EXPECT_ERROR(InputError, read("a.npy", npy("'<f8'", "(4611686018427387904,)", "")), "too many");
  EXPECT_ERROR(InputError, file_shape(scratch.write("a.npz", "PK")), ".npz files are not read");
  EXPECT_ERROR(InputError, file_shape(scratch.path() / "gone.npy"), "gone.npy", "No such file");
}

TEST_F(ArrayFile, WritesNpyThatItReadsBack) {
  const Path path = scratch.path() / "new folder" / "é.npy";
  const Bytes bytes(48, std::byte{1});
  for (const char* name : {"bool", "int16", "uint8x3", "float16", "bfloat16x2", "float64"}) {
    const Shape shape = {2, 24 / type(name).size()};
    write_npy(path, type(name), shape, bytes);
    EXPECT_EQ(read_buffer(path, type(name), shape), bytes) << name;
    EXPECT_EQ(file_size(path) % 64, bytes.size()) << name;
  }
  EXPECT_ERROR(InputError, write_npy(path, type("int32"), {5}, bytes), "48 bytes", "int32 [5]");
}

TEST_F(ArrayFile, ABufferTakesOnlyItsOwnTypeAndShape) {
  const Path path = scratch.write("a.npy", npy("'<u2'", "(2, 3, 2)", std::string(24, 'x')));
  EXPECT_EQ(read_buffer(path, type("uint16x2"), {2, 3}).size(), 24);
  EXPECT_EQ(read_buffer(path, type("uint16"), {12}).size(), 24);
  EXPECT_EQ(read_buffer(path, type("uint16x4"), {3}).size(), 24);
  EXPECT_EQ(read_buffer(path, type("bfloat16"), {2, 3, 2}).size(), 24);
  EXPECT_ERROR(InputError, read_buffer(path, type("int16"), {12}), "uint16 [2, 3, 2]",
               "is int16 [12]");
  EXPECT_ERROR(InputError, read_buffer(path, type("uint16x2"), {3, 2}), "[2, 3, 2]",
               "uint16x2 [3, 2]");
  EXPECT_ERROR(InputError, read_buffer(path, type("uint16"), {11}), "[11]");
  const Path opaque = scratch.write("b.npy", npy("'|V2'", "(1,)", "\x80\x3f"));
  EXPECT_EQ(numbers(read_array(opaque)), Numbers{1});
}

TEST_F(ArrayFile, ARawFileMustHaveTheBuffersSize) {
  const Path path = scratch.write("a.bin", "P5 1 1 9");
  EXPECT_EQ(file_shape(path), Shape{8});
  EXPECT_EQ(read_buffer(path, type("float32"), {2}).size(), 8);
  EXPECT_ERROR(InputError, read_buffer(path, type("float32"), {3}), "8 bytes", "float32 [3]", "12");
}

TEST_F(ArrayFile, ReadsPgmAndPpm) {
  EXPECT_EQ(numbers(read("a.pgm", "P2 # two\n2 1\n255\n7 255\n")), (Numbers{7, 255}));
  EXPECT_EQ(numbers(read("a.PGM", "P2\r\n2 1\r\n999\r\n7\t300")), (Numbers{7, 300}));
  EXPECT_EQ(numbers(read("a.pgm", "P5 2 1 255\n\n#")), (Numbers{10, 35}));
  EXPECT_EQ(numbers(read("a.pgm", "P5 2 1 255\r\n#")), (Numbers{10, 35}));
  EXPECT_EQ(numbers(read("a.pgm", "P5 1 1 65535\n\1\2")), Numbers{258});
  EXPECT_EQ(read("a.ppm", "P3 1 2 9 1 2 3 4 5 6").shape, (Shape{2, 1, 3}));
  EXPECT_EQ(numbers(read("a.ppm", "P6 1 1 255 ABC")), (Numbers{65, 66, 67}));
}

TEST_F(ArrayFile, NamesWhatIsWrongWithAnImage) {
  EXPECT_ERROR(InputError, read("a.pgm", "P4 1 1 x"), "a.pgm", "P2, P3, P5 or P6");
  EXPECT_ERROR(InputError, read("a.pgm", "P2 2 1 9 1"), "cut short");
  EXPECT_ERROR(InputError, read("a.pgm", "P2 1 1 9 1 2"), "more samples than [1, 1]");
  EXPECT_ERROR(InputError, read("a.pgm", "P2 2 1 9 1 10"), "sample 2 is 10");
  EXPECT_ERROR(InputError, read("a.pgm", "P2 2 1 9 1,5"), "not a whole number");
  EXPECT_ERROR(InputError, read("a.pgm", "P5 99999 99999 255\nx"), "cut short");
  EXPECT_ERROR(InputError, read("a.pgm", "P5 0 1 255\n"), "no pixels");
  EXPECT_ERROR(InputError, read("a.png", "GIF89a"), "not a PNG file");
}

TEST_F(ArrayFile, ReadsPngSamplesAsStored) {
  const std::uint8_t bytes[] = {1, 2, 3, 4, 5, 6, 7, 8};
  const std::uint16_t words[] = {258, 65000};
  const std::uint8_t indices[] = {1, 0};
  EXPECT_EQ(numbers(read_array(png("a.png", PNG_FORMAT_GRAY, bytes))), (Numbers{1, 2}));
  EXPECT_EQ(numbers(read_array(png("a.png", PNG_FORMAT_LINEAR_Y, words))), (Numbers{258, 65000}));
  EXPECT_EQ(numbers(read_array(png("a.png", PNG_FORMAT_RGBA_COLORMAP, indices, bytes))),
            (Numbers{5, 6, 7, 1, 2, 3}));
  const Path path = png("a.png", PNG_FORMAT_RGBA, bytes);
  EXPECT_EQ(file_shape(path), (Shape{1, 2, 4}));
  EXPECT_EQ(read_buffer(path, type("uint8x4"), {1, 2}).back(), std::byte{8});
  const std::string content = read_file(path);
  EXPECT_ERROR(InputError, read("b.png", content.substr(0, content.size() - 20)), "b.png",
               "cut short");
  // Its shape is refused before its pixels are read.
  EXPECT_ERROR(InputError, read_buffer(path.parent_path() / "b.png", type("uint8"), {3, 3}),
               "an image of [1, 2, 4]");
}

}  // namespace
}  // namespace varitune
