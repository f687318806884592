// The driver's ways of launching a kernel, as one.
#pragma once

#include <cupti.h>

#include <optional>
#include <vector>

#include "core/data/element_type.hpp"
#include "core/variant/rewrite_options.hpp"
#include "tools/injection/library/driver.hpp"

namespace varitune::injection {

struct LaunchCall {
  enum class Api { plain, extended, cooperative, node };

  Api api = Api::plain;
  CUfunction function = nullptr;  // or a CUkernel
  ptx::Launch launch;
  unsigned shared_bytes = 0;
  void** arguments = nullptr;
  void** extra = nullptr;
  CUstream stream = nullptr;
  ptx::Extent cluster;
  bool cooperative = false;
  bool has_unknown_attributes = false;
  CUkernel kernel = nullptr;  // what a node has beside its function

  bool can_be_replaced() const { return cluster == ptx::Extent{} && !has_unknown_attributes; }
  bool is_in_graph() const;
  /// As the second line of a `launch` file.
  std::string shape() const;
};

std::optional<LaunchCall> read_launch(CUpti_CallbackId id, const void* parameters);
/// Has the driver go on with this function, grid, block and arguments. No document of NVIDIA's
/// promises that it does under CUPTI, so `driver_obeys` tests it.
void write_launch(const LaunchCall& call, CUpti_CallbackId id, const void* parameters);

/// The CUDA runtime passes a CUkernel where the driver's own API has a CUfunction.
CUfunction function_of(const LaunchCall& call);

/// Where a kernel's parameters lie in the block that `extra` may give.
class ParameterLayout {
 public:
  explicit ParameterLayout(CUfunction function);

  const std::vector<std::size_t>& sizes() const { return sizes_; }
  /// Makes `pointers` those to a launch's arguments.
  void find(const LaunchCall& call, std::vector<void*>& pointers) const;
  std::vector<Bytes> copy(const LaunchCall& call) const;

 private:
  std::vector<std::size_t> offsets_, sizes_;
};

}  // namespace varitune::injection
