// The application's CUDA contexts, which the library borrows and never owns.
#pragma once

#include <span>

#include "launch/device/cuda/driver.hpp"

namespace varitune {

struct ContextRef {
  CUcontext handle = nullptr;
  /// A reset device keeps its handle but loses its modules and memory. The id tells them apart.
  unsigned long long id = 0;

  /// The calling thread's. A thread that has none is given the stream's, or else GPU 0's primary
  /// context, as its first call of the runtime API would do.
  static ContextRef current(CUstream stream);

  /// The one that the runtime API, and so every array library, uses on a GPU.
  static ContextRef primary(int gpu);

  bool is_alive() const;
};

bool is_capturing(CUstream stream);

/// Waits for the copy, and for nothing that the application has queued.
void upload_now(CUdeviceptr to, std::span<const std::byte> from, std::string_view action);

/// Makes a context current for a scope. Throws Error where it is gone.
class UseContext {
 public:
  explicit UseContext(const ContextRef& context);
  UseContext(const UseContext&) = delete;
  UseContext& operator=(const UseContext&) = delete;
  ~UseContext();

 private:
  bool pushed_ = false;
};

/// Lets this thread allocate and load for a scope, which would otherwise break any graph capture
/// that is under way, even another thread's.
class AllowDuringCapture {
 public:
  AllowDuringCapture() { exchange(); }
  AllowDuringCapture(const AllowDuringCapture&) = delete;
  AllowDuringCapture& operator=(const AllowDuringCapture&) = delete;
  ~AllowDuringCapture() { exchange(); }

 private:
  void exchange() { cuda::driver().cuThreadExchangeStreamCaptureMode(&mode_); }

  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace varitune
