#include "measure/trial/buffer_kernels.hpp"

#include "measure/host/host.hpp"
#include "testing/testing.hpp"

namespace varitune {
namespace {

TEST(ChecksOwnKernels, CompileWithNvrtc) {
  EXPECT_TRUE(
      BufferKernels::compile(*make_gpu_compiler(90))->lowered.contains("varitune_checksum"));
}

TEST(ChecksOwnKernels, AChecksumChangesWithEachByte) {
  const auto device = open_host_device();
  BufferKernels kernels(*device, *BufferKernels::compile(*make_host_compiler()));
  for (const std::size_t size : {1, 4, 16, 37}) {
    const auto memory = device->allocate(size);
    const auto checksum_of = [&](const Bytes& content) {
      device->upload(memory->address, content);
      return kernels.checksum(std::array<const Memory*, 1>{memory.get()});
    };
    for (std::size_t at = 0; at < size; ++at) {
      Bytes changed(size);
      changed[at] = std::byte{1};
      EXPECT_NE(checksum_of(changed), checksum_of(Bytes(size))) << at << " of " << size;
    }
  }
}

}  // namespace
}  // namespace varitune
