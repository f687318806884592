// Binary PGM images with 8 bits a pixel.
#pragma once

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

struct Image {
  int width = 0, height = 0;
  std::vector<std::uint8_t> pixels;
};

inline Image read_pgm(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(path + ": cannot open it");
  const auto number = [&] {
    for (std::string comment; (file >> std::ws).peek() == '#';) std::getline(file, comment);
    int value = 0;
    file >> value;
    return value;
  };
  constexpr int longest_side = 32768;
  std::string signature;
  file >> signature;
  Image image{number(), number(), {}};
  if (signature != "P5" || number() != 255 || image.width < 1 || image.height < 1 ||
      image.width > longest_side || image.height > longest_side) {
    throw std::runtime_error(path + ": not a binary 8-bit PGM image of up to 32768 pixels a side");
  }
  image.pixels.resize(static_cast<std::size_t>(image.width) * image.height);
  file.ignore().read(reinterpret_cast<char*>(image.pixels.data()),
                     static_cast<std::streamsize>(image.pixels.size()));
  if (!file) throw std::runtime_error(path + ": the image is cut short");
  return image;
}

inline void write_pgm(const std::string& path, const Image& image) {
  std::ofstream file(path, std::ios::binary);
  file << "P5\n" << image.width << ' ' << image.height << "\n255\n";
  file.write(reinterpret_cast<const char*>(image.pixels.data()),
             static_cast<std::streamsize>(image.pixels.size()));
  if (!file.flush()) throw std::runtime_error(path + ": cannot write it");
}
