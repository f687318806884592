#pragma once

#include "launch/runtime/fake_driver.hpp"
#include "launch/runtime/spaces.hpp"

namespace varitune::test {

inline Stream stream(std::uintptr_t number) { return reinterpret_cast<Stream>(number * 64); }

class KernelTest : public TwoSpaces {
 protected:
  KernelTest() { fake::restart(); }
  ~KernelTest() override {
    EXPECT_EQ(fake::counts().modules, 0);
    EXPECT_EQ(fake::counts().allocations, 0);
    EXPECT_EQ(fake::counts().mistakes, 0);
  }

  fake::Call scale_once(const Kernel& kernel, int n) {
    kernel.launch(count(n), stream(1), &in, texture, &out, n, 2.5F);
    return fake::take_calls().at(0);
  }
  /// Returns the scratch buffer that the launch used.
  void* total_once(const Kernel& kernel, int n, Stream on) {
    kernel.launch(count(n), on, Job{&in, 1, nullptr, n}, &out);
    return fake::take_calls().at(0).argument<void*>(0);
  }

  const DeviceInfo first = gpu(fake::device_names[0], 90);
  const DeviceInfo second = gpu(fake::device_names[1], 90);
  /// Far enough apart for the buffers of any size that the tests launch.
  alignas(16) static inline std::array<int, 1 << 19> memory{};
  int &in = memory[0], &out = memory[memory.size() / 2];
  CUtexObject texture = 77;
};

}  // namespace varitune::test
