#include "launch/compile/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <varitune/error.hpp>

#include "core/support/handle.hpp"
#include "launch/compile/compile_folder.hpp"
#include "launch/compile/toolkit.hpp"

namespace varitune::nvrtc {
namespace {

void* load_library() {
  // NVRTC opens this one by its bare name, which finds it only once it is loaded.
  if (!toolkit().builtins.empty()) dlopen(toolkit().builtins.c_str(), RTLD_LAZY);
  if (void* library = dlopen(toolkit().nvrtc.c_str(), RTLD_LAZY)) return library;
  throw Error(fmt::format("cannot load NVRTC: {}", dlerror()));
}

void* library() {
  static void* const handle = load_library();
  return handle;
}

void* find(const char* name) {
  if (void* symbol = dlsym(library(), name)) return symbol;
  throw Error(fmt::format("{} lacks {}", toolkit().nvrtc.string(), name));
}

#define NVRTC(function) reinterpret_cast<decltype(&(function))>(find(#function))

void check(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return;
  throw Error(fmt::format("NVRTC failed: {}", NVRTC(nvrtcGetErrorString)(result)));
}

struct DestroyProgram {
  void operator()(nvrtcProgram program) const { NVRTC(nvrtcDestroyProgram)(&program); }
};

std::string read_output(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                        nvrtcResult (*get)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  check(get_size(program, &size));
  std::string bytes(size, '\0');
  if (size > 0) check(get(program, bytes.data()));
  return bytes;
}

Result collect(nvrtcProgram program, nvrtcResult status, std::span<const std::string> names) {
  Result result;
  result.log = read_output(program, NVRTC(nvrtcGetProgramLogSize), NVRTC(nvrtcGetProgramLog));
  std::erase(result.log, '\0');
  if (status == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE) throw Error("NVRTC failed: " + result.log);
  if (status != NVRTC_SUCCESS) {
    if (result.log.empty())
      result.log = fmt::format("error: {}", NVRTC(nvrtcGetErrorString)(status));
    return result;
  }
  result.ptx = read_output(program, NVRTC(nvrtcGetPTXSize), NVRTC(nvrtcGetPTX));
  std::erase(result.ptx, '\0');
  Binary binary;
  binary.image = read_output(program, NVRTC(nvrtcGetCUBINSize), NVRTC(nvrtcGetCUBIN));
  if (binary.image.empty()) {
    result.log = "error: with these options NVRTC makes no cubin";
    return result;
  }
  for (const std::string& name : names) {
    const char* lowered = nullptr;
    check(NVRTC(nvrtcGetLoweredName)(program, name.c_str(), &lowered));
    binary.lowered[name] = lowered;
  }
  result.binary = std::move(binary);
  return result;
}

}  // namespace

Result compile(const Request& request) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  // NVRTC prefers a header in memory to any on disk. Before CUDA 12.6, libcu++ includes its own
  // files by names such as "climits", while CUB needs the stand-ins of those names.
  std::optional<CompileFolder> on_disk;
  if (std::pair(toolkit().major, toolkit().minor) < std::pair(12, 6)) on_disk.emplace();
  for (const auto& [name, text] : request.headers) {
    if (on_disk && stand_ins().contains(name) && !Path(name).has_extension()) {
      write_file(on_disk->path() / name, text);
      continue;
    }
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }
  Handle<nvrtcProgram, DestroyProgram> program;
  check(NVRTC(nvrtcCreateProgram)(program.put(), request.source.c_str(), request.file.c_str(),
                                  static_cast<int>(names.size()), texts.data(), names.data()));
  for (const std::string& name : request.names) {
    check(NVRTC(nvrtcAddNameExpression)(program.get(), name.c_str()));
  }
  std::vector<const char*> options;
  options.reserve(request.options.size());
  for (const std::string& option : request.options) options.push_back(option.c_str());
  const std::string folder_option = on_disk ? "-I" + on_disk->path().string() : "";
  if (on_disk) options.push_back(folder_option.c_str());
  const nvrtcResult status =
      NVRTC(nvrtcCompileProgram)(program.get(), static_cast<int>(options.size()), options.data());
  return collect(program.get(), status, request.names);
}

std::vector<int> architectures() {
  int count = 0;
  check(NVRTC(nvrtcGetNumSupportedArchs)(&count));
  std::vector<int> all(count);
  check(NVRTC(nvrtcGetSupportedArchs)(all.data()));
  return all;
}

bool enable_precompiled_headers() {
  // The heap is address space until it is used. Resizing it would void every header made so far.
  static const bool enabled = [] {
    constexpr std::size_t heap_bytes = std::size_t{1} << 30;
    using SetSize = nvrtcResult (*)(std::size_t);
    const auto set_size = reinterpret_cast<SetSize>(dlsym(library(), "nvrtcSetPCHHeapSize"));
    return set_size != nullptr && set_size(heap_bytes) == NVRTC_SUCCESS;
  }();
  return enabled;
}

}  // namespace varitune::nvrtc
