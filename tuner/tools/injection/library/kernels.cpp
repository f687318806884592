#include "tools/injection/library/kernels.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "core/support/files.hpp"
#include "core/support/hash.hpp"
#include "tools/injection/fatbin.hpp"

namespace varitune::injection {
namespace {

/// What nvcc puts into a program for each source file.
struct FatbinWrapper {
  static constexpr std::uint32_t expected_magic = 0x466243B1;
  std::uint32_t magic, version;
  const void* fatbin;
};

template <typename T>
T read_at(const void* start, std::size_t offset = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(start) + offset, sizeof value);
  return value;
}

/// The driver is told no size either.
std::size_t size_of_code(const void* start) {
  if (read_at<std::uint32_t>(start) == FatbinHeader::expected_magic) {
    const auto header = read_at<FatbinHeader>(start);
    return header.header_bytes + header.bytes;
  }
  if (std::memcmp(start, ELFMAG, SELFMAG) != 0) return std::strlen(static_cast<const char*>(start));
  const auto header = read_at<Elf64_Ehdr>(start);
  std::size_t end = std::max(header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize,
                             header.e_phoff + std::size_t{header.e_phnum} * header.e_phentsize);
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const auto section = read_at<Elf64_Shdr>(start, header.e_shoff + i * header.e_shentsize);
    if (section.sh_type == SHT_PROGBITS) end = std::max(end, section.sh_offset + section.sh_size);
  }
  return end;
}

template <typename Parameters>
const Parameters& parameters_as(const void* parameters) {
  return *static_cast<const Parameters*>(parameters);
}

}  // namespace

Image::Image(const void* start, bool stays, bool keeps_bytes) {
  if (read_at<std::uint32_t>(start) == FatbinWrapper::expected_magic) {
    start = read_at<FatbinWrapper>(start).fatbin;
    stays = true;
  }
  bytes_ = {static_cast<const char*>(start), size_of_code(start)};
  if (stays) return;
  hash();
  if (keeps_bytes) copy_ = bytes_;
  bytes_ = copy_;
}

const std::string& Image::hash() {
  std::call_once(hashed_, [&] { hash_ = Hash().add(bytes_).hex(); });
  return hash_;
}

std::pair<CUdeviceptr, std::size_t> LoadedKernel::variable(const std::string& symbol) const {
  CUmodule module = nullptr;
  CUdeviceptr address = 0;
  std::size_t size = 0;
  require(VARITUNE_DRIVER(cuFuncGetModule)(&module, function), "the kernel has no module");
  if (VARITUNE_DRIVER(cuModuleGetGlobal)(&address, &size, module, symbol.c_str()) != CUDA_SUCCESS)
    return {};
  return {address, size};
}

void Kernels::observe(CUpti_CallbackId id, const void* parameters) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData: {
      const auto& given = parameters_as<cuLibraryLoadData_params>(parameters);
      const bool stays =
          std::count(given.libraryOptions, given.libraryOptions + given.numLibraryOptions,
                     CU_LIBRARY_BINARY_IS_PRESERVED) > 0;
      return note_loaded(*given.library, given.code, stays);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadFromFile: {
      const auto& given = parameters_as<cuLibraryLoadFromFile_params>(parameters);
      return note_loaded(*given.library, read_file(given.fileName).c_str());
    }
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoad: {
      const auto& given = parameters_as<cuModuleLoad_params>(parameters);
      return note_loaded(*given.module, read_file(given.fname).c_str());
    }
    // The parameters of these three calls start with the same members.
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary: {
      const auto given = read_at<cuModuleLoadData_params>(parameters);
      return note_loaded(*given.module, given.image);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryGetModule: {
      const auto& given = parameters_as<cuLibraryGetModule_params>(parameters);
      return note(*given.pMod, image_of(given.library));
    }
    case CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction: {
      const auto& given = parameters_as<cuKernelGetFunction_params>(parameters);
      CUmodule module = nullptr;
      VARITUNE_DRIVER(cuFuncGetModule)(&module, *given.pFunc);
      return note(module, image_of_kernel(given.kernel));
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleUnload: {
      // The driver may give its handles to other code.
      const std::shared_ptr<Image> image = image_of(read_at<const void*>(parameters));
      const std::lock_guard lock(mutex_);
      std::erase_if(images_, [&](const auto& each) { return each.second == image; });
      std::erase_if(kernels_, [&](const auto& each) { return each.second->image == image; });
      return;
    }
    default: return;
  }
}

void Kernels::note(const void* handle, std::shared_ptr<Image> image) {
  const std::lock_guard lock(mutex_);
  images_[handle] = std::move(image);
}

void Kernels::note_loaded(const void* handle, const void* code, bool stays) {
  note(handle, std::make_shared<Image>(code, stays, keeps_images_));
}

std::shared_ptr<Image> Kernels::image_of(const void* handle) {
  const std::lock_guard lock(mutex_);
  const auto found = images_.find(handle);
  return found == images_.end() ? nullptr : found->second;
}

std::shared_ptr<Image> Kernels::image_of_kernel(CUkernel kernel) {
  static auto* const get_library =
      driver_function<CUresult(CUlibrary*, CUkernel)>("cuKernelGetLibrary");
  CUlibrary library = nullptr;
  return get_library(&library, kernel) == CUDA_SUCCESS ? image_of(library) : nullptr;
}

std::shared_ptr<LoadedKernel> Kernels::of(const LaunchCall& call) {
  unsigned long long context_id = 0;
  require(VARITUNE_DRIVER(cuCtxGetId)(nullptr, &context_id), "there is no context");
  const std::pair key(call.function, context_id);
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = kernels_.find(key); known != kernels_.end()) return known->second;
  }
  CUfunction function = function_of(call);
  const char* name = "";
  CUmodule module = nullptr;
  CUdevice device = 0;
  require(VARITUNE_DRIVER(cuFuncGetName)(&name, function), "a kernel has no name");
  require(VARITUNE_DRIVER(cuFuncGetModule)(&module, function), "the kernel has no module");
  require(VARITUNE_DRIVER(cuCtxGetDevice)(&device), "there is no context");
  std::shared_ptr<Image> image = function == call.function
                                     ? image_of(module)
                                     : image_of_kernel(reinterpret_cast<CUkernel>(call.function));
  const std::shared_ptr<LoadedKernel> made(
      new LoadedKernel{function, name, std::move(image), ParameterLayout(function), device});
  const std::lock_guard lock(mutex_);
  return kernels_.try_emplace(key, made).first->second;
}

}  // namespace varitune::injection
