// The textures, surfaces and tensor maps that a program has made. Its kernels get them as opaque
// bytes, so what they stand for is noted when they are made.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "tools/injection/library/driver.hpp"

namespace varitune::injection {

struct View {
  std::string kind;         // its key in a space file
  std::string value;        // the bytes that pass it
  std::string description;  // as in a `launch` file
  CUdeviceptr address = 0;  // of a tensor map's buffer
  CUDA_MEMCPY3D source{};   // where the others' elements are

  std::uint64_t bytes() const { return source.WidthInBytes * source.Height * source.Depth; }
};

class Views {
 public:
  /// Takes note of a call of the driver that has succeeded, by its CUPTI id and parameters.
  void observe(unsigned call, const void* parameters, CUcontext context) noexcept;
  /// Those that an argument may pass. A handle is a small number, so only the source can tell.
  std::vector<View> in(const std::vector<std::string>& arguments, CUcontext context) const;

 private:
  void add(View view, CUcontext context);

  mutable std::mutex mutex_;
  std::map<std::tuple<CUcontext, std::string, std::string>, View> views_;  // by kind and value
};

}  // namespace varitune::injection
