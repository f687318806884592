// Which kernel a launch is of: its name, and the very code that the program loaded it from.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "tools/injection/library/launch_call.hpp"

namespace varitune::injection {

/// A fatbin, a cubin or PTX.
class Image {
 public:
  /// It copies what the program may free, unless only the hash is wanted.
  Image(const void* start, bool stays, bool keeps_bytes);

  std::string_view bytes() const { return bytes_; }
  const std::string& hash();

 private:
  std::string_view bytes_;
  std::string copy_, hash_;
  std::once_flag hashed_;
};

struct KernelTally;
struct LoadedReplacements;

/// One kernel in one context.
struct LoadedKernel {
  CUfunction function;
  std::string name;              // mangled
  std::shared_ptr<Image> image;  // null where its loading was not seen
  ParameterLayout layout;
  int device;

  // The tracer and the replacer each fill in their own on first sight.
  std::once_flag traced, looked_up;
  KernelTally* tally = nullptr;
  std::shared_ptr<LoadedReplacements> replacements;

  std::string image_hash() const { return image ? image->hash() : ""; }
  /// The address and size of one of its module's variables, or zeros.
  std::pair<CUdeviceptr, std::size_t> variable(const std::string& symbol) const;
};

/// Any thread may use it.
class Kernels {
 public:
  explicit Kernels(bool keeps_images) : keeps_images_(keeps_images) {}

  /// Takes note of a call of the driver that has succeeded.
  void observe(CUpti_CallbackId id, const void* parameters);

  /// Throws LeftOut.
  std::shared_ptr<LoadedKernel> of(const LaunchCall& call);

 private:
  void note(const void* handle, std::shared_ptr<Image> image);
  void note_loaded(const void* handle, const void* code, bool stays = false);
  std::shared_ptr<Image> image_of(const void* handle);
  std::shared_ptr<Image> image_of_kernel(CUkernel kernel);

  const bool keeps_images_;
  std::mutex mutex_;
  std::map<const void*, std::shared_ptr<Image>> images_;  // by library, module or function
  std::map<std::pair<CUfunction, unsigned long long>, std::shared_ptr<LoadedKernel>> kernels_;
};

}  // namespace varitune::injection
