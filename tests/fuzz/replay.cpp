// Stands in for libFuzzer where there is none: gives a fuzzer each file named on the command line.
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

/// Custom mutators call this, and a replay calls none of them.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t*, std::size_t size, std::size_t) {
  return size;
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    std::fprintf(stderr, "replaying %s\n", argv[i]);
    std::ifstream file(argv[i], std::ios::binary);
    if (!file) {
      std::perror(argv[i]);
      return 1;
    }
    std::vector<std::uint8_t> data(std::istreambuf_iterator<char>(file), {});
    data.reserve(1);  // libFuzzer never passes a null pointer
    LLVMFuzzerTestOneInput(data.data(), data.size());
  }
  return argc > 1 ? 0 : 2;
}
