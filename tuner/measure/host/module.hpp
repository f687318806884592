#pragma once

#include "launch/device/device.hpp"
#include "measure/host/builtins/abi.h"

namespace varitune::host {

class HostFunction : public Function {
 public:
  std::vector<std::size_t> parameter_sizes() const override;
  Usage usage() const override;
  /// As an H100 would have it, if the kernel took few registers.
  int blocks_per_sm(std::uint64_t threads, std::uint64_t dynamic_shared_bytes) const override;

  /// Throws LaunchError where a GPU would refuse the launch.
  void check(const Launch& launch) const;

  std::string name;
  varitune_host::Kernel kernel{};
  varitune_host::KernelFacts facts{};
  const RunSchedule* schedule = nullptr;  // its module's
  /// Finds the module's storage for the calling thread.
  void (*find_storage)(varitune_host::Storage*) = nullptr;
};

/// Throws LaunchError where the binary is no shared object from the host compiler.
std::unique_ptr<Module> load_module(const Binary& binary);
/// Sets the schedule of a module that `load_module` gave.
void reorder(Module& module, RunSchedule schedule);

/// Throws LaunchError where a GPU has no such texture.
std::unique_ptr<Texture> make_host_texture(Address buffer, ElementType type, const Shape& shape,
                                           const TextureStyle& style);

}  // namespace varitune::host
