// The driver loads this library into a program that has it in CUDA_INJECTION64_PATH, and CUPTI
// then calls it around each call of the driver. Nothing that goes wrong here reaches the program.
#include <cupti.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <memory>
#include <mutex>
#include <optional>

#include "tools/capture/injection/recorder.hpp"
#include "tools/capture/protocol.hpp"

namespace varitune::capture {
namespace {

template <typename Parameters>
LaunchCall plain_call(const void* parameters) {
  const auto& given = *static_cast<const Parameters*>(parameters);
  LaunchCall call{given.f,
                  {given.gridDimX, given.gridDimY, given.gridDimZ},
                  {given.blockDimX, given.blockDimY, given.blockDimZ},
                  given.sharedMemBytes,
                  given.kernelParams};
  if constexpr (requires { given.extra; }) {
    call.extra = given.extra;
  } else {
    call.cooperative = true;
  }
  return call;
}

LaunchCall extended_call(const void* parameters) {
  const auto& given = *static_cast<const cuLaunchKernelEx_params*>(parameters);
  const CUlaunchConfig& config = *given.config;
  LaunchCall call{given.f,
                  {config.gridDimX, config.gridDimY, config.gridDimZ},
                  {config.blockDimX, config.blockDimY, config.blockDimZ},
                  config.sharedMemBytes,
                  given.kernelParams,
                  given.extra};
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    const CUlaunchAttributeValue& value = config.attrs[i].value;
    if (config.attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      call.cooperative = value.cooperative != 0;
    if (config.attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      call.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    }
  }
  return call;
}

std::optional<LaunchCall> as_launch(CUpti_CallbackId id, const void* parameters) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
      return plain_call<cuLaunchKernel_params>(parameters);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
      return plain_call<cuLaunchCooperativeKernel_params>(parameters);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: return extended_call(parameters);
    default: return std::nullopt;
  }
}

std::set<std::string> read_names(const std::filesystem::path& file) {
  std::set<std::string> names;
  std::ifstream stream(file);
  for (std::string name; stream >> name;) names.insert(name);
  return names;
}

/// Chooses the launches to record. Launches take turns here, from their call to their return, so
/// that none from another thread runs between the two pictures of memory.
class Launches {
 public:
  Launches(const char* folder, std::uint64_t limit) : folder_(folder), limit_(limit) {}

  void before(const LaunchCall& call, CUcontext context) {
    turn_.lock();
    guarded([&] {
      symbol_.clear();
      symbol_ = symbol_of(call);
      Kernel& kernel = kernels_[symbol_];
      if (kernel.is_done) return;
      if (graphs_being_built > 0) throw LeftOut("it was launched while a graph was being built");
      if (!is_next(kernel, call.shape())) return;
      const std::string name = std::to_string(getpid()) + '-' + std::to_string(++recorded_);
      recorder_ =
          std::make_unique<Recorder>(call, symbols_, views, context, folder_ / name, room());
    });
  }

  void after(CUresult result) {
    if (recorder_) {
      guarded([&] {
        const std::unique_ptr<Recorder> recorder = std::move(recorder_);
        require(result, "the launch failed");
        recorder->finish(symbol_);
      });
    }
    turn_.unlock();
  }

  void leave_out(const std::string& reason) {
    const std::string line = symbol_ + '\t' + reason + '\n';
    if (said_.insert(line).second) std::ofstream(folder_ / "left_out", std::ios::app) << line;
  }

  /// Waiting for the device would spoil a graph that any stream is recording.
  std::atomic<int> graphs_being_built = 0;
  Views views;

 private:
  struct Kernel {
    std::set<std::string> shapes;
    bool is_done = false;
  };

  template <typename Work>
  void guarded(const Work& work) {
    try {
      work();
    } catch (const std::exception& error) {
      leave_out(error.what());
    }
  }

  bool is_next(Kernel& kernel, const std::string& shape) {
    constexpr std::size_t most_shapes = 4;
    if (kernel.shapes.contains(shape)) return false;
    const bool has_source = wanted_.contains(read_kernel_name(symbol_).name);
    kernel.is_done = !has_source || kernel.shapes.size() == most_shapes;
    if (!has_source) throw LeftOut(no_source);
    if (kernel.is_done) throw LeftOut("its launches of further shapes, after the first four");
    return kernel.shapes.insert(shape).second;
  }

  /// The limit is for all of the program's processes. Half of the disk's free space stays its own.
  std::uint64_t room() const {
    std::uint64_t used = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder_)) {
      if (file.path().extension() == ".before" || file.path().extension() == ".after")
        used += file.file_size();
    }
    return std::min(limit_ - std::min(used, limit_), std::filesystem::space(folder_).available / 2);
  }

  const std::filesystem::path folder_;
  const std::uint64_t limit_;
  const std::set<std::string> wanted_ = read_names(folder_ / "kernels"),
                              symbols_ = read_names(folder_ / "symbols");
  std::mutex turn_;
  std::map<std::string, Kernel> kernels_;
  std::set<std::string> said_;
  std::string symbol_;  // of the launch whose turn it is
  std::unique_ptr<Recorder> recorder_;
  int recorded_ = 0;
};

void CUPTIAPI on_driver_call(void* state, CUpti_CallbackDomain, CUpti_CallbackId id,
                             const void* details) {
  Launches& launches = *static_cast<Launches*>(state);
  const auto& call = *static_cast<const CUpti_CallbackData*>(details);
  const bool returns = call.callbackSite == CUPTI_API_EXIT;
  const CUresult result =
      returns ? *static_cast<const CUresult*>(call.functionReturnValue) : CUDA_SUCCESS;
  const std::string_view function = call.functionName;
  if (const std::optional<LaunchCall> launch = as_launch(id, call.functionParams)) {
    returns ? launches.after(result) : launches.before(*launch, call.context);
  } else if (function.starts_with("cuStreamBeginCapture")) {
    if (!returns) ++launches.graphs_being_built;
    if (result != CUDA_SUCCESS) --launches.graphs_being_built;
  } else if (function.starts_with("cuStreamEndCapture") && returns &&
             launches.graphs_being_built > 0) {
    --launches.graphs_being_built;
  } else if (returns && result == CUDA_SUCCESS) {
    launches.views.observe(id, call.functionParams, call.context);
  }
}

void subscribe(Launches& launches, const char* cupti_path) {
  void* cupti = dlopen(cupti_path, RTLD_NOW);
  if (cupti == nullptr) return launches.leave_out(dlerror());
  auto* subscribe = reinterpret_cast<decltype(&cuptiSubscribe)>(dlsym(cupti, "cuptiSubscribe"));
  auto* enable = reinterpret_cast<decltype(&cuptiEnableDomain)>(dlsym(cupti, "cuptiEnableDomain"));
  CUpti_SubscriberHandle subscriber = nullptr;
  CUptiResult result = subscribe(&subscriber, on_driver_call, &launches);
  if (result == CUPTI_SUCCESS) result = enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
  if (result != CUPTI_SUCCESS) {
    launches.leave_out("CUPTI refused with error " + std::to_string(result) +
                       ". It may not suit the driver, or a profiler may be attached");
  }
}

}  // namespace
}  // namespace varitune::capture

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace varitune::capture;
  const char* folder = std::getenv(folder_variable);
  const char* limit = std::getenv(limit_variable);
  const char* cupti = std::getenv(cupti_variable);
  if (folder == nullptr || limit == nullptr || cupti == nullptr) return 1;
  // It is never freed, since the program may still launch while it exits.
  static auto* const launches = new Launches(folder, std::strtoull(limit, nullptr, 10));
  subscribe(*launches, cupti);
  return 1;
}
