// The driver loads this library into a program that has it in CUDA_INJECTION64_PATH, and CUPTI
// or the audit library then calls it around calls of the driver. Nothing that goes wrong here
// reaches the program.
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "tools/injection/audit/hooks.hpp"
#include "tools/injection/library/driver_test.hpp"
#include "tools/injection/library/hooked_calls.hpp"
#include "tools/injection/library/recordings.hpp"
#include "tools/injection/library/replacer.hpp"
#include "tools/injection/protocol.hpp"

namespace varitune::injection {
namespace {

template <typename Function>
Function* cupti_function(const char* name) {
  static void* const library = dlopen(environment(cupti_variable).value_or("").c_str(), RTLD_NOW);
  void* found = library != nullptr ? dlsym(library, name) : nullptr;
  if (found == nullptr) throw LeftOut(fmt::format("CUPTI cannot be loaded, or lacks {}", name));
  return reinterpret_cast<Function*>(found);
}

#define VARITUNE_CUPTI(function) cupti_function<decltype(function)>(#function)

void require_of_cupti(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  throw LeftOut(fmt::format(
      "CUPTI refused with error {}. It may not suit the driver, or a profiler may be attached",
      static_cast<int>(result)));
}

void warn(const std::string& message) {
  std::fputs(("varitune: " + printable(message) + '\n').c_str(), stderr);
}

/// The jobs that the environment asks for.
class Jobs {
 public:
  /// It is never freed, since the program may still launch while it exits.
  static Jobs& get() {
    static auto* const jobs = new Jobs;
    return *jobs;
  }

  void start() {
    try {
      if (const auto folder = environment(folder_variable))
        recordings_.emplace(*folder, std::stoull(environment(limit_variable).value_or("0")));
      if (const auto folder = environment(replacements_variable))
        replacer_.emplace(*folder, compares_, tracer_);
      const OnCall listener = [](CUpti_CallbackId id, const CUpti_CallbackData& data) {
        get().on_call(id, data);
      };
      if (recordings_ || is_timing() || !watch_through_hooks(listener, subscribe_late)) subscribe();
      std::atexit([] { get().finish(); });
    } catch (const std::exception& error) {
      recordings_ ? recordings_->leave_out(error.what()) : warn(error.what());
    }
  }

 private:
  static void subscribe_late() noexcept {
    try {
      get().subscribe();
    } catch (const std::exception& error) {
      warn(error.what());
    }
  }

  void subscribe() {
    CUpti_SubscriberHandle subscriber = nullptr;
    const CUpti_CallbackFunc callback = [](void*, CUpti_CallbackDomain, CUpti_CallbackId id,
                                           const void* call) {
      get().on_call(id, *static_cast<const CUpti_CallbackData*>(call));
    };
    require_of_cupti(VARITUNE_CUPTI(cuptiSubscribe)(&subscriber, callback, nullptr));
#define VARITUNE_ID(name, suffix) CUPTI_DRIVER_TRACE_CBID_##name##suffix,
    for (const CUpti_CallbackId id :
         {VARITUNE_WATCHED_CALLS(VARITUNE_ID) CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2}) {
      require_of_cupti(
          VARITUNE_CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
    }
    if (recordings_)
      require_of_cupti(
          VARITUNE_CUPTI(cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
    if (!is_timing()) return;
    const auto give_buffer = [](std::uint8_t** buffer, std::size_t* size,
                                std::size_t* most_records) {
      *size = 1 << 20;
      *buffer = static_cast<std::uint8_t*>(std::malloc(*size));
      *most_records = 0;
    };
    const auto take_buffer = [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t,
                                std::size_t filled) {
      static auto* const next = VARITUNE_CUPTI(cuptiActivityGetNextRecord);
      for (CUpti_Activity* record = nullptr;
           filled > 0 && next(buffer, filled, &record) == CUPTI_SUCCESS;) {
        if (record->kind ==
            CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)  // later versions only add fields
          get().tracer_.add_time(*reinterpret_cast<const CUpti_ActivityKernel9*>(record));
      }
      std::free(buffer);
    };
    require_of_cupti(VARITUNE_CUPTI(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer));
    require_of_cupti(VARITUNE_CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  }

  bool is_timing() const { return trace_folder_ && !compares_; }

  void on_call(CUpti_CallbackId id, const CUpti_CallbackData& data) noexcept {
    thread_local bool is_inside =
        false;  // the driver calls that are made here are not the program's
    if (std::exchange(is_inside, true)) return;
    try {
      dispatch(id, data);
    } catch (const std::exception& error) {
      warn(error.what());
    }
    is_inside = false;
  }

  void dispatch(CUpti_CallbackId id, const CUpti_CallbackData& data) {
    const bool returns = data.callbackSite == CUPTI_API_EXIT;
    if (const LaunchCall* tested = tested_launch()) {
      if (!returns) write_launch(*tested, id, data.functionParams);
      return;
    }
    const CUresult result =
        returns ? *static_cast<const CUresult*>(data.functionReturnValue) : CUDA_SUCCESS;
    if (const std::optional<LaunchCall> call = read_launch(id, data.functionParams)) {
      if (!returns) on_launch(*call, id, data);
      if (returns) Replacer::after_launch();
      if (returns && recordings_) recordings_->after_launch(result);
      return;
    }
    if (recordings_) recordings_->observe(id, data);
    if (!returns && id == CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2) flush();
    if (!returns || result != CUDA_SUCCESS) return;
    kernels_.observe(id, data.functionParams);
    if (replacer_ && id == CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeGetParams_v2)
      replacer_->disguise(
          *static_cast<const cuGraphKernelNodeGetParams_v2_params*>(data.functionParams)
               ->nodeParams);
  }

  void on_launch(const LaunchCall& call, CUpti_CallbackId id, const CUpti_CallbackData& data) {
    std::shared_ptr<LoadedKernel> kernel;
    try {
      kernel = kernels_.of(call);
    } catch (const LeftOut&) {  // the driver is about to tell the program what is wrong with it
    }
    if (recordings_) recordings_->before_launch(kernel.get(), call, data.context);
    if (!kernel) return;
    std::optional<LaunchCall> replaced;
    try {
      if (replacer_) replaced = replacer_->replace(*kernel, call);
    } catch (const std::exception& error) {
      warn(fmt::format("{} runs as it is: {}", read_kernel_name(kernel->name).name, error.what()));
    }
    if (trace_folder_ || stats_file_) {
      tracer_.note(*kernel, call, replaced ? replaced->launch : call.launch, data.correlationId);
      if (replaced) ++kernel->tally->replaced;
    }
    if (replaced) write_launch(*replaced, id, data.functionParams);
  }

  void flush() const {
    if (is_timing()) VARITUNE_CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  }

  void finish() noexcept {
    if (getpid() != process_) return;  // a fork, which has launched nothing
    try {
      flush();
      if (trace_folder_) write_trace(*trace_folder_, tracer_.trace());
      if (stats_file_) add_stats(*stats_file_, tracer_.trace());
    } catch (const std::exception& error) {
      warn(error.what());
    }
  }

  const pid_t process_ = getpid();
  const std::optional<Path> trace_folder_ = environment(trace_variable),
                            stats_file_ = environment(stats_variable);
  const bool compares_ = environment(compare_variable).has_value();
  Kernels kernels_{/*keeps_images=*/trace_folder_.has_value()};
  Tracer tracer_{trace_folder_};
  std::optional<Replacer> replacer_;
  std::optional<Recordings> recordings_;
};

}  // namespace
}  // namespace varitune::injection

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  varitune::injection::Jobs::get().start();
  return 1;
}
