#include "tools/injection/library/launch_call.hpp"

#include <fmt/format.h>
#include <utility>

namespace varitune::injection {
namespace {

/// The driver's structs for launches all name these alike.
template <typename Parameters>
void read_extents(LaunchCall& call, const Parameters& given) {
  call.launch = {{given.gridDimX, given.gridDimY, given.gridDimZ},
                 {given.blockDimX, given.blockDimY, given.blockDimZ}};
  call.shared_bytes = given.sharedMemBytes;
}

template <typename Parameters>
void write_extents(const LaunchCall& call, Parameters& to) {
  const auto [grid, block] = call.launch;
  to.gridDimX = grid.x, to.gridDimY = grid.y, to.gridDimZ = grid.z;
  to.blockDimX = block.x, to.blockDimY = block.y, to.blockDimZ = block.z;
}

template <typename Parameters>
void write_arguments(const LaunchCall& call, Parameters& to) {
  to.kernelParams = call.arguments;
  if constexpr (requires { to.extra; }) to.extra = nullptr;
}

void read_attributes(LaunchCall& call, const CUlaunchConfig& config) {
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    const CUlaunchAttributeValue& value = config.attrs[i].value;
    switch (config.attrs[i].id) {
      case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: call.cooperative = value.cooperative != 0; break;
      case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        call.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
        break;
      case CU_LAUNCH_ATTRIBUTE_IGNORE:
      case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      case CU_LAUNCH_ATTRIBUTE_PRIORITY:
      case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN: break;
      default: call.has_unknown_attributes = true;
    }
  }
}

/// Calls `visit` with the parameters as their own struct, and with whether stream 0 means the
/// thread's own. They are the driver's copy, which may be changed. Each call has to be among
/// VARITUNE_WATCHED_CALLS.
template <typename Visit>
void visit_launch(CUpti_CallbackId id, const void* parameters, const Visit& visit) {
  const auto as = [&]<typename Parameters>(Parameters*, bool per_thread = false) {
    visit(*static_cast<Parameters*>(const_cast<void*>(parameters)), per_thread);
  };
#define VARITUNE_CASE(name, type, ...) \
  case CUPTI_DRIVER_TRACE_CBID_##name: \
    return as(static_cast<type##_params*>(nullptr) __VA_OPT__(, ) __VA_ARGS__)
  switch (id) {
    VARITUNE_CASE(cuLaunchKernel, cuLaunchKernel);
    VARITUNE_CASE(cuLaunchKernel_ptsz, cuLaunchKernel, true);
    VARITUNE_CASE(cuLaunchCooperativeKernel, cuLaunchCooperativeKernel);
    VARITUNE_CASE(cuLaunchCooperativeKernel_ptsz, cuLaunchCooperativeKernel, true);
    VARITUNE_CASE(cuLaunchKernelEx, cuLaunchKernelEx);
    VARITUNE_CASE(cuLaunchKernelEx_ptsz, cuLaunchKernelEx, true);
    VARITUNE_CASE(cuGraphAddKernelNode_v2, cuGraphAddKernelNode_v2);
    VARITUNE_CASE(cuGraphKernelNodeSetParams_v2, cuGraphKernelNodeSetParams_v2);
    VARITUNE_CASE(cuGraphExecKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams_v2);
    default: return;
  }
#undef VARITUNE_CASE
}

}  // namespace

bool LaunchCall::is_in_graph() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  // To ask of the legacy stream would be an error while any other is being captured.
  return api == Api::node ||
         (stream != nullptr && stream != CU_STREAM_LEGACY &&
          VARITUNE_DRIVER(cuStreamIsCapturing)(stream, &status) == CUDA_SUCCESS &&
          status != CU_STREAM_CAPTURE_STATUS_NONE);
}

std::string LaunchCall::shape() const {
  std::string text;
  for (const auto& [x, y, z] : {launch.grid, launch.block, cluster})
    text += fmt::format("{} {} {} ", x, y, z);
  return text + std::to_string(shared_bytes) + (cooperative ? " 1" : " 0");
}

std::optional<LaunchCall> read_launch(CUpti_CallbackId id, const void* parameters) {
  std::optional<LaunchCall> found;
  visit_launch(id, parameters, [&](const auto& given, bool per_thread) {
    LaunchCall call;
    if constexpr (requires { given.nodeParams; }) {
      if (given.nodeParams == nullptr) return;
      const CUDA_KERNEL_NODE_PARAMS& node = *given.nodeParams;
      call = {
          .api = LaunchCall::Api::node,
          .function = node.func != nullptr ? node.func : reinterpret_cast<CUfunction>(node.kern),
          .arguments = node.kernelParams,
          .extra = node.extra,
          .kernel = node.kern};
      read_extents(call, node);
      CUcontext current = nullptr;
      VARITUNE_DRIVER(cuCtxGetCurrent)(&current);
      call.has_unknown_attributes =
          node.func == nullptr && node.ctx != nullptr && node.ctx != current;
    } else if constexpr (requires { given.config; }) {
      if (given.config == nullptr) return;
      call = {LaunchCall::Api::extended, given.f, {}, 0, given.kernelParams, given.extra,
              given.config->hStream};
      read_extents(call, *given.config);
      read_attributes(call, *given.config);
    } else {
      call = {.function = given.f, .arguments = given.kernelParams, .stream = given.hStream};
      read_extents(call, given);
      if constexpr (requires { given.extra; }) {
        call.extra = given.extra;
      } else {
        call.api = LaunchCall::Api::cooperative;
        call.cooperative = true;
      }
    }
    if (per_thread && call.stream == nullptr) call.stream = CU_STREAM_PER_THREAD;
    if (call.function != nullptr) found = call;
  });
  return found;
}

void write_launch(const LaunchCall& call, CUpti_CallbackId id, const void* parameters) {
  // What the parameters point to is the program's own, so they get copies to point to.
  thread_local CUDA_KERNEL_NODE_PARAMS node;
  thread_local CUlaunchConfig config;
  visit_launch(id, parameters, [&](auto& given, bool) {
    if constexpr (requires { given.nodeParams; }) {
      node = *std::exchange(given.nodeParams, &node);
      node.func = call.function;
      node.kern = nullptr;
      write_extents(call, node);
      write_arguments(call, node);
    } else {
      given.f = call.function;
      write_arguments(call, given);
      if constexpr (requires { given.config; }) {
        config = *std::exchange(given.config, &config);
        write_extents(call, config);
      } else {
        write_extents(call, given);
      }
    }
  });
}

CUfunction function_of(const LaunchCall& call) {
  CUmodule module = nullptr;
  if (VARITUNE_DRIVER(cuFuncGetModule)(&module, call.function) == CUDA_SUCCESS)
    return call.function;
  CUfunction function = nullptr;
  require(
      VARITUNE_DRIVER(cuKernelGetFunction)(&function, reinterpret_cast<CUkernel>(call.function)),
      "the kernel cannot be loaded");
  return function;
}

ParameterLayout::ParameterLayout(CUfunction function) {
  std::size_t offset = 0, size = 0;
  while (VARITUNE_DRIVER(cuFuncGetParamInfo)(function, sizes_.size(), &offset, &size) ==
         CUDA_SUCCESS) {
    offsets_.push_back(offset);
    sizes_.push_back(size);
  }
}

void ParameterLayout::find(const LaunchCall& call, std::vector<void*>& pointers) const {
  if (call.arguments != nullptr)
    return pointers.assign(call.arguments, call.arguments + sizes_.size());
  char* packed = nullptr;
  for (void** item = call.extra; item != nullptr && *item != CU_LAUNCH_PARAM_END; item += 2) {
    if (*item == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<char*>(item[1]);
  }
  if (packed == nullptr && !sizes_.empty()) throw LeftOut("it was launched without its arguments");
  pointers.clear();
  for (const std::size_t offset : offsets_) pointers.push_back(packed + offset);
}

std::vector<Bytes> ParameterLayout::copy(const LaunchCall& call) const {
  std::vector<void*> pointers;
  find(call, pointers);
  std::vector<Bytes> arguments;
  for (const void* pointer : pointers) {
    const auto* first = static_cast<const std::byte*>(pointer);
    arguments.emplace_back(first, first + sizes_[arguments.size()]);
  }
  return arguments;
}

}  // namespace varitune::injection
