#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "compile/compiler.hpp"
#include "variant/variant.hpp"

namespace varitune {

/// What a cubin says of one kernel, read without a driver.
struct KernelInfo {
  std::vector<std::size_t> parameter_sizes;
  std::uint64_t static_shared_bytes = 0;
  std::optional<std::uint64_t> most_threads;  // from __launch_bounds__
};

/// Nothing where the image has no kernel of this lowered name. Throws Error where it is no cubin.
std::optional<KernelInfo> read_kernel_info(std::string_view image, std::string_view lowered_name);

/// Which limit the compiled variant's launches are past, if any. Throws InputError where its
/// arguments disagree with a kernel's parameters.
std::optional<std::string> check_cubin(const Variant& variant, const Binary& binary,
                                       const DeviceInfo& device);

}  // namespace varitune
