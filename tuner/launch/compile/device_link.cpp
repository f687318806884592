#include "launch/compile/device_options.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <varitune/error.hpp>

#include "core/support/handle.hpp"
#include "launch/compile/elf.hpp"
#include "launch/compile/toolkit.hpp"

namespace varitune {
namespace {

// nvJitLink's header is not among those that the build needs, so its few calls are declared here.
// Each takes a handle first, and returns 0 for success.
template <typename... Arguments>
bool call_linker(const char* function, Arguments... arguments) {
  static void* const library = [] {
    const std::string name = fmt::format("libnvJitLink.so.{}", toolkit().major);
    if (void* opened = dlopen(toolkit().find_library(name).value_or(name).c_str(), RTLD_LAZY))
      return opened;
    throw Error(fmt::format("-rdc=true needs the toolkit's nvJitLink: {}", dlerror()));
  }();
  void* symbol =
      dlsym(library, fmt::format("__nvJitLink{}_{}_0", function, toolkit().major).c_str());
  if (symbol == nullptr) throw Error(fmt::format("nvJitLink lacks {}", function));
  return reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) == 0;
}

struct DestroyLink {
  void operator()(void* link) const { call_linker("Destroy", &link); }
};

std::string linker_output(void* link, const std::string& getter) {
  std::size_t size = 0;
  call_linker((getter + "Size").c_str(), link, &size);
  std::string bytes(size + 1, '\0');
  if (size > 0) call_linker(getter.c_str(), link, bytes.data());
  bytes.resize(size);
  return bytes;
}

}  // namespace

std::optional<std::string> link_if_relocatable(Binary& binary, std::span<const std::string> flags) {
  constexpr int cubin_input = 1, library_input = 6;
  constexpr std::string_view arch_flag = "--gpu-architecture=";
  if (elf::read<Elf64_Ehdr>(binary.image, 0).e_type != ET_REL) return std::nullopt;
  std::string arch;
  for (const std::string& flag : flags) {
    if (flag.starts_with(arch_flag)) arch = "-arch=" + flag.substr(arch_flag.size());
  }
  const char* option = arch.c_str();
  const std::optional<Path> runtime = toolkit().find_library("libcudadevrt.a");
  std::string log;
  for (const bool with_runtime : {false, true}) {  // it adds much that most kernels need not load
    if (with_runtime && !runtime) return log + "hint: the toolkit has no libcudadevrt.a";
    Handle<void*, DestroyLink> link;
    if (call_linker("Create", link.put(), 1U, &option) &&
        call_linker("AddData", link.get(), cubin_input, binary.image.data(), binary.image.size(),
                    "kernel") &&
        (!with_runtime || call_linker("AddFile", link.get(), library_input, runtime->c_str())) &&
        call_linker("Complete", link.get())) {
      binary.image = linker_output(link.get(), "GetLinkedCubin");
      return std::nullopt;
    }
    log =
        link ? linker_output(link.get(), "GetErrorLog") : "error: nvJitLink does not take " + arch;
    std::erase(log, '\0');
  }
  return log;
}

}  // namespace varitune
