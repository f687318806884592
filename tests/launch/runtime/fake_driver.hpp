// A stand-in for libcuda.so.1. It loads real cubins and records launches instead of running them.
// Its device memory is host memory. It has two GPUs, each with a primary context.
#pragma once

#include <cuda.h>

#include <array>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace varitune::fake {

constexpr std::array<const char*, 2> device_names{"Fake A", "Fake B"};

/// A launch, or a memset under the name "clear" with its address and size as arguments.
struct Call {
  std::string name;  // mangled
  CUstream stream = nullptr;
  int device = 0;
  unsigned grid = 0, block = 0;  // along x
  std::vector<std::string> arguments;
  bool overlaps = false;
  std::map<std::string, std::vector<char>>* variables = nullptr;  // of the kernel's module

  template <typename T>
  T argument(std::size_t index) const {
    T value{};
    std::memcpy(&value, arguments.at(index).data(),
                sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    return value;
  }
};

/// What it writes into a tensor map of two dimensions.
struct TensorMap {
  void* address;
  std::uint64_t columns, row_bytes, box_columns;
  int serial;  // counts the encodings
};

/// Takes the calling thread's calls. Threads record apart, since a lock here would hide races.
std::vector<Call> take_calls();

/// The same for its waits for events and its records of them, as words.
std::string take_event_calls();

struct Counts {
  int modules = 0;      // loaded now
  int allocations = 0;  // not yet freed
  int mistakes = 0;     // frees of what is gone, and calls that would break a graph capture
};
Counts counts();

/// Has the calling thread run this for each of its launches, in the place of the kernel.
void set_kernel(std::function<void(const Call&)> body);

/// Starts afresh, with no context current.
void restart();
void set_device(int device);
/// As cudaDeviceReset and the next runtime call: the handle stays, and all else goes.
void reset_device(int device);
/// Begins or ends a graph capture in the global mode.
void set_capturing(bool capturing);

}  // namespace varitune::fake
